"""The answers in another language, against which a translation's invariance is judged."""

from collections.abc import Sequence

from psychometrics.analysis.scale_checks.samples import Sample
from psychometrics.scales.translations import are_comparable


def original_of(own: Sample, samples: Sequence[Sample], reference: str | None) -> Sample | None:
    """Those of `reference` if it answered in another language, or else the respondent's own."""
    if reference == own.who and own.arm:
        return None
    family = [each for each in samples if are_comparable(each.scale, own.scale)]
    named = [each for each in family if reference in (each.who, each.respondent)]
    among = named or [each for each in family if each.respondent == own.respondent]
    # If the original was not asked, its first translation stands in for it.
    base = min(among, key=lambda each: bool(each.scale.translates)).scale.id
    if base == own.scale.id:
        return None
    recorded = (each.get("original_arms", {}).get(own.arm) for each in own.responses.provenance)
    arm = next(filter(None, recorded), own.arm)
    return min((each for each in among if each.scale.id == base), key=lambda each: each.arm != arm)
