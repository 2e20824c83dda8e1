"""The code and the address with which someone reports back to where they were recruited."""

import re
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import quote

from collection.people.survey.store import FAILED, Person
from collection.people.survey.study import Study


class Completion(NamedTuple):
    code: str | None = None
    url: str | None = None


def earned_by(person: Person, study: Study) -> Completion:
    if person.ending == FAILED and study.options.failed_check_code:
        return _with_code(study.options.failed_check_code, study)
    if person.ending:
        return Completion(study.options.completion_code, study.completion_url)
    return Completion()


def for_declining(study: Study) -> Completion:
    code = study.options.no_consent_code
    return _with_code(code, study) if code else Completion()


def _with_code(code: str, study: Study) -> Completion:
    """Prolific's codes share one address, and differ in its `cc`."""
    own = study.options.completion_url or ""
    url, found = re.subn(r"(?<=[?&]cc=)[^&#]*", quote(code, safe=""), own)
    options = replace(study.options, completion_code=code, completion_url=url if found else None)
    return Completion(code, replace(study, options=options).completion_url)
