"""Every word of ours that a participant sees, in the survey's language."""

from dataclasses import dataclass, field
from gettext import NullTranslations


@dataclass(frozen=True)
class Words:
    language: str = "en"
    direction: str = "ltr"
    """These two are a page's `lang` and `dir`."""
    translations: NullTranslations = field(default_factory=NullTranslations)
