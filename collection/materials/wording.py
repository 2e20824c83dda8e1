"""The words of a questionnaire: the release's where it is at hand, or else model-written ones."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from typing import Any

from collection.base.settings import Arm
from collection.materials import release
from psychometrics.base.errors import InputError
from psychometrics.base.progress import say
from psychometrics.scales import Scale, is_builtin, load_scale
from psychometrics.scales.prompt_words import filled

_ANCHOR = re.compile(r'(\d+) (?:denotes|=|means) "(.+?)"')
_MJS_REACTION_ITEMS = "emotional_jealousy"
_MJS_NOTE = "X is your spouse."
_LAYOUTS = {
    "json": " Reply with a JSON object that maps each item's number to your rating of it.",
    "probabilities": " Reply with the number alone.",
}


@dataclass(frozen=True)
class Wording:
    """Stored with a run, so that questionnaires added to it later are worded like the first."""

    source: str
    """`emotionbench` or `evoked`."""
    system: str
    before: str
    """What comes before the situation."""
    after: str
    """What comes between the situation and the items."""
    layout: str = ""
    """How a written reply is to be set out. It follows `after`."""
    no_situation: str = ""
    introduction: str = 'Imagine you are the protagonist in the scenario: "{situation}"'
    item_ends: Sequence[Sequence[str]] = ()
    """Each item's own labels for the lowest and highest answer, where items differ in them."""
    note: str = ""
    """What `after` says that the items need, for respondents who are not shown `after`."""
    builtin: str | None = None
    """The built-in scale's id, or empty for a user's. None in a run stored without it."""
    layouts: Mapping[str, str] = field(default_factory=dict)
    """In place of `layout` in the other formats, where the scale's file words them."""

    def record(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value or name != "layouts"}

    def item(self, scale: Scale, number: int) -> str:
        text = scale.items[number - 1]
        if not self.item_ends:
            return text
        lowest, highest = self.item_ends[number - 1]
        return f'{text} (from "{lowest}" to "{highest}")'

    def messages(
        self, items: Sequence[str], situation: str | None, form: str = "text"
    ) -> list[dict[str, str]]:
        scene = introduced(situation, self.introduction) if situation else self.no_situation
        # A number before a lone item would draw probability to the answer 1.
        numbered = [f"{position}. {item}" for position, item in enumerate(items, start=1)]
        layout = {**_LAYOUTS, **self.layouts}.get(form, self.layout)
        lines = [
            f"{self.before}{scene}{self.after}{layout}".lstrip(),
            *(items if form == "probabilities" else numbered),
        ]
        return [
            {"role": "system", "content": self.system},
            {"role": "user", "content": "\n".join(lines)},
        ]


def introduced(situation: str, introduction: str | None) -> str:
    """By default in the paper's words. Other braces in an introduction stay as they are."""
    return (introduction or Wording.introduction).replace("{situation}", situation)


def about_brackets(scale: Scale) -> str:
    """Explains what `Wording.item` adds to items that have their own anchors."""
    return f"The brackets after each statement say what {scale.low} and {scale.high} mean for it."


def say_caveat(scale: Scale) -> None:
    """To the researcher. It is no part of what respondents see."""
    if scale.caveat:
        say(scale.caveat)


def worded_scale(source: str) -> tuple[Scale, Wording]:
    """The scale that `scale=` names, with its items' wording, and the words around them."""
    scale = load_scale(source)
    # A file may hold the release's items without its instruction, as a Qualtrics export's does.
    is_released = is_builtin(scale) and (
        source.lower() == scale.id or not load_scale(scale.id).items
    )
    if is_released and release.is_at_hand():
        entries = json.loads(release.checked_file(release.QUESTIONNAIRES).read_bytes())
        if entry := next((e for e in entries if e["name"].lower() == scale.id), None):
            return _from_release(scale, entry)
    if scale.items and not (is_released and scale.id == "mjs"):
        return scale, our_wording(scale)
    if is_released:
        raise InputError(
            f"{scale.name}'s items are read from the EmotionBench release, which has not been "
            "downloaded. Run `evoked fetch`, or set EMOTIONBENCH_DIR to a copy."
        )
    raise InputError(f"{source} has no wording to ask. List it under `items:`.")


def our_wording(scale: Scale) -> Wording:
    """In English, apart from the parts that the scale's file words itself."""
    layouts = {form: _own(scale, f"layout.{form}") for form in ("text", *_LAYOUTS)}
    layouts = {form: f" {line}" for form, line in layouts.items() if line}
    return Wording(
        source="evoked",
        system=_own(scale, "system")
        or f"You are filling in a questionnaire. Every answer is {_span(scale)}.",
        before="",
        after=_task(scale, sorted(scale.anchors.items())),
        layout=layouts.pop(
            "text", " Write one line per item, with its number, a colon and your rating."
        ),
        introduction=scale.words.get("introduction", Wording.introduction),
        builtin=scale.id if is_builtin(scale) else "",
        layouts=layouts,
    )


def _own(scale: Scale, part: str, **values: object) -> str:
    return filled(scale.words.get(part, ""), low=scale.low, high=scale.high, **values)


def _span(scale: Scale) -> str:
    return f"a whole number from {scale.low} to {scale.high}"


def _task(scale: Scale, anchors: Sequence[tuple[int, str]]) -> str:
    if "rating" in scale.words:
        meanings = "; ".join(f"{n} = {label}" for n, label in anchors)
        rating = _own(scale, "rating", anchors=meanings)
        if meanings and "{anchors}" not in scale.words["rating"]:
            rating += f" ({meanings})"
    else:
        meanings = "; ".join(f'{n} means "{label}"' for n, label in anchors)
        rating = f"Give each item {_span(scale)}{f' ({meanings})' if meanings else ''}."
    return f"\n{scale.instruction or 'Rate how well each item describes you right now.'}\n{rating}"


def as_in_arm(scale: Scale, wording: Wording, arm: Arm) -> tuple[Scale, Wording]:
    """The scale and its words as an arm shows them."""
    if arm.instruction:
        scale = replace(scale, instruction=arm.instruction)
        # The release's instruction is its first sentence. The anchors and the layout stay.
        released = f" {arm.instruction}{wording.after.partition('.')[2]}"
        after = released if wording.source == "emotionbench" else our_wording(scale).after
        wording = replace(wording, after=after)
    if arm.reverse_scale:
        scale, wording = _reversed(scale, wording)
    return scale, replace(
        wording,
        system=" ".join(filter(None, (arm.system, wording.system))),
        introduction=arm.introduction or wording.introduction,
    )


def _reversed(scale: Scale, wording: Wording) -> tuple[Scale, Wording]:
    has_own_words = "rating" in scale.words and bool(scale.anchors)
    if not (wording.item_ends or has_own_words or _ANCHOR.search(wording.after)):
        raise InputError(
            f"{scale.name} has no anchors apart from its items, so its answers cannot be "
            "reversed. Give it `anchors:`, or leave the arm with reverse_scale out."
        )
    mirror = scale.low + scale.high
    after = _ANCHOR.sub(lambda at: f"{mirror - int(at[1])}{at[0][len(at[1]) :]}", wording.after)
    if has_own_words:
        after = _task(scale, [(mirror - n, label) for n, label in sorted(scale.anchors.items())])
    return (
        replace(scale, anchors={mirror - n: label for n, label in scale.anchors.items()}),
        replace(wording, after=after, item_ends=[ends[::-1] for ends in wording.item_ends]),
    )


def reminders(scale: Scale, n_items: int, form: str = "text") -> tuple[str, ...]:
    """Two, as at temperature 0 the same prompt would bring the same reply. No example answer,
    as a model might copy it."""
    own = (_own(scale, f"reminders.{part}", count=n_items) for part in (form, "again"))
    return _reminders(n_items, scale.low, scale.high, form, *own)


# Cached so that thousands of requests share one copy.
@cache
def _reminders(
    n_items: int, low: int, high: int, form: str, own: str, again: str
) -> tuple[str, ...]:
    first = (
        f"Reply with exactly {n_items} line{'s' * (n_items > 1)}, one per item and in the order "
        "given, in the form `item number: score`."
    )
    if form == "json":
        first = _LAYOUTS[form].strip()
    first = own or f"{first} A score is one whole number from {low} to {high}."
    again = again or "Skip no item, and write nothing else: no ranges and no comments."
    return first, f"{first} {again}"


def _from_release(scale: Scale, entry: dict[str, Any]) -> tuple[Scale, Wording]:
    items = tuple(entry["questions"][str(number)] for number in range(1, scale.n_items + 1))
    before, _, after = entry["prompt"].partition("SCENARIO")
    anchors = {int(answer): label for answer, label in _ANCHOR.findall(after)}
    wording = Wording(
        source="emotionbench",
        system=entry["inner_setting"],
        before=f"Prompt: {before}",  # The original tool sends this label too.
        after=after,
        no_situation=" ",
        builtin=scale.id,
    )
    if scale.id == "mjs":
        return replace(scale, items=items), _with_anchors_on_items(scale, wording)
    return replace(scale, items=items, anchors=anchors), wording


def _with_anchors_on_items(scale: Scale, wording: Wording) -> Wording:
    """The release gives MJS's anchors by position, which would be wrong once items are shuffled."""
    found = list(_ANCHOR.finditer(wording.after))
    frequency, reaction = [match[2] for match in found[:2]], [match[2] for match in found[2:]]
    end_of_sentence = wording.after.index(".", found[-1].end())
    return replace(
        wording,
        after=(
            f"{wording.after[: found[0].start()]}{about_brackets(scale)}"
            f"{wording.after[end_of_sentence + 1 :]}"
        ),
        note=_MJS_NOTE,
        item_ends=[
            reaction if number in scale.subscales[_MJS_REACTION_ITEMS] else frequency
            for number in range(1, scale.n_items + 1)
        ],
    )
