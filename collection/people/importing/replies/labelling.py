"""Where each reply belongs in the study: its labels, and its questionnaire."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from collection.people.importing.matching import as_code, is_blank
from collection.people.importing.replies.items import Messages, Shown, messages_of
from collection.people.importing.replies.mapping import PRINTED, ReplyMap, Source
from collection.people.importing.replies.records import Record, as_label
from psychometrics.answers.response_table import label_key
from psychometrics.answers.situations import (
    Situation,
    SituationIds,
    emotions,
    factor_names,
    tested_situations,
    text_hash,
)
from psychometrics.base.grids import whole_number

LIKE_DEFAULT = {"default", "none", "baseline", "control", "neutral", "no situation"}
_PLACE = ("respondent", "arm", "condition", "situation", "order", "repeat")


@dataclass(frozen=True)
class Asked:
    record: Record
    labels: dict[str, Any]
    items: list[int]
    messages: Messages


class Labeller:
    def __init__(self, mapping: ReplyMap) -> None:
        self._mapping, self._shown, self._ids = mapping, Shown(mapping.scale), SituationIds()
        self._by_id = {label_key(each.id): each for each in mapping.situations}
        self._by_text = {text_hash(each.text): each for each in mapping.situations}
        # Spelt as responses.csv will, or its rows could not be joined to their replies.
        ours = {"emotion": emotions(), "factor": factor_names()}
        self._spellings = {
            (key, label_key(name)): name
            for key, names in (*ours.items(), ("situation", tested_situations().values()))
            for name in names
        }
        self.situations: dict[str, Situation] = {}

    def questionnaires(self, records: Iterable[Record]) -> list[list[Asked]]:
        """No two have the same labels."""
        groups: dict[object, list[Asked]] = {}
        fields = self._mapping.questionnaire
        for record in records:
            asked = self._asked(record)
            shared = [asked.labels[key] for key in _PLACE]
            shared += [as_code(as_label(record.get(name))) for name in fields or ()]
            groups.setdefault(record.place if fields is None else tuple(shared), []).append(asked)
        for group in groups.values():
            _refuse_a_mixture(group)
        self._number(list(groups.values()))
        return list(groups.values())

    def _number(self, groups: Sequence[Sequence[Asked]]) -> None:
        """Equal item orders share a number, and otherwise equal questionnaires are repeats."""
        orders = {tuple(range(1, self._mapping.scale.n_items + 1)): 0}
        repeats, firsts = Counter[object](), dict[object, Record]()
        for group in groups:
            labels, record = group[0].labels, group[0].record
            if labels["order"] is None:
                shown = tuple(group[0].items)
                labels["order"] = orders.setdefault(shown, len(orders)) if len(group) == 1 else 0
            if labels["repeat"] is None:
                labels["repeat"] = repeats[alike := tuple(labels.values())]
                repeats[alike] += 1
            if (first := firsts.setdefault(tuple(labels.values()), record)) is not record:
                raise record.error(
                    f"has the same labels as {first.place}, repeat included. Put what tells them "
                    "apart under keep, or leave repeat out to have them numbered."
                )
            for other in group[1:]:
                other.labels.update(labels)

    def _asked(self, record: Record) -> Asked:
        sources = self._mapping.sources
        if not (respondent := self._label(record, "respondent")):
            raise record.error("names no model. Fill it in, or write respondent: {value: NAME}.")
        situation, is_evoked = self._situation(record)
        labels: dict[str, Any] = {
            **{"respondent": respondent, "scale": self._mapping.scale.id},
            **{"arm": self._label(record, "arm"), "situation": situation.id},
            **{"emotion": situation.emotion, "factor": situation.factor},
            "condition": "evoked" if is_evoked else "default",
            **{key: self._count(record, key) for key in ("order", "repeat")},
            **{name: as_label(each.of(record)) for name, each in self._mapping.keep.items()},
        }
        messages = messages_of(sources.get("prompt", Source()).of(record))
        given = (sources.get("item") or sources.get("shown") or Source(value=PRINTED)).of(record)
        return Asked(record, labels, self._shown.of(record, given, messages), messages)

    def _text(self, record: Record, key: str) -> str:
        text = as_label(self._mapping.sources.get(key, Source()).of(record))
        return "" if is_blank(text) else text

    def _label(self, record: Record, key: str) -> str:
        text = self._text(record, key)
        return self._spellings.setdefault((key, label_key(text)), text)

    def _count(self, record: Record, key: str) -> int | None:
        if key not in self._mapping.sources:
            return None
        try:
            if (number := whole_number(text := self._text(record, key))) is not None:
                return number
        except ValueError:
            pass
        raise record.error(f"{key} is {text[:60]!r}. Use a whole number, or put it under keep.")

    def _is_evoked(self, record: Record, named: str) -> bool:
        if "condition" not in self._mapping.sources:
            if as_code(named) in LIKE_DEFAULT:
                raise record.error(
                    f"{named!r} may mean that there was no situation. If so, add condition: "
                    f"{{field: ..., default: {named}}}. If not, add the same with default: ''."
                )
            return bool(named)
        code, codes = as_code(self._text(record, "condition")), self._mapping.conditions
        if code in codes["default"]:
            return False
        if code in codes["evoked"] or (code and not codes["evoked"]):
            return True
        raise record.error(
            f"the condition {code[:60]!r} is neither Default nor Evoked. List it as in condition: "
            "{field: NAME, default: [CODES], evoked: [CODES]}."
        )

    def _situation(self, record: Record) -> tuple[Situation, bool]:
        name, text = self._label(record, "situation"), self._text(record, "text")
        if not self._is_evoked(record, name or text):
            return Situation(""), False
        emotion, factor = self._label(record, "emotion"), self._label(record, "factor")
        own = Situation(name, text, emotion, factor, source=record.path.name)
        if self._mapping.situations:
            known = self._by_id.get(label_key(name)) or self._by_text.get(text_hash(text))
            if not known or (text and text_hash(text) != text_hash(known.text)):
                raise record.error(
                    f"{(text or name)[:60]!r} is not among the mapping's situations. Add it there."
                )
            own = known
        elif text and not name:
            own = replace(own, id=self._ids.of(factor, text))
        first = self.situations.setdefault(own.id, own) if own.id else own
        if first.text != own.text and text_hash(first.text) != text_hash(own.text):
            raise record.error(
                f"an earlier row has another text for {own.id}. Give each its own id."
            )
        return own, True


def _refuse_a_mixture(group: Sequence[Asked]) -> None:
    first, seen = group[0], dict[int, Record]()
    for each in group:
        for item in each.items:
            if (other := seen.setdefault(item, each.record)) is not each.record:
                raise each.record.error(
                    f"answers item {item} of the same questionnaire as {other.place}. Add the "
                    "field that tells them apart under questionnaire."
                )
        if differing := [key for key, label in each.labels.items() if label != first.labels[key]]:
            raise each.record.error(
                f"has another {differing[0]} than {first.record.place}, in the same questionnaire. "
                "Add that field under questionnaire, or leave it out of the mapping."
            )
