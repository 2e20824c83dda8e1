"""What a reader should know of a study, whichever analysis is made of it."""

from collections.abc import Iterator, Mapping
from typing import Any

from psychometrics.answers.losses import located_losses
from psychometrics.answers.responses import Responses
from psychometrics.answers.scores import Label
from psychometrics.base.errors import a_few
from psychometrics.scales import builtin_scales
from psychometrics.scales.likeness import is_as_released
from psychometrics.scales.scale import caveats

CALIBRATED_ON_THE_PAPER = (
    "The predictions are calibrated on the paper's people, and speak for that population alone. "
    "For another, add some of its answers as an input."
)
_LOOKALIKE = (
    "The scale has the id of a built-in one but other items, anchors or scoring, so it is not set "
    "beside the paper's people or models."
)


def if_the_model_changed(record: Mapping[str, Any]) -> Iterator[str]:
    arms = record.get("settings", {}).get("experiment", {}).get("arms", {}).values()
    expected = len({arm["model"] for arm in arms}) or 1
    if len(models := record.get("reported_models", ())) > expected:
        yield (
            f"The replies of {record['respondent']} came from {a_few(list(models))}. "
            "split=reported_model analyses them apart."
        )


def remarks_on(responses: Responses) -> tuple[tuple[Label, str], ...]:
    """Uneven losses, a changed model and each scale's caveats, under the results they concern."""
    losses, remarks = list(located_losses(responses)), []
    for respondent, scale, arm, sample in responses.samples():
        common = [
            sentence
            for whose, of_arm, of_scale, sentence in losses
            if (whose, of_scale) == (respondent, scale.id) and of_arm in (arm, None)
        ]
        common += [each for own in sample.provenance for each in if_the_model_changed(own)]
        common += caveats([scale])
        for subscale in scale.subscales:
            borrowed = scale.id in builtin_scales() and not is_as_released(scale, subscale)
            label = Label(respondent, arm, scale.id, subscale)
            remarks += [(label, remark) for remark in (*common, *[_LOOKALIKE] * borrowed)]
    return tuple(remarks)
