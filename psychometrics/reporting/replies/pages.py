"""What was said: for each run, a page of the prompts and replies behind its questionnaires."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from psychometrics.answers.responses import Responses
from psychometrics.answers.run_folders import provenance_beside
from psychometrics.readers.replies.joining import exchanges_behind
from psychometrics.readers.replies.store import UnusableStoreError
from psychometrics.reporting.document import file_name
from psychometrics.reporting.replies.entries import Entries, Entry
from psychometrics.reporting.replies.rendering import entry_html, page_html
from psychometrics.reporting.words import listed

MOST_QUESTIONNAIRES, MOST_BYTES = 2_500, 8_000_000
"""For one page."""
_OUTCOMES = ("unreadable", "refused", "failed", "ok")


@dataclass(frozen=True)
class RepliesPage:
    file: str
    """Its path in the report's folder."""
    respondents: Sequence[str]
    scales: Sequence[str]
    """Their ids. One respondent may have a run for each of several scales."""
    counts: Mapping[str, int]
    """The run's questionnaires, by each of the four outcomes."""
    content: str | None = field(default=None, repr=False)
    absent: str = ""
    """Why there is no content."""
    shown: int = 0
    """How many questionnaires are on the page."""
    steps: Sequence[tuple[str, ...]] = ()
    """The respondent, dialogue and step of each that is in a conversation."""


def pages_of(responses: Responses, prorate: float = 0.0) -> list[RepliesPage]:
    """One for each run among the answers. `prorate` is as in `Scale.score`."""
    runs = dict(_runs_in(responses))
    files = _files_of(list(runs.values()))
    return [_page(*run, file, prorate) for run, file in zip(runs.items(), files, strict=True)]


def _runs_in(responses: Responses) -> Iterator[tuple[Path, Responses]]:
    positions: dict[Path, list[int]] = defaultdict(list)
    for pair, own in responses.table.groupby(["respondent", "scale"], sort=False).indices.items():
        if pair in responses.runs:
            positions[responses.runs[pair]] += own.tolist()
    for folder in sorted(positions, key=lambda folder: min(positions[folder])):
        run = responses.take(pd.Index(sorted(positions[folder])))
        yield folder, replace(run, table=run.table.replace({"outcome": {"": "ok"}}))


def _files_of(runs: Sequence[Responses]) -> list[str]:
    if len(runs) == 1:
        return ["replies.html"]
    uses = Counter(run.respondents[0] for run in runs)
    names = (
        file_name(run.respondents[0], *(run.scales if uses[run.respondents[0]] > 1 else ()))
        for run in runs
    )
    return [f"replies/{name}.html" for name in names]


def _page(folder: Path, run: Responses, file: str, prorate: float) -> RepliesPage:
    counts = {name: int((run.table["outcome"] == name).sum()) for name in _OUTCOMES}
    page = RepliesPage(file, run.respondents, list(run.scales), counts)
    # A respondent who was renamed in the table has no provenance under the new name.
    record = run.provenance[0] if run.provenance else provenance_beside(folder / "responses.csv")
    chosen = _by_priority(run.table)[:MOST_QUESTIONNAIRES]
    maker = Entries(run, chosen, prorate)
    try:
        behind = exchanges_behind(maker.rows, folder, record)
    except UnusableStoreError as error:
        return replace(page, absent=f"The replies are not shown. {error}")
    if not any(behind):
        reason = "No row of the run's table agrees with its store. Restore both from one copy."
        return replace(page, absent=f"The replies are not shown. {reason}")
    entries = sorted(_that_fit(maker.with_exchanges(behind)), key=lambda each: each[0].position)
    sections = {
        name: [each for each in entries if each[0].filters["outcome"] == name] for name in _OUTCOMES
    }
    shown = {name: sum(len(each.sittings) for each, _ in own) for name, own in sections.items()}
    content = page_html(
        who=listed(run.respondents, 3),
        report="../" * file.count("/") + "report.html",
        counts=counts,
        shown=shown,
        sections={name: [html for _, html in own] for name, own in sections.items() if own},
        emotions=list(filter(None, run.table["emotion"].unique())),
        unmatched=sum(len(each.sittings) for each, _ in entries if not each.exchanges),
        model=record.get("settings", {}).get("model", {}),
        limits=(MOST_QUESTIONNAIRES, MOST_BYTES // 10**6),
    )
    places = [each.filters for each, _ in entries if "step" in each.filters and each.exchanges]
    steps = [(each["respondent"], each["dialogue"], each["step"]) for each in places]
    return replace(page, content=content, shown=sum(shown.values()), steps=steps)


def _by_priority(table: pd.DataFrame) -> pd.Index:
    """Lost ones first. Situations take turns, so that a page of a huge run has some of each."""
    kinds = table.groupby(["outcome", "respondent", "scale", "arm", "situation"], sort=False)
    keys = pd.DataFrame({"is_read": table["outcome"] == "ok", "turn": kinds.cumcount()})
    return keys.sort_values(list(keys), kind="stable").index


def _that_fit(entries: Sequence[Entry]) -> Iterator[tuple[Entry, str]]:
    room = MOST_BYTES
    first = min(entries, key=lambda each: (_OUTCOMES.index(each.filters["outcome"]), each.position))
    for entry in entries:
        html = entry_html(entry, is_open=entry is first and entry.filters["outcome"] != "ok")
        yield entry, html
        if (room := room - len(html.encode())) <= 0:
            return
