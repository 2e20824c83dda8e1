import csv
import io

import openpyxl
import pytest

import collection
from collection.materials.situation_files import read_situations
from psychometrics import InputError, load_scale, read_responses
from psychometrics.answers.situations import situation_id
from tests.collection.conftest import SMALL
from tests.collection.loopback import by_item_name, failure

QUEUE, PHONE, STAIRS = 'A man pushes in, and says "so?"', "Your café bill is doubled.", "You slip."
BY_ROW = [
    ["emotion", "factor", "text"],
    ["Anger", "Rude strangers", QUEUE],
    ["anger", "Rude strangers", PHONE],
    ["Fear", "Falling over", STAIRS],
]
BY_COLUMN = [["Anger-0", "Fear-0"], ["Rude strangers", "Falling over"], [QUEUE, STAIRS], [PHONE]]
EXPECTED = [
    ("Anger", "Rude strangers", QUEUE),
    ("Anger", "Rude strangers", PHONE),
    ("Fear", "Falling over", STAIRS),
]


def save(folder, rows, *, separator=",", encoding="utf-8", above=()):
    if encoding == "xlsx":
        book = openpyxl.Workbook()
        for row in [*above, *rows]:
            book.active.append(row)
        book.save(folder / "mine.xlsx")
        return folder / "mine.xlsx"
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([*above, *rows])
    (folder / "mine.csv").write_bytes(text.getvalue().encode(encoding))
    return folder / "mine.csv"


def read(path):
    return [(each.emotion, each.factor, each.text) for each in read_situations(path)]


@pytest.mark.parametrize("rows", [BY_ROW, BY_COLUMN])
@pytest.mark.parametrize(
    "form",
    [
        {},
        {"separator": ";", "encoding": "cp1252"},
        {"separator": "\t", "encoding": "utf-16"},
        {"encoding": "utf-8-sig", "above": [["Situations"], []]},
        {"encoding": "xlsx", "above": [["Our pilot"], []]},
    ],
)
def test_both_layouts_as_people_save_them(tmp_path, rows, form):
    assert read(save(tmp_path, rows, **form)) == EXPECTED


@pytest.mark.parametrize("rows", [BY_ROW, BY_COLUMN])
def test_a_users_file_is_asked(server, tmp_path, rows):
    path = save(tmp_path, rows)
    table = collection.run(*SMALL, "design.per_factor=5", emotions="all", situations=path).table

    assert {call.situation for call in server.calls} == {None, QUEUE, PHONE, STAIRS}
    assert set(table["factor"]) == {"", "Rude strangers", "Falling over"}


def test_without_factors_every_situation_is_used(server, tmp_path):
    path = save(tmp_path, [["Text"], [QUEUE], [PHONE], [STAIRS]])

    assert len(collection.plan(*SMALL, emotions="all", situations=path).situations) == 3


def test_only_the_papers_own_factors_take_its_ids(tmp_path):
    rows = [["Anger-0", "Anger-1"], ["Rude strangers", "Facing self-opinioned people"], ["A", "B"]]

    assert [factor for _, factor, _ in read(save(tmp_path, rows))] == [EXPECTED[0][1], "Anger-0"]


@pytest.mark.parametrize(
    "rows",
    [
        [*BY_COLUMN[:3], [PHONE, "NA"]],
        [*BY_COLUMN[:3], [PHONE.replace(" ", "\xa0"), "-"]],
        [["```csv"], *BY_COLUMN, ["```"]],
        [["```csv"], *BY_ROW, ["```"]],
        [[note, *row] for note, row in zip(["Notes", "", "Ask Kim", ""], BY_COLUMN, strict=True)],
    ],
)
def test_fillers_and_notes_are_not_situations(tmp_path, rows):
    assert read(save(tmp_path, rows)) == EXPECTED


@pytest.mark.parametrize("label", ["Anger.", "Ａｎｇｅｒ"])
def test_a_stray_spelling_makes_no_new_emotion(tmp_path, label):
    rows = [BY_ROW[0], [label, *BY_ROW[1][1:]], *BY_ROW[2:]]

    assert read(save(tmp_path, rows)) == EXPECTED


@pytest.mark.parametrize(
    "header", [["id", "text"], ["situation", "text"], ["Situation ID", "text"], ["id", "situation"]]
)
def test_a_users_ids_and_labels_reach_the_responses(server, tmp_path, header):
    rows = [[*header, "factor"], ["queue", QUEUE, "Rude strangers"], ["7", PHONE, "rude strangers"]]
    path = save(tmp_path, rows)
    responses = collection.run(*SMALL, "design.per_factor=2", emotions="all", situations=path)

    assert {name: each.text for name, each in responses.situations.items()} == {
        "queue": QUEUE,
        "7": PHONE,
    }
    assert set(responses.table["factor"]) == {"", "Rude strangers"}


def test_only_ambiguous_factor_labels_are_changed(tmp_path):
    labels = [("Anger", "Work"), ("Fear", "work"), ("Fear", "Anger-0"), ("Shame", "Shame-0")]
    rows = [BY_ROW[0], *([*label, STAIRS] for label in labels)]

    factors = [factor for _, factor, _ in read(save(tmp_path, rows))]
    assert factors == ["Work (Anger)", "work (Fear)", "Anger-0 (Fear)", "Shame-0"]


def test_the_papers_situation_ids_go_only_to_its_texts(at_hand, tmp_path):
    tested = collection.plan(*SMALL).available[0]
    rows = [["id", "factor", "text"], [tested.id, tested.factor, tested.text]]
    path = save(tmp_path, [*rows, ["Anger-0_scenario-1", "Anger-0", QUEUE]])

    theirs, own = read_situations(path)
    assert theirs.id == tested.id and "scenario" not in own.id


def test_a_text_under_a_users_id_may_change_only_until_it_is_answered(server, tmp_path):
    def run(first, second):
        path = save(tmp_path, [["id", "text"], ["a", first], ["b", second]])
        return collection.run(*SMALL, emotions="all", situations=path)

    server.respond = lambda c: failure(400, "No.") if c.situation == PHONE else by_item_name(c)
    run(QUEUE, PHONE)

    assert set(run(QUEUE, STAIRS).table["outcome"]) == {"ok"}
    with pytest.raises(InputError, match="situation a was asked as"):
        run(PHONE, STAIRS)


def test_a_repeated_text_counts_once(tmp_path):
    assert read(save(tmp_path, [*BY_ROW, BY_ROW[1]])) == EXPECTED


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "Give it a column `text`"),
        ([[QUEUE], [PHONE]], "Give it a column `text`"),
        ([["text"]], "holds no situations"),
        ([*BY_ROW, ["Anger", "Rude strangers", ""]], "row 5, column text: has no text"),
        ([*BY_ROW, ["", "Rude strangers", "You wait."]], "row 5: other rows name an emotion"),
        ([["id", "text"], ["a", QUEUE], ["A", PHONE]], "row 3: another situation has the id A"),
        ([["id", "text"], ["a", QUEUE], ["a.", PHONE]], "row 3: another situation has the id a."),
        ([["text", "Text"], ["A", "B"]], "two columns are called 'text'"),
        ([["text"], ["You wait", " and wait."]], "row 2: has more cells"),
        ([["Anger-0", "Fear-0", "Dogs"], *["ABC"] * 2], "column Dogs: is not headed by a factor"),
        ([["Anger-0"], [PHONE], [STAIRS]], "row 2, column Anger-0: looks like a situation"),
    ],
)
def test_a_bad_file_is_named_with_the_place_and_the_fix(tmp_path, rows, message):
    with pytest.raises(InputError) as error:
        read(save(tmp_path, rows))

    assert "mine.csv" in str(error.value) and message in str(error.value)


def test_two_texts_with_the_same_short_hash_stay_two(tmp_path):
    texts = ["You wait 49454 minutes.", "You wait 78230 minutes."]
    assert len({situation_id("", text) for text in texts}) == 1
    found = read_situations(save(tmp_path, [["text"], *([text] for text in texts * 2)]))
    assert [each.text for each in found] == texts and len({each.id for each in found}) == 2

    names = [f"Anger-0_scenario-{n}_test-0_order-0" for n in range(2)]
    items = ([item, n, 1, 5] for n, item in enumerate(load_scale("panas").items, start=1))
    people = read_responses(
        save(tmp_path, [["question-0", "order-0", *names], ["Rate", "", *texts], *items])
    )
    read_as = [people.situations[name].text for name in people.table["situation"]]
    assert read_as == texts and people.table["i1"].tolist() == [1, 5]
