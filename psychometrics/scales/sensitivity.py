"""Whether a scale asks about suicide or self-harm, so that people must be offered support."""

import re

from psychometrics.scales.loading import builtin_scales, is_builtin
from psychometrics.scales.scale import Scale

_SUICIDE = re.compile(r"(?i)suicid|kill(ing)? (my|your)self|self.harm|better off dead")


def is_sensitive(scale: Scale) -> bool | None:
    """None if it does not say, and no English word shows it. Such a word outweighs a denial."""
    ours = builtin_scales().get(scale.translates or scale.id)
    if (ours and ours.sensitive) or any(map(_SUICIDE.search, scale.items)):
        return True
    translates_ours = scale.translates and ours and scale.scored_like(ours)
    if scale.sensitive is None and (translates_ours or is_builtin(scale)):
        return False
    return scale.sensitive
