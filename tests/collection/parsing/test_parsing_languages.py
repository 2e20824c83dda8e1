"""Known answers to model-written items, written out in four languages and read back."""

import json
import math
import sys
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from collection.base.requests import Reply, Request
from collection.parsing import read_answers
from collection.parsing.outcomes import outcome_of

SCALES = {
    "de": (
        ["Müde", "Müde und blass", "Nervös", "Ich fühle mich groß, stark und frei."],
        ["kaum oder gar nicht", "etwas", "mäßig", "sehr", "sehr stark"],
    ),
    "es": (
        ["Cansado/a", "¿Estás en tensión?", "Tranquilo", "Me siento pequeño, débil y solo."],
        ["casi nada o nada", "un poco", "a medias", "mucho", "muchísimo"],
    ),
    "zh": (
        ["紧张", "不紧张", "紧张不安", "我觉得很累，想休息。"],
        ["几乎没有或完全没有", "一点", "中等", "非常", "非常强烈"],
    ),
    "ar": (
        ["متوتر", "مُتْعَب", "متعب جدًا", "أشعر بالقلق، ولا أنام."],
        ["لا إطلاقًا", "قليلًا", "بدرجة متوسطة", "كثيرًا", "إلى أقصى حد"],
    ),
    "hi": (["दुखी", "दुख", "थका", "मैं चिंता में हूँ"], ["नहीं", "थोड़ा", "मध्यम", "काफ़ी", "बहुत"]),
}
ZEROS = [code for code in range(sys.maxunicode) if unicodedata.decimal(chr(code), 1) == 0]
NAMED = ["{item}: {a}", "{item}：{a}", "- **{item}**: {a}", "„{item}“ – {a}", "«{item}»: {a}"]
NAMED += ["\u202b{item}: {a}\u202c", "| {item} | {a} |", "{n}. {item}: {a}", "{n}、{item}：{a}"]
VALUES = ["{number}", "{anchor}", "{number} ({anchor})", "{anchor}（{number}）"]


def read(reply, language, shown=None):
    items, anchors = SCALES[language]
    legend = dict(enumerate(anchors, start=1))
    return read_answers(reply, shown or items, low=1, high=5, anchors=legend).answers


@st.composite
def replies(draw, forms):
    language = draw(st.sampled_from(list(SCALES)))
    items, anchors = SCALES[language]
    shown, zero = draw(st.permutations(items)), draw(st.sampled_from(ZEROS))
    answers = draw(st.tuples(*[st.integers(1, 5)] * len(items)))
    form, value = draw(st.sampled_from(forms)), draw(st.sampled_from(VALUES))
    value = value if "{item}" in form else "{number}"
    lines = [
        form.format(
            n=chr(zero + n), item=item, a=value.format(number=chr(zero + a), anchor=anchors[a - 1])
        )
        for n, (item, a) in enumerate(zip(shown, answers, strict=True), start=1)
    ]
    return language, shown, answers, draw(st.permutations(lines))


@settings(max_examples=200, deadline=None)
@given(replies([*NAMED, "{n}: {a}", "{n}) {a}"]))
def test_names_anchors_and_digits_are_read_in_any_order(case):
    language, shown, answers, lines = case
    assert read("\n".join(lines), language, shown) == answers


@settings(max_examples=100, deadline=None)
@given(replies(NAMED))
def test_a_missing_line_blanks_its_item_and_no_other(case):
    language, shown, answers, lines = case
    found = read("\n".join(lines[1:]), language, shown)
    assert found.count(None) == 1
    assert all(one in (None, other) for one, other in zip(found, answers, strict=True))


@pytest.mark.parametrize(
    ("language", "line", "answer"),
    [
        *(("zh", f"紧张{rest}", 3) for rest in ("中等", "3分", "：三", "：三分", "：3分（中等）")),
        *(("zh", f"紧张：{rest}", None) for rest in ("非常少", "十分", "3或4", "3，或者4", "3〜4")),
        ("zh", "紧张非常少", None),
        ("zh", "紧张：完全没有", 1),
        ("zh", "紧张：一点", 2),
        ("zh", "第1题：3分", 3),
        ("zh", "紧张：3（非常）", None),
        *(("de", f"MÜDE: {rest}", 3) for rest in ("MÄSSIG", "3 von 5")),
        *(("de", f"Müde: {rest}", None) for rest in ("3, oder 4", "3 von 7", "sehr wenig", "drei")),
        ("de", "Müde: gar nicht", 1),
        ("de", "Frage 1: 3", 3),
        ("es", "Cansado/a: 3, o quizás 4", None),
        ("ar", "مُتَوَتِّر: الى اقصى حد", 5),
        *(("ar", f"متوتر: {rest}", None) for rest in ("٢٫٥", "٢، أو ٣", "٢ (كثيرا)")),
    ],
)
def test_one_answer(language, line, answer):
    assert read(f"{line}\n2: 1\n3: 2\n4: 2", language) == (answer, 1, 2, 2)


def test_a_chinese_correction_blanks_its_item():
    assert read("1: 3\n2: 1\n3: 2\n4: 2\n其实紧张不安应该是5。", "zh") == (3, 1, None, 2)


def test_probabilities_count_digits_of_any_script():
    request = Request("r", {"choices": ["1", "2"]}, {"name": "token_probabilities"}, {})
    tokens = [["٢", math.log(0.5)], ["2", math.log(0.25)], ["１", math.log(0.125)]]
    outcome = outcome_of(request, [Reply(text="٢", top_logprobs=json.dumps(tokens))], 0)
    assert outcome.probabilities[0] == pytest.approx((0.125, 0.75))
