"""Whether answers are to a trait questionnaire, which is asked without any situation."""

from psychometrics.answers.dialogues import refuse_to_pool_steps
from psychometrics.answers.responses import Responses, require_responses
from psychometrics.base.errors import InsufficientDataError

NO_SITUATIONS = "none"
NO_SHIFT = (
    "These questionnaires were answered without situations, so there is no shift. `evoked report` "
    "sets their scores beside the scale's norms, `evoked check` checks the scale, and `evoked "
    "regress` compares arms or groups."
)


def are_traits(responses: Responses) -> bool:
    """Not so for the Default answers of a study that has situations, as in a run cut short."""
    sources = {record.get("situations") for record in responses.provenance}
    has_others = sources - {NO_SITUATIONS, None} or (
        responses.situations and NO_SITUATIONS not in sources
    )
    return not has_others and not (responses.table["condition"] == "evoked").any()


def require_situations(responses: Responses) -> None:
    require_responses(responses)
    refuse_to_pool_steps(responses)
    if are_traits(responses):
        raise InsufficientDataError(NO_SHIFT)
