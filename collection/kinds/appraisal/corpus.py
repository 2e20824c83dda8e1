"""What every corpus is read into: stories, the questions put about them, and people's answers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median

REASONING, RATING, INTENSITY, LABELS = "reasoning", "rating", "intensity", "labels"

Key = tuple[str, str]
"""A question's task and target."""
Answers = Mapping[Key, int | str]
"""One person's. Labels are joined by `;`, and blank for none. A gap has no entry."""


@dataclass(frozen=True)
class Options:
    low: int
    high: int
    anchors: Mapping[int, str]

    @property
    def are_words(self) -> bool:
        """Whether each has a name, so that a prompt shows no numbers."""
        return len(self.anchors) == self.high - self.low + 1


@dataclass(frozen=True)
class Question:
    task: str
    target: str
    text: str
    """A statement for a rating, and otherwise a question."""
    options: Options | None = None
    labels: tuple[str, ...] = ()
    single: bool = False
    """Whether exactly one of the labels is chosen."""
    template: str = ""
    """The corpus's own prompt, with `{scenario}`, and perhaps `{statement}` or `{question}`."""

    @property
    def key(self) -> Key:
        return self.task, self.target


@dataclass(frozen=True)
class Rewriting:
    """A story as told by someone who appraised it otherwise, with that person's answers."""

    changed: str
    version: str
    text: str
    answers: Answers


@dataclass(frozen=True)
class Viewpoint:
    """Who an observer is, and how they retold a story. Either may be blank."""

    persona: str = ""
    retold: str = ""


@dataclass(frozen=True)
class Story:
    id: str
    text: str
    author: Answers
    observers: Sequence[Answers] = ()
    reasoned: str = ""
    """The story with its author's reasoning woven in."""
    rewritings: Sequence[Rewriting] = ()
    viewpoints: Sequence[Viewpoint] = ()
    """One for each observer."""

    def true_rating(self, question: Question) -> int | None:
        """The author's, or else the observers' median if that is one of the options."""
        if question.key in self.author:
            return int(self.author[question.key])
        if any(task == RATING for task, _ in self.author):
            return None  # One gap is not filled with other people's views.
        given = [int(each[question.key]) for each in self.observers if question.key in each]
        return int(median(given)) if given and median(given) % 1 == 0 else None


@dataclass(frozen=True)
class Corpus:
    name: str
    questions: Sequence[Question]
    """All that its kind of corpus has, whether or not this copy answers them."""
    stories: Sequence[Story]
    wording: str = "evoked"
    """Whose words the questions are in."""
    notes: list[str] = field(default_factory=list)
    """What its user should know about how it was read."""

    def answered(self) -> Iterator[Question]:
        """The questions that somebody answered, so that a model's answer can be scored."""
        keys = {
            key for each in self.stories for own in (each.author, *each.observers) for key in own
        }
        return (question for question in self.questions if question.key in keys)
