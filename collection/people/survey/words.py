"""Every word of ours that a participant sees, in the survey's language."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from gettext import NullTranslations
from pathlib import Path

from markupsafe import escape

from psychometrics.base.errors import InputError, missing_extra
from psychometrics.base.progress import say
from psychometrics.scales import Scale
from psychometrics.scales.translations import language_of

CATALOGUES = Path(__file__).parent / "catalogues"
TEMPLATE = CATALOGUES / "template.pot"
_TRADITIONAL_CHINESE = re.compile(r"(?i)zh[-_ ](hant|tw|hk|mo)\b")
_YOUR_OWN = f"translate a copy of {TEMPLATE}, and give it as survey.language=FILE.po"


@dataclass(frozen=True)
class Words:
    language: str = "en"
    direction: str = "ltr"
    """These two are a page's `lang` and `dir`."""
    forms: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By the English message, its translation or its plural forms."""
    form_for: Callable[[int], int] = lambda count: int(count != 1)

    @property
    def base_language(self) -> str:
        return self.language.partition("-")[0]

    @property
    def translations(self) -> NullTranslations:
        """For templates."""
        return _AsHtml(self)

    def gettext(self, message: str, **values: object) -> str:
        """As plain text."""
        return self.forms.get(message, [message])[0] % values


class _AsHtml(NullTranslations):
    """Jinja takes a translation for markup, but a catalogue's text is to stay text."""

    def __init__(self, words: Words) -> None:
        super().__init__()
        self._words = words

    def gettext(self, message: str) -> str:
        forms = self._words.forms.get(message)
        return str(escape(forms[0])) if forms else message

    def ngettext(self, msgid1: str, msgid2: str, n: int) -> str:
        if forms := self._words.forms.get(msgid1):
            return str(escape(forms[self._words.form_for(n)]))
        return super().ngettext(msgid1, msgid2, n)


def N_(message: str) -> str:
    """Marks a message for the catalogues, where it is translated only later."""
    return message


def shipped_languages() -> list[str]:
    """English is the messages themselves."""
    return ["en", *sorted(path.stem for path in CATALOGUES.glob("*.po"))]


def words_for(given: str | None, scale: Scale) -> Words:
    """`given` is a language's code or a .po file, and by default the scale's language."""
    code = re.split(r"[-_ ]", given.lower())[0] if given else language_of(scale)
    is_shipped = code in shipped_languages()
    is_shipped &= not _TRADITIONAL_CHINESE.match(given or scale.language)
    if given and (Path(given).suffix or Path(given).expanduser().is_file()):
        path = Path(given).expanduser()
        if not path.is_file():
            raise InputError(f"survey.language={given} is no file. To make one, {_YOUR_OWN}.")
        return _read(path)
    if is_shipped:
        return Words() if code == "en" else _read(CATALOGUES / f"{code}.po")
    lacking = f"The survey's pages come in {', '.join(shipped_languages())}, and not in"
    if given:
        raise InputError(f"{lacking} {given}. For that, {_YOUR_OWN}.")
    say(f"Warning: {lacking} {scale.language}, so they will be in English. Or {_YOUR_OWN}.")
    return Words()


def _read(path: Path) -> Words:
    try:
        from collection.people.survey.po_files import read_catalogue
    except ModuleNotFoundError:
        raise missing_extra("A survey in another language", "survey") from None
    return Words(*read_catalogue(path, TEMPLATE))
