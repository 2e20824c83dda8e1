"""Labels that are packed into one field, such as a batch's `custom_id`."""

import re
from dataclasses import dataclass, replace

from collection.people.importing.replies.records import Record, as_label
from psychometrics.base.errors import InputError

_NUMBERS = ("order", "repeat")


@dataclass(frozen=True)
class Pattern:
    field: str
    text: str
    shortest: re.Pattern[str]
    longest: re.Pattern[str]
    """Earlier parts are as short, or as long, as can be. The two differ on what is unclear."""

    @property
    def names(self) -> list[str]:
        return list(self.shortest.groupindex)

    def with_parts(self, record: Record) -> Record:
        packed = as_label(record.get(self.field))
        first, second = self.shortest.fullmatch(packed), self.longest.fullmatch(packed)
        if not (first and second):
            raise record.error(f"{packed[:80]!r} does not fit the pattern {self.text}. Widen it.")
        if first.groupdict() != second.groupdict():
            raise record.error(
                f"{packed[:80]!r} fits the pattern {self.text} in two ways. Write it as a regular "
                "expression, with a group (?P<name>...) for each part."
            )
        return replace(record, fields={**record.fields, **first.groupdict("")})


def pattern_of(field: str, text: str) -> Pattern:
    """`text` is like `{situation}-{order}`, or a regular expression with named groups."""
    pieces = re.split(r"\{(\w+)\}", text)

    def expression(anything: str) -> str:
        return "".join(
            f"(?P<{piece}>{'[0-9]+' if piece in _NUMBERS else anything})"
            if at % 2
            else re.escape(piece)
            for at, piece in enumerate(pieces)
        )

    forms = [text, text] if "(?P<" in text else [expression(".*?"), expression(".*")]
    try:
        pattern = Pattern(field, text, *map(re.compile, forms))
    except re.error as error:
        raise InputError(f"the pattern {text} is not valid ({error.msg}). Correct it.") from None
    if not pattern.names:
        raise InputError(f"the pattern {text} names no part. Write it as {{situation}}-{{order}}.")
    return pattern
