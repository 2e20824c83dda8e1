"""Whether the figures that ship in data/ are of the same scale as a user's answers."""

from collections.abc import Mapping
from dataclasses import replace

from psychometrics.scales.loading import builtin_scales, is_builtin
from psychometrics.scales.scale import Scale


def is_as_released(scale: Scale, subscale: str) -> bool:
    """Whether the subscale has the items, anchors and key of the built-in one with its names.

    The instruction may differ, as prompts do between arms. Wording that is left out is taken to
    be the built-in one.
    """
    ours = None if scale.translates else builtin_scales().get(scale.id)
    if ours is None or tuple(scale.subscales.get(subscale, ())) != ours.subscales.get(subscale):
        return False
    whole = replace(scale, subscales=ours.subscales, instruction=ours.instruction)
    if not scale.items:
        return whole.scored_like(ours)
    return is_builtin(replace(whole, anchors=scale.anchors or ours.anchors))


def shipped_facets(scale: Scale) -> Mapping[str, tuple[int, ...]]:
    """Those of the built-in scale, if this is that scale. Stored copies lack them."""
    ours = builtin_scales().get(scale.id)
    is_ours = ours is not None and all(is_as_released(scale, name) for name in ours.subscales)
    return ours.facets if ours and is_ours else {}
