"""A gettext catalogue, checked so that no page fails or falls back on English."""

import gettext
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from babel.messages.catalog import Catalog, Message
from babel.messages.pofile import PoFileError, PoFileParser

from psychometrics.base.errors import InputError, a_few
from psychometrics.base.progress import say
from psychometrics.base.text_files import read_text

_LARGEST = 2_000_000
_MOST_PROBLEMS = 8
_MOST_COUNTED = 1000
_LINE = re.compile(r'|#.*|(?:(?:msgctxt|msgid|msgid_plural|msgstr(?:\[\d\])?) )?"(?:[^"\\]|\\.)*"')
_PLACEHOLDER = re.compile(r"%%|%\((\w+)\)s")
_COUNT = "num"


class _Entries(Catalog):
    """Babel merges an entry into an earlier one of the same message. This also lists each."""

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[Message] = []
        self.header_line = 1

    def __setitem__(self, id: str | tuple[str, ...] | list[str], message: Message) -> None:
        if id:
            self.entries.append(message)
            return
        self.header_line = message.lineno or 1
        # Dates and the like are of no use to us, and Babel stops at any that it cannot read.
        headers = re.findall(r"(?im)^(language|plural-forms): *(\S.*)$", str(message.string))
        self.mime_headers = [(name, value.strip()) for name, value in headers]


def read_catalogue(
    path: Path, template: Path
) -> tuple[str, str, dict[str, Sequence[str]], Callable[[int], int]]:
    """Its language and direction, each message's forms, and the rule that picks a form."""
    catalogue = _parsed(path)
    language = _language(catalogue, path)
    form_for = _plural_rule(catalogue, path)
    wanted = {_each(entry.id)[0]: entry for entry in _parsed(template).entries}
    is_english = language.partition("-")[0] == "en"  # It may reword only a few messages.
    found: dict[str, Message] = {}
    problems = []
    for entry in catalogue.entries:
        english = _each(entry.id)[0]
        if english not in wanted or (is_english and not any(_each(entry.string))):
            continue
        if (first := found.setdefault(english, entry)) is not entry:
            problem: str | None = f"is also on line {first.lineno}. Remove one."
        else:
            problem = next(_problems(entry, wanted[english]), None)
        if problem:
            problems.append(f"{path}, line {entry.lineno}: {_start(english)} {problem}")
    problems += [
        f"{path} lacks {_start(english)}. Copy it from {template}, line {entry.lineno}, and "
        "translate it."
        for english, entry in wanted.items()
        if english not in found and not is_english
    ]
    if problems:
        more = len(problems) - _MOST_PROBLEMS
        rest = [f"And {more:,} more."] * (more > 0)
        raise InputError("\n".join([*problems[:_MOST_PROBLEMS], *rest]))
    forms = {english: _each(entry.string) for english, entry in found.items()}
    if not is_english and (same := [str(found[k].lineno) for k in forms if k in forms[k]]):
        say(f"Warning: {path} repeats the English as its translation, on line {a_few(same)}.")
    return language, _direction(catalogue, forms), forms, form_for


def _parsed(path: Path) -> _Entries:
    lines = [
        re.sub(r"^(msg\w+(?:\[\d\])?)\s*(?=\")", r"\1 ", line.strip())
        for line in re.split(r"\r\n?|\n", read_text(path, limit=_LARGEST))
    ]
    # Babel takes a text's first and last character for its quotes, whatever they are.
    for number, line in enumerate(lines, start=1):
        if not _LINE.fullmatch(line):
            raise InputError(
                f'{path}, line {number}: a line of a .po file reads msgid "...", msgstr "..." or '
                '"...", in straight quotes. Write a straight quote within the text as \\".'
            )
    catalogue = _Entries()
    parser = PoFileParser(catalogue, ignore_obsolete=True, abort_invalid=True)
    try:
        parser.parse(lines)
    except PoFileError as error:
        cause = str(error).rpartition(" on ")[0]
        raise InputError(
            f"{path}, line {error.lineno + 1}: {cause[:120]}. Lay the entry out as in the template."
        ) from None
    except (ValueError, IndexError, TypeError) as error:
        raise InputError(
            f"{path}, line {parser.offset + 1}: this entry cannot be read ({error}). Lay it out "
            "as in the template."
        ) from None
    return catalogue


def _language(catalogue: _Entries, path: Path) -> str:
    code = (catalogue.locale_identifier or "").partition("@")[0].replace("_", "-")
    if not re.fullmatch(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*", code):
        raise InputError(
            f"{path}, line {catalogue.header_line}: the first entry needs the language's code, as "
            'in "Language: fr\\n" or "Language: pt-BR\\n".'
        )
    base, dash, rest = code.partition("-")
    return f"{base.lower()}{dash}{rest}"


def _plural_rule(catalogue: _Entries, path: Path) -> Callable[[int], int]:
    try:
        form_for = gettext.c2py(catalogue.plural_expr)
        if all(0 <= form_for(n) < catalogue.num_plurals for n in range(_MOST_COUNTED + 1)):
            return form_for
    except (ValueError, ArithmeticError):
        pass
    raise InputError(
        f"{path}, line {catalogue.header_line}: Plural-Forms does not choose one of its forms for "
        "every number. Correct it, or remove it to get the language's usual rule."
    )


def _problems(entry: Message, original: Message) -> Iterator[str]:
    forms = _each(entry.string)
    if entry.pluralizable != original.pluralizable:
        yield "differs from the template's entry in its plural. Copy that entry again."
    if not all(form.strip() for form in forms):
        slots = f"[0] to msgstr[{len(forms) - 1}]" * (len(forms) > 1)
        yield f"has no translation. Fill in msgstr{slots}."
    if entry.fuzzy:
        yield 'is marked as fuzzy. Check the translation, and remove "fuzzy" from the line above.'
    sources = [_placeholders(each) for each in _each(original.id)]
    known = set.union(*sources)
    needed = set.intersection(*sources)
    if original.pluralizable:  # A form may say "one" in words.
        known, needed = known | {_COUNT}, needed - {_COUNT}
    for form in forms:
        for name in sorted(_placeholders(form) - known):
            yield f"cannot fill in %({name})s. Keep the English message's placeholders as they are."
        if "%" in _PLACEHOLDER.sub("", form):
            yield "has a stray %. Write a placeholder as %(name)s, and a per cent sign as %%."
        for name in sorted(needed - _placeholders(form)):
            yield f"needs %({name})s in its translation too."


def _direction(catalogue: Catalog, forms: dict[str, Sequence[str]]) -> str:
    """By its letters, as a language may have two scripts, or be unknown to Babel."""
    text = _PLACEHOLDER.sub("", "".join(form for each in forms.values() for form in each))
    kinds = [unicodedata.bidirectional(letter) for letter in text]
    is_rtl = kinds.count("R") + kinds.count("AL") > kinds.count("L")
    return "rtl" if is_rtl else catalogue.locale.text_direction if catalogue.locale else "ltr"


def _placeholders(text: str) -> set[str]:
    return set(_PLACEHOLDER.findall(text)) - {""}


def _each(texts: str | Sequence[str] | None) -> Sequence[str]:
    return [texts] if isinstance(texts, str) else list(texts or [""])


def _start(text: str) -> str:
    return f'"{text}"' if len(text) <= 50 else f'"{text[:47]}..."'
