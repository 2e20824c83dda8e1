"""Whether a difference in scores stands when the suspect items are allowed to differ."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from psychometrics.base.verdicts import UNJUDGED, CannotJudgeError, sentence_of
from psychometrics.checks.halves import Profile
from psychometrics.checks.item_differences import ItemDifferences, can_anchor, judgeable
from psychometrics.scales import Scale

STANDS, FALLS = "stands", "does not stand"
GAP, SHIFT, SHIFT_GAP = "gap", "shift", "gap in shifts"
_ESTIMATES = ("observed", "adjusted", "lowest", "highest")
CONCLUSION_COLUMNS = [
    *("subscale", "claim", "verdict", "items_freed"),
    *(name + end for name in _ESTIMATES for end in ("", "_lower", "_upper")),
    "sentence",
]
_FEWEST_KEPT = 3

Terms = Sequence[tuple[int, ItemDifferences]]
"""A sum of comparisons, each with its sign. The first one's reference gives the loadings."""


class _Gaps(NamedTuple):
    freed: int
    draws: np.ndarray
    """A row for each of `_ESTIMATES`: the estimate, and then that plus each split's error."""


def conclusions(
    claim: str, terms: Terms, scale: Scale, basis: str = ""
) -> Iterator[dict[str, Any]]:
    """A row for each subscale. A total is the sum of its parts. `basis` ends the claim's name."""
    for subscale in scale.subscales:
        try:
            parts = [_gaps(name, terms) for name in _parts_of(subscale, terms[0][1], scale)]
        except CannotJudgeError as error:
            yield unjudged(claim, subscale, error)
        else:
            draws = scale.step(subscale) * np.sum([each.draws for each in parts], axis=0)
            row = _judged(claim, basis, sum(each.freed for each in parts), draws)
            yield {"subscale": subscale, "claim": claim} | row


def unjudged(claim: str, subscale: str, reason: CannotJudgeError) -> dict[str, Any]:
    return {"subscale": subscale, "claim": claim, "verdict": UNJUDGED, "sentence": str(reason)}


def _parts_of(subscale: str, compared: ItemDifferences, scale: Scale) -> list[str]:
    own = set(scale.subscales[subscale])
    factors = {name: set(scale.subscales.get(name, ())) for name in compared.reference}
    if same := [name for name, items in factors.items() if items == own]:
        return same
    parts = [name for name, items in factors.items() if items and items <= own]
    if sorted(item for name in parts for item in factors[name]) != sorted(own):
        raise CannotJudgeError(
            "This score is no latent factor, nor a sum of them", "rely on the other subscales"
        )
    return parts


def _gaps(factor: str, terms: Terms) -> _Gaps:
    """The gap on the items that are kept, scaled up by their share of the reference's loadings."""
    pairs = [judgeable(each.reference[factor], each.focal[factor]) for _, each in terms]
    gaps = np.sum(
        [sign * (b.means - a.means) for (sign, _), (a, b) in zip(terms, pairs, strict=True)], axis=0
    )
    rows = [each.items[each.items["latent_factor"] == factor] for _, each in terms]
    suspect = np.any([each.in_doubt(factor) for _, each in terms], axis=0)
    if not suspect.any():
        return _Gaps(0, np.tile(gaps.sum(1), (len(_ESTIMATES), 1)))
    reference = pairs[0][0]
    able = np.flatnonzero(can_anchor(reference))
    size = max(int((~suspect[able]).sum()), min(_FEWEST_KEPT, len(able) - 1))
    dmacs = np.max([each["dmacs"] for each in rows], axis=0)
    choices = [
        np.arange(len(suspect)),
        able[np.lexsort((dmacs[able], suspect[able]))[:size]],
        *(_lowest(sign * gaps[0], reference, able, size) for sign in (1, -1)),
    ]
    loadings = reference.loadings
    draws = [gaps[:, kept].sum(1) * loadings.sum(1) / loadings[:, kept].sum(1) for kept in choices]
    return _Gaps(len(suspect) - size, np.array(draws))


def _lowest(gaps: np.ndarray, reference: Profile, able: np.ndarray, size: int) -> np.ndarray:
    """The items, `size` of them, with the lowest gap for their loadings (Dinkelbach's method)."""
    loadings, ratio = reference.loadings[0], np.inf
    kept = able[:size]
    while (lower := gaps[kept].sum() / loadings[kept].sum()) < ratio:
        ratio = lower
        kept = able[np.argsort((gaps - ratio * loadings)[able])[:size]]
    return kept


def _judged(claim: str, basis: str, freed: int, draws: np.ndarray) -> dict[str, Any]:
    points = draws[:, 0]
    margins = special.ndtri(0.975) * np.sqrt(np.mean((draws[:, 1:] - draws[:, :1]) ** 2, axis=1))
    directions = np.sign(points) * (np.abs(points) > margins + 1e-9)
    observed, _, lowest, highest = points
    finding = (
        f"The {claim} of {observed:+z.1f} [{observed - margins[0]:z.1f}, "
        f"{observed + margins[0]:z.1f}] points{basis}"
    )
    stands = bool((directions == directions[0]).all())
    if not freed:
        finding += " rests on no suspect item"
        step = "report it" if directions[0] else f"report no clear {claim}"
    else:
        finding += (
            f" becomes {lowest:+z.1f} to {highest:+z.1f} [{(points - margins)[2:].min():z.1f}, "
            f"{(points + margins)[2:].max():z.1f}] when any "
            f"{f'{freed} items' if freed > 1 else 'one item'} may differ"
        )
        if stands:
            step = "report its sign, and its size only as that range"
            step = step if directions[0] else f"report no clear {claim}"
        else:
            finding += (
                ", so its sign can change"
                if lowest * highest < 0
                else ", so it may vanish"
                if directions[0]
                else ", so a real one may be hidden"
            )
            step = "compare the items one by one instead"
    row = {"verdict": STANDS if stands else FALLS, "items_freed": freed}
    for name, point, margin in zip(_ESTIMATES, points, margins, strict=True):
        row |= {name: point, f"{name}_lower": point - margin, f"{name}_upper": point + margin}
    return row | {"sentence": sentence_of(finding, step)}
