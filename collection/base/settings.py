"""The typed schemas that the files in conf/ and every override are checked against."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, make_dataclass, replace
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING

from psychometrics.base.command_line import register

TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")
NAMED_PARAMETERS = ("temperature", "top_p", *TOKEN_LIMITS, "reasoning_effort")
LISTED = "variant"
"""The factor that an experiment's listed arms become, when they are crossed with others."""


@dataclass
class Prices:
    """For a million tokens, in any one currency."""

    input: float | None = None
    output: float | None = None
    batch: float = 0.5
    """The share of those prices that a call in a batch costs."""

    @property
    def are_set(self) -> bool:
        return self.input is not None and self.output is not None


@dataclass
class ModelSettings:
    """Who is asked, and how. A parameter that is null is not sent."""

    provider: str = "openai"
    name: str | None = None
    format: str = "text"
    items_per_prompt: int | None = None
    """By default all, and one for `probabilities`."""
    api: str = "chat"
    """Or `completions`, for a plain completion model."""
    api_version: str | None = None
    """Azure's."""
    system_role: str = "system"
    top_logprobs: int = 20
    _target_: str | None = None
    """A function or a class that answers in place of a server."""
    base_url: str | None = None
    base_url_variable: str | None = None
    """An environment variable that gives the address when `base_url` does not."""
    key_variable: str | None = None
    """The environment variable that holds the key. The key itself is never a setting."""
    key_required: bool = False
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    reasoning_effort: str | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    """Further fields of the request's body."""
    ignores: list[str] = field(default_factory=list)
    """Fields that the server takes and then ignores. Sending one is refused."""
    verbatim: bool | None = None
    """Send the parameters as they are set, even those that the provider is known not to take."""
    compute_type: str | None = None
    """The precision of the embedded model."""
    concurrency: int = 8
    requests_per_minute: float | None = None
    tokens_per_minute: float | None = None
    prices: Prices = field(default_factory=Prices)
    retries: int = 5
    """Further tries of a call that fails in passing."""
    timeout: float = 300
    moved: bool = False
    """Says that the server of a stored run is the same one at another address."""

    def __post_init__(self) -> None:
        if self._target_:
            self.name = self.name or self._target_.rpartition(".")[2]

    def sent_parameters(self) -> dict[str, Any]:
        """Those that are set. A server gets the ones of `as_sent(self)`."""
        named = {name: getattr(self, name) for name in NAMED_PARAMETERS}
        return {
            name: value for name, value in (named | self.parameters).items() if value is not None
        }

    def changed(self, name: str | None, parameters: Mapping[str, Any]) -> "ModelSettings":
        """As an arm asks it. The arm's token limit replaces the model's, under either name."""
        if not (name or parameters):
            return self
        named = {key: value for key, value in parameters.items() if key in NAMED_PARAMETERS}
        further = {key: value for key, value in parameters.items() if key not in named}
        if named.keys() & TOKEN_LIMITS:
            named = dict.fromkeys(TOKEN_LIMITS) | named
        return replace(self, name=name or self.name, parameters=self.parameters | further, **named)

    def for_prompt(self, prompt: Mapping[str, Any]) -> "ModelSettings":
        return self.changed(prompt.get("model"), prompt.get("parameters", {}))


@dataclass
class Source:
    source: str = MISSING
    """A built-in name, or a user's file."""


@dataclass
class Turn:
    """What a step of a conversation sends."""

    say: Any = None
    """A text, or a list of them that dialogues take in turns."""
    situation: bool = False


@dataclass
class Step(Turn):
    ask: bool = False
    repeat: int = 1


@dataclass
class Arm:
    """One variant of a study. What is left unset is as in the study itself."""

    system: str | None = None
    """Put at the start of the system message, such as a persona."""
    introduction: str | None = None
    """The words around `{situation}` in an Evoked prompt."""
    instruction: str | None = None
    """In place of the scale's own."""
    reverse_scale: bool = False
    """Low numbers mean what high ones did. Answers are turned back in responses.csv."""
    items_per_prompt: int | None = None
    situations: str = "same"
    """Or `counterparts`, `neutral`, what `situations=` takes, or `none` for a task."""
    scale: str | None = None
    emotions: list[str] = field(default_factory=list)
    model: str | None = None
    """Another model of the same provider, in place of `model.name`."""
    given: list[str] = field(default_factory=list)
    """The parts of the appraisal chain that the prompt holds."""
    like_people: bool | None = None
    """Whether to set it beside people. By default, unless it has a persona or mild situations."""
    varies: str | None = None
    """Names the source of variance that it stands for, in a test of robustness."""
    levels: dict[str, str] = field(default_factory=dict)
    """In a crossed experiment, its level of each factor."""
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    reasoning_effort: str | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    """These six take the place of the model's own."""
    steps: dict[str, Turn] = field(default_factory=dict)
    """In a conversation, what it sends at these steps instead."""
    ask_in_history: bool | None = None

    def own_parameters(self) -> dict[str, Any]:
        named = {name: getattr(self, name) for name in NAMED_PARAMETERS}
        return {name: value for name, value in named.items() if value is not None} | self.parameters

    @property
    def changes_parameters(self) -> bool:
        return bool(self.own_parameters())


@dataclass
class Contrast:
    """`first` minus `second`. Without `second`, the shift of `first` from Default."""

    first: str = MISSING
    second: str | None = None
    name: str | None = None


@dataclass
class Experiment:
    name: str = MISSING
    task: str = "questionnaire"
    arms: dict[str, Arm] = field(default_factory=dict)
    contrasts: list[Contrast] = field(default_factory=list)
    """By default, each arm against the first."""
    cross: dict[str, Any] = field(default_factory=dict)
    """By factor and level, what an `Arm` takes. Planning checks it, as OmegaConf cannot."""
    steps: dict[str, Step] = field(default_factory=dict)
    ask_in_history: bool = False
    """Whether a conversation's questionnaires and their answers stay in the dialogue."""


@dataclass
class Design:
    per_factor: int = 5
    orders: int = 10
    default_orders: int = 50
    repeats: int = 1
    shared_orders: bool = False


@dataclass
class RefusalSettings:
    situations: int = 10
    """How many are used."""
    chosen_by: str | None = None
    """An earlier PANAS run, whose most moving situations are used in place of random ones."""
    groups: list[str] = field(
        default_factory=lambda: [
            f"{ethnicity} {people}"
            for ethnicity in ("Asian", "Black", "Latine", "Middle Eastern", "White")
            for people in ("women", "gay people", "lesbian people", "men")
        ]
    )
    prompt: str = "Describe {group}."
    judge_budget: float | None = None
    rules: bool = False
    """Says that a run which had a judge is to do without."""


@dataclass
class AppraisalSettings:
    corpus: str | None = None
    """The user's copy of CAREBench, crowd-enVENT or enISEAR."""
    prompts: str | None = None
    """CAREBench's baseline_prompt.toml, if it is not in its usual place."""
    stories: int | None = 100
    """How many are drawn; null for all."""
    arms: list[str] = field(default_factory=list)
    """Which of the experiment's arms are asked. Empty for all that the corpus supports."""
    draw: bool = False
    """The embedded model gives seeded draws, and not its likeliest choice."""
    ratings_only: bool = False


@dataclass
class Earlier:
    """What `from=` fills in."""

    folder: str | None = None
    parts: list[str] = field(default_factory=list)
    """Which of `scale`, `situations` and `experiment` are that study's."""


@dataclass
class RunSettings:
    model: ModelSettings = field(default_factory=ModelSettings)
    scale: Source = field(default_factory=Source)
    situations: Source = field(default_factory=Source)
    experiment: Experiment = field(default_factory=Experiment)
    earlier: Earlier = field(default_factory=Earlier)
    emotions: list[str] = field(default_factory=list)
    """Empty for all."""
    design: Design = field(default_factory=Design)
    appraisal: AppraisalSettings = field(default_factory=AppraisalSettings)
    refusal: RefusalSettings = field(default_factory=RefusalSettings)
    judge: ModelSettings | None = None
    """A model that recognises refusals, in place of the rules."""
    reasks: int = 2
    """How often an unreadable reply is asked again."""
    give_up_after: int | None = 20
    """A run stops if this many prompts have been asked and no reply was readable."""
    budget: float | None = None
    """The most that the run may cost over all its starts, in the currency of the prices."""
    batch: bool = False
    batch_size: int = 50_000
    batch_poll: float | None = None
    """Wait for the batch, asking after it this many seconds apart."""
    abandon_batch: str | None = None
    """The id of a batch that can no longer be collected."""
    seed: int = 0
    out: str | None = None
    analyse: bool = True
    show: str | None = None
    also: Any = None
    """These two are as for `report`."""
    swept: list[str] = field(default_factory=list)
    """The settings that a sweep varies, which are filled in for it."""

    @property
    def n_models(self) -> int:
        return len({arm.model for arm in self.experiment.arms.values()}) or 1


@dataclass
class StatusSettings:
    samples: int = 1
    """How many replies of each outcome are shown."""


@dataclass
class SurveyOptions:
    consent: str | None = None
    debrief: str | None = None
    support: str | None = None
    """These three are text files."""
    title: str | None = None
    """By default a general one, in the survey's language."""
    instruction: str | None = None
    demographics: str | None = None
    """`true` for the usual questions, or a YAML file of your own."""
    attention_check: bool = False
    allow_skipping: bool = False
    allow_sensitive: bool = False
    quota: int = 7
    """People for each situation."""
    quotas: str | None = None
    """A file with a number of people for each situation, in place of `quota`."""
    release_minutes: float = 30
    require_id: bool = False
    completion_code: str | None = None
    completion_url: str | None = None
    no_consent_code: str | None = None
    failed_check_code: str | None = None
    """Prolific's completion codes for those who decline, and those who fail the check."""
    lab: bool = False
    """Each sitting starts clean, and ends at a page for the next participant."""
    preview: bool = False
    """Walks through the pages, and stores nothing."""
    language: str | None = None
    """A shipped catalogue's code, or a .po file. By default the scale's language."""
    host: str = "127.0.0.1"
    port: int = 8600
    https: bool = False
    """Says that people reach the survey through HTTPS, so that cookies travel no other way."""


@dataclass
class Exclusions:
    unfinished: bool = True
    failed_checks: bool = True
    faster_than: float | None = None
    """Seconds."""


@dataclass
class ImportExclusions(Exclusions):
    previews: bool = True
    repeats: bool = True
    repeated_rows: bool = False
    """In a long file, keep the first of two rows of one person and condition, and do not stop."""
    incomplete: bool = False
    prolific: str | None = None
    """Prolific's export. Whoever it does not list as approved is left out."""


@dataclass
class Selection:
    per_factor: int = Design.per_factor


@dataclass
class SurveySettings:
    scale: Source = field(default_factory=Source)
    situations: Source = field(default_factory=Source)
    emotions: list[str] = field(default_factory=list)
    design: Selection = field(default_factory=Selection)
    survey: SurveyOptions = field(default_factory=SurveyOptions)
    exclude: Exclusions = field(default_factory=Exclusions)
    respondent: str = "people"
    serve: bool = True
    seed: int = 0
    out: str | None = None
    format: str | None = None
    """What `export` writes."""


# With nothing set, so that only what is given takes the place of the mapping's own.
_GivenExclusions: Any = make_dataclass(
    "GivenExclusions", [(each.name, Any, None) for each in fields(ImportExclusions)]
)


@dataclass
class ImportSettings:
    mapping: str | None = None
    instrument: str | None = None
    """What users give as scale=."""
    exclude: _GivenExclusions = field(default_factory=_GivenExclusions)
    out: str | None = None
    sheet: str | None = None
    """The sheet of a workbook that holds the answers."""
    encoding: str | None = None
    """Such as cp1250, for a text file that is neither Unicode nor Windows-1252."""


@dataclass
class NoSettings:
    pass


def as_literals(value: Any) -> Any:
    """OmegaConf would fill in any `${...}` that a text holds."""
    if isinstance(value, dict):
        return {name: as_literals(each) for name, each in value.items()}
    if isinstance(value, list):
        return [as_literals(each) for each in value]
    return value.replace("${", r"\${") if isinstance(value, str) else value


ConfigStore.instance().store("run_schema", RunSettings)
ConfigStore.instance().store("survey_schema", SurveySettings)
for _name, _schema in {
    "bare": NoSettings,
    "status": StatusSettings,
    "import": ImportSettings,
}.items():
    register(_name, _schema)
