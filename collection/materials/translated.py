"""A study's own texts in a scale's language. A situation keeps its id and its original text."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from collection.base.settings import Arm
from psychometrics.answers.situations import Situation, text_hash
from psychometrics.scales import Scale

ARM_TEXTS = ("system", "introduction", "instruction")


@dataclass(frozen=True)
class Translator:
    """What the scale's file does not translate stays as it is."""

    scale: Scale

    def situation(self, situation: Situation) -> str:
        return self._found(situation) or situation.text

    def has(self, situation: Situation) -> bool:
        return bool(self._found(situation))

    def arm(self, arm: Arm) -> Arm:
        texts = {name: self.text(text) for name in ARM_TEXTS if (text := getattr(arm, name))}
        return replace(arm, **texts)  # type: ignore[arg-type]

    def text(self, text: str) -> str:
        """Piece by piece, as a crossed arm may join the texts of its levels."""
        return self._pieces.sub(lambda found: self._texts[_spaced(found[0])], text)

    def covers(self, text: str) -> bool:
        return not re.search(r"\w", self._pieces.sub("", text).replace("{situation}", ""))

    def _found(self, situation: Situation) -> str | None:
        by_id, by_text = self._situations
        return by_id.get(situation.id.casefold()) or by_text.get(text_hash(situation.text))

    @cached_property
    def _situations(self) -> tuple[Mapping[str, str], Mapping[str, str]]:
        given = self.scale.words.get("situations", {}).items()
        return {k.casefold(): text for k, text in given}, {text_hash(k): text for k, text in given}

    @cached_property
    def _texts(self) -> Mapping[str, str]:
        given = self.scale.words.get("texts", {})
        return {_spaced(original): text for original, text in given.items() if original}

    @cached_property
    def _pieces(self) -> re.Pattern[str]:
        longest_first = sorted(self._texts, key=len, reverse=True)
        pieces = (r"\s+".join(map(re.escape, each.split())) for each in longest_first)
        return re.compile(rf"(?<![^\s])(?:{'|'.join(pieces) or '(?!)'})(?![^\s])")


def _spaced(text: str) -> str:
    return " ".join(text.split())
