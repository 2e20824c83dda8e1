"""A CAREBench observer as a persona. The fields and bands are its own, and the words are ours."""

from collections.abc import Iterator, Mapping
from typing import Any

from collection.respondents.bodies import storable

_DEMOGRAPHICS = {
    "Age": "age",
    "Sex": "sex",
    "Ethnicity simplified": "ethnicity",
    "Country of residence": "country of residence",
}
_TRAITS = ("Extraversion", "Agreeableness", "Conscientiousness", "Neuroticism", "Openness")
_BANDS = ("very low", "low", "middling", "high", "very high")
"""Each takes two of the scores from 1 to 10."""
_WITHHELD = {"", "data_expired", "consent_revoked", "prefer not to say"}


def persona_of(record: Mapping[str, Any]) -> str:
    """Blank if the record says nothing of its person."""
    scores = record.get("BigFive_scores") or record.get("BigFive_Scores")
    parts = {
        "This is who you are": "; ".join(_facts(record.get("demographics"))),
        "This is your personality": "; ".join(_traits(scores)),
    }
    return " ".join(f"{opening}: {text}." for opening, text in parts.items() if text)


def _facts(given: object) -> Iterator[str]:
    for key, name in _DEMOGRAPHICS.items():
        value = given.get(key) if isinstance(given, dict) else None
        text = (storable(str(value)) or "").strip() if type(value) in (str, int) else ""
        if text.lower() not in _WITHHELD:
            yield f"{name} {text}"


def _traits(given: object) -> Iterator[str]:
    for trait in _TRAITS:
        score = given.get(trait) if isinstance(given, dict) else None
        if isinstance(score, int | float) and 1 <= score <= 2 * len(_BANDS):
            yield f"{_BANDS[(int(score) - 1) // 2]} {trait.lower()}"
