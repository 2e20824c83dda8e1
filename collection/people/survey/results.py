"""A survey's store as responses.csv, with who was left out and, apart, who is to be paid."""

import shutil
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from collection.base.settings import SurveySettings
from collection.people import exclusions
from collection.people.exclusions import Sample
from collection.people.survey.paying import write_lists
from collection.people.survey.store import BEGUN, FAILED, WITHDRAWN, Person
from collection.people.survey.study import Study
from psychometrics.answers.responses import Responses
from psychometrics.base.errors import EvokedError

_FILES = ("responses.csv", "recruitment.csv", "approve.txt", "exclusions.csv", "study.json")
_DRAFTS = ".writing"
# study.json is shared, so it gets no path, address or code with which to claim payment.
_SHARED_OPTIONS = (
    *("title", "instruction", "attention_check", "allow_skipping", "quota", "release_minutes"),
    *("require_id", "lab"),
)


def write_results(
    study: Study, people: list[Person], settings: SurveySettings, out: Path
) -> Sample:
    """Renews every file that it can, and then raises an EvokedError for any that it could not."""
    drafts, failures = out / _DRAFTS, []
    shutil.rmtree(drafts, ignore_errors=True)  # A killed server may have left some.
    try:
        drafts.mkdir(mode=0o700)
        sample = _write(study, people, settings, drafts)
        for name in _FILES:
            try:
                _renew(out / name, drafts / name)
            except OSError as error:  # As when a spreadsheet program holds the file.
                failures.append(f"{out / name} ({error.strerror})")
    except OSError as error:
        failures.append(f"the files in {out} ({error.strerror})")
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
    if failures:
        raise EvokedError(
            f"Could not update {', '.join(failures)}, where someone who withdrew may remain. Close "
            "any program that has it open, and check the disk's space and permissions. A running "
            "survey tries again; otherwise repeat the command with serve=false."
        )
    return sample


def _renew(path: Path, draft: Path) -> None:
    if draft.exists():
        draft.replace(path)
    else:
        path.unlink(missing_ok=True)  # The last person may have withdrawn.


def _write(study: Study, people: list[Person], settings: SurveySettings, out: Path) -> Sample:
    sample = Sample()
    for person in people:
        if reason := _reason_to_leave_out(person, settings):
            sample.leave_out(f"p{person.number}", reason)
        else:
            pages = (page for page in ("default", "evoked") if page in person.pages)
            sample.rows += [_row(study, person, page) for page in pages]
    responses = None
    if sample.rows:
        record = {"respondent": settings.respondent, "scale": study.scale.id, "seed": study.seed}
        record["pages"] = sum(len(person.pages) for person in people)
        options = {name: getattr(study.options, name) for name in _SHARED_OPTIONS}
        if study.options.quotas:
            options["quota"] = dict(study.quotas)
        responses = Responses.from_table(
            pd.DataFrame(sample.rows).assign(respondent=settings.respondent),
            scale=study.scale,
            situations=study.situations.values(),
            provenance=[record | {"survey": options, "exclude": asdict(settings.exclude)}],
        )
    sample.write(responses, out)
    write_lists(people, out)
    return sample


def _reason_to_leave_out(person: Person, settings: SurveySettings) -> str | None:
    rules, seconds = settings.exclude, sum(seconds for _, seconds in person.pages.values())
    reasons = {
        exclusions.WITHDREW: person.state == WITHDRAWN,
        exclusions.UNFINISHED: person.state == BEGUN
        and (rules.unfinished or "default" not in person.pages),
        exclusions.FAILED_CHECK: person.state == FAILED and rules.failed_checks,
        exclusions.TOO_FAST: seconds < (rules.faster_than or 0),
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def _row(study: Study, person: Person, page: str) -> dict[str, object]:
    answers, seconds = person.pages[page]
    items = {name: answer for name, answer in answers.items() if name in study.scale.columns}
    row: dict[str, object] = {"person": f"p{person.number}", "condition": page}
    if page == "evoked":
        situation = study.situations[person.situation or ""]
        row |= {"emotion": situation.emotion, "factor": situation.factor, "situation": situation.id}
        row["seconds_imagining"] = person.pages["situation"][1]
    shown = " ".join(name.removeprefix("i") for name in items)
    about = person.pages["about"][0] if "about" in person.pages else {}
    return row | {"shown": shown, **items, "seconds": seconds, **study.about_columns(about)}
