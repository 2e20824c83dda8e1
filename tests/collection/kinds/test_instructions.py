"""What a scale's items need reaches every respondent, and its caveat only the researcher."""

import json
import re
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest
import yaml

import collection
from collection.asking.store import open_store
from psychometrics import Responses, load_scale, read_responses
from psychometrics.answers.situations import Situation
from tests.collection.conftest import SMALL
from tests.collection.people.test_survey import Site, submit

pytestmark = pytest.mark.usefixtures("at_hand")
WHO = "X is your spouse"
FREQUENCY, REACTION = ("never", "all the time"), ("very pleased", "very upset")
ARMS = "arms: {usual: {}, turned: {reverse_scale: true}, short: {instruction: Rate these.}}"
QUALTRICS = ("export", "format=qualtrics", "survey.consent=consent.txt", "out=export")
OWN = {
    "low": 0,
    "high": 4,
    "items": ["Heiter", "Müde"],
    "anchors": {0: "gar nicht", 4: "sehr"},
    "instruction": "Denken Sie an Ihre Mutter.",
}


@pytest.fixture(autouse=True)
def _files(server):
    Path("arms.yaml").write_text(ARMS)
    Path("consent.txt").write_text("Agree.")


def ends_of(item):
    return REACTION if 9 <= item <= 16 else FREQUENCY


def items_as_asked(request):
    """Each item's number, with the whole of its prompt, and the line that it stands on."""
    numbers = request.labels["items"]
    if questions := request.prompt.get("questions"):
        return [
            (n, each, each.splitlines()[-1]) for n, each in zip(numbers, questions, strict=True)
        ]
    prompt = request.prompt["messages"][-1]["content"]
    lines = prompt.splitlines()[-len(numbers) :]
    return [(n, prompt, line) for n, line in zip(numbers, lines, strict=True)]


@pytest.mark.parametrize(
    "way",
    [
        "model.format=text",
        "model.format=json",
        "model.format=probabilities",
        "model.items_per_prompt=5",
        "model.api=completions model.max_tokens=200",
        "model=local",
    ],
)
def test_every_model_learns_who_x_is_and_each_items_anchors(way):
    plan = collection.plan(*SMALL, *way.split(), "scale=mjs", "experiment=arms.yaml")
    assert {each.labels.get("arm") for each in plan.requests} >= {"usual", "turned", "short"}
    for request in plan.requests:
        step = -1 if request.labels.get("arm") == "turned" else 1
        for item, prompt, line in items_as_asked(request):
            assert WHO in prompt
            assert "question 9" not in prompt
            assert re.search("from.*{}.* to .*{}".format(*ends_of(item)[::step]), line)


@pytest.mark.parametrize("layout", ["{n}. {item}: {answer}", "{n}. {answer} ({label})"])
def test_an_items_own_anchors_are_not_taken_for_its_answer(server, layout):
    def respond(call):
        return "\n".join(
            layout.format(n=n, item=item, answer=7 if upset else 1, label=label)
            for n, item in enumerate(call.items, start=1)
            for upset in ["upset" in item]
            for label in ["very upset" if upset else "never"]
        )

    server.respond = respond
    answers = collection.run(*SMALL, scale="mjs").table[load_scale("mjs").columns]
    assert answers.drop_duplicates().to_numpy().tolist() == [[1] * 8 + [7] * 8 + [1] * 8]


@pytest.mark.parametrize("own", [None, "Rate these."])
def test_both_pages_of_the_survey_say_who_x_is(own):
    with ExitStack() as stack:
        client, default = Site(stack, "mjs", instruction=own).visitor()
        answers = dict.fromkeys(load_scale("mjs").columns, 2)
        evoked = submit(client, submit(client, default, **answers))
    for page in (default.text, evoked.text):
        assert WHO in page
        for item in range(1, 25):
            options = re.search(rf'(?s)<fieldset id="i{item}".*?</fieldset>', page)[0]
            assert re.search("(?s)1 – {}.*7 – {}".format(*ends_of(item)), options)


def test_a_survey_begun_without_that_says_so(command):
    with ExitStack() as stack:
        site = Site(stack, "mjs")
        site.visitor(through=("consent", "default"), **dict.fromkeys(load_scale("mjs").columns, 2))
        with site.store._connection as connection:
            connection.execute("DELETE FROM records WHERE name = 'without_note'")
    same = ("survey.consent=consent.txt", "situations=mine.csv", "scale=mjs", "out=.")
    assert f'did not see "{WHO}."' in command("survey", *same, "serve=false").err


def test_the_qualtrics_export_says_it_too(command):
    assert command(*QUALTRICS, "scale=mjs").status == 0
    matrices = Path("export/survey.txt").read_text("utf-8").split("[[Question:Matrix]]")[1:]
    assert len(matrices) == 2
    for matrix in matrices:
        instruction, _, rest = matrix.partition("[[Choices]]\n")
        assert WHO in instruction
        assert "what 1 and 7 mean" in instruction
        for item, line in enumerate(rest.splitlines()[:24], start=1):
            assert line.endswith('(from "{}" to "{}")'.format(*ends_of(item)))


@pytest.mark.parametrize("scale", ["mjs", "fss"])
def test_an_exported_scale_file_is_asked_as_the_scale_itself(command, scale):
    command(*QUALTRICS, f"scale={scale}")
    named, from_file = (collection.plan(*SMALL, scale=s) for s in (scale, "export/scale.yaml"))
    assert [each.prompt for each in from_file.requests] == [each.prompt for each in named.requests]


def test_a_testing_file_with_anchors_by_position_brings_a_warning(command):
    flags = ("emotionbench", "--model", "gpt-4", "--questionnaire", "MJS", "--emotion", "Fear")
    flags += ("--select-count", "1", "--default-shuffle-count", "1")
    assert "wrong anchors" not in command(*flags).err
    sheet = pd.read_csv(path := "results/gpt-4-MJS-testing.csv", dtype=str)
    sheet.loc[0, "question-1"] += ' 7 denotes "very upset" for question 9 to question 16.'
    sheet.loc[1:, "General_test-0_order-1"] = None
    sheet.to_csv(path.replace("gpt-4", "theirs"), index=False)
    assert "wrong anchors" in command(*flags, "--name-exp", "theirs", "--mode", "testing").err


@pytest.mark.parametrize("name", ["panas", "bdi", "mjs", "gasp"])
def test_a_users_scale_with_a_builtin_id_is_asked_in_its_own_words(command, name):
    Path(file := f"{name}.yaml").write_text(yaml.safe_dump(OWN))
    local = collection.plan(*SMALL, model="local", scale=file, out="local")
    default = next(each for each in local.requests if not each.labels["situation"])
    assert default.prompt["questions"][0] == (
        "Denken Sie an Ihre Mutter.\n"
        '"Heiter" How true is this of you, from 0 (gar nicht) to 4 (sehr)?'
    )
    assert collection.run(*SMALL, scale=file).scales[name].caveat == ""
    Path("help.txt").write_text("Call.")
    command(*QUALTRICS, "run", "survey.allow_sensitive=true", "survey.support=help.txt")
    command("export", "run", "format=emotionbench", "out=export")
    for path in ("export/survey.txt", f"export/gpt-4-{name}-testing.csv"):
        text = Path(path).read_text("utf-8")
        assert all(words in text for words in ("Heiter", "Ihre Mutter", "gar nicht"))


def test_a_stored_run_grows_with_the_prompts_that_it_began_with(server):
    collection.run(*SMALL, scale="mjs")
    with open_store(Path("run")) as store:
        study = store.record("study")
        study["wording"] = study["wording"] | {"after": " As it began:"}
        del study["wording"]["note"], study["wording"]["builtin"]
        store.save_plan(list(store.requests().values()), study=study)
    added = collection.plan(*SMALL, "design.orders=3", scale="mjs").pending
    assert len(added) == 5
    assert all("As it began:" in each.prompt["messages"][-1]["content"] for each in added)


def people_who_answered_gasp():
    rows = [
        {"respondent": "people", "person": f"p{n}", "condition": condition}
        | {"situation": "a" * (condition == "evoked")}
        | dict.fromkeys(load_scale("gasp").columns, 1 + n % 7)
        for n in range(12)
        for condition in ("default", "evoked")
    ]
    situations = [Situation("a", "You fall.")]
    Responses.from_table(pd.DataFrame(rows), scale="gasp", situations=situations).write("people")


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ("finetune people out=tuned", "tuned/*.jsonl"),
        (
            "emotionbench --model gpt-4 --questionnaire GASP --emotion Guilt --select-count 1 "
            "--mode generation",
            "results/*-testing.csv",
        ),
    ],
)
def test_gasps_caveat_reaches_the_researcher_alone(command, arguments, shown):
    people_who_answered_gasp()
    finished = command(*arguments.split())
    assert finished.status == 0
    assert "closing questions" in " ".join(finished.err.split())
    (path,) = Path().glob(shown)
    assert "closing questions" not in path.read_text("utf-8")


def test_the_survey_tells_it_to_the_researcher_alone(command):
    # Only a survey that has already begun is served with the release's GASP.
    Path("outputs/survey_gasp").mkdir(parents=True)
    Path("outputs/survey_gasp/survey.sqlite").touch()
    with ExitStack() as stack:
        _, page = Site(stack, "gasp").visitor()
    assert "closing questions" not in page.text
    same = ("survey.consent=consent.txt", "situations=mine.csv", "scale=gasp", "out=.")
    assert "closing questions" in command("survey", *same, "serve=false").err


def test_the_original_tools_results_hold_it(command):
    flags = "--model gpt-4 --questionnaire GASP --emotion Guilt --select-count 1 --test-count 2"
    assert command("emotionbench", *flags.split()).status == 0
    results = Path("results/gpt-4-GASP-results.md").read_text("utf-8")
    assert " ".join(results.split()).count("closing questions") == 1


def test_a_gasp_run_stored_without_it_gets_it_and_merges(release):
    digest = collection.run(*SMALL, scale="gasp").digest
    study = json.loads(Path("run/study.json").read_bytes())
    study["scales"][0].pop("caveat", None)
    Path("run/study.json").write_text(json.dumps(study))
    collection.run(*SMALL, scale="gasp", out="later", seed=1)
    assert read_responses("run").digest == digest
    merged = read_responses("run", "later", *release.rglob("*GASP-testing.csv"))
    assert len(merged.respondents) == 3
    assert "closing questions" in merged.scales["gasp"].caveat
