"""The kinds of task, by `experiment.task`. A new one is a module, a row here and a preset."""

from collection.base.settings import RunSettings
from collection.kinds.appraisal.kind import Appraisal
from collection.kinds.conversation.kind import Conversations
from collection.kinds.kind import Kind
from collection.kinds.questionnaire.kind import Questionnaires
from collection.kinds.refusal.kind import Refusal
from collection.kinds.traits import Traits
from psychometrics.answers.traits import NO_SITUATIONS
from psychometrics.base.errors import InputError

KINDS: dict[str, Kind] = {
    "questionnaire": Questionnaires(),
    "traits": Traits(),
    "refusal": Refusal(),
    "appraisal": Appraisal(),
    "conversation": Conversations(),
}


def kind_of(settings: RunSettings) -> Kind:
    if settings.experiment.task not in KINDS:
        raise InputError(f"experiment.task must be one of: {', '.join(KINDS)}.")
    if (settings.experiment.task, settings.situations.source) == ("questionnaire", NO_SITUATIONS):
        return KINDS["traits"]
    return KINDS[settings.experiment.task]
