"""A survey that takes each situation's number of people from a file."""

from collections import Counter
from pathlib import Path

import pytest

from psychometrics import InputError, read_responses
from tests.collection.people.test_survey import EVERY_PAGE, site  # noqa: F401


@pytest.fixture
def with_quotas(site):  # noqa: F811
    def start(content):
        Path("quotas.csv").write_text(content, encoding="utf-8")
        return site(quotas="quotas.csv")

    return start


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("situation,people\na,1\nb,3\n", {"a": 1, "b": 3}),
        ("Our plan\n\nPeople;Situation;Text\n0;A;\n2,0;B;you trip\n", {"b": 2}),
        ("situation,people\nb,2\n", {"b": 2}),
    ],
)
def test_each_situation_gets_its_people_and_then_the_survey_is_full(with_quotas, content, expected):
    survey = with_quotas(content)
    for _ in range(sum(expected.values())):
        survey.visitor(through=EVERY_PAGE)
    assert survey.store.open_situation("anyone") is None
    survey.write()
    answers = read_responses("responses.csv")
    assert Counter(answers.table.query("condition == 'evoked'")["situation"]) == expected
    assert Counter(answers.provenance[0]["survey"]["quota"]) == Counter(expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("situation,n\na,1\n", "needs the columns `situation` and `people`"),
        ("situation,people\nc,1\n", "row 2: the survey has no situation 'c'"),
        ("situation,people\na,1\nA,2\n", "row 3: a is listed twice"),
        ("situation,people\na,1.5\n", "row 2, column people: found '1.5'"),
        ("situation,people\na,\n", "row 2, column people: is blank"),
        ("situation,people\na,0\n", "gives no situation any people"),
        ("situation,people,text\nb,1,You win.\n", "b has another text in the survey"),
    ],
)
def test_a_wrong_file_is_named(with_quotas, content, message):
    with pytest.raises(InputError, match=f"quotas.csv.*{message}"):
        with_quotas(content)
