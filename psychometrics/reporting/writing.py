"""`psychometrics.report`: analyse, and write the page with its tables and figures."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from psychometrics.analysis.analysis import Options
from psychometrics.analysis.steps import analyse, on_traits
from psychometrics.answers.responses import Responses, require_responses
from psychometrics.answers.tasks import Tasks
from psychometrics.base.errors import InputError, did_you_mean
from psychometrics.base.files import writable_folder, write_table
from psychometrics.models.sampler.settings import Priors, Sampling, check_margin, check_settings
from psychometrics.reporting import exports, words
from psychometrics.reporting.contents import findings_of
from psychometrics.reporting.document import Chooser, Figure, FirstScreen, Linked, Table, flattened
from psychometrics.reporting.findings import Findings, together
from psychometrics.reporting.folder import EXPORTS, Folder
from psychometrics.reporting.latex import latex
from psychometrics.reporting.page.rendering import page


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """What `report` wrote. Printing it gives the answer."""

    path: Path
    """report.html."""
    answer: Sequence[str]
    cautions: Sequence[str]
    tables: Mapping[str, pd.DataFrame]
    """Each CSV file beside the page, by its name without the suffix."""
    absent: Mapping[str, str]
    """Why a table could not be computed, by its name."""
    converged: bool
    reused: bool
    """Whether the fits were those of an earlier report in the same folder."""
    summary: Sequence[str] = ()
    main_cautions: Sequence[str] = ()
    """These two are the first screen's: at most three of each."""
    results: str = ""
    methods: str = ""
    """These two are for a paper, and are also in paper.txt."""

    def __repr__(self) -> str:
        return "\n".join([*self.answer, *self.cautions])


def report(
    responses: Responses | Tasks,
    out: str | Path = "outputs/analysis",
    *,
    tasks: Sequence[Tasks] = (),
    reference: str | None = None,
    released: bool | None = None,
    margin: float | None = None,
    alpha: float = 0.01,
    priors: Priors | None = None,
    sampling: Sampling | None = None,
    prorate: float = 0.0,
    bertscore: str | bool | None = None,
    also: str | Sequence[str] = (),
) -> Report:
    """Run the tests, the score model, the comparison and the checks, and write report.html.

    Tables and figures for a paper go to tables/, tables.xlsx and figures/. The arguments are
    those of `ttest`, `fit` and `compare`, but `released` is true by default if no input has
    people and no `reference` is given. Fits are reused while the answers and the arguments stay
    the same. An experiment on tasks is given in place of `responses`, or among `tasks`.
    `bertscore` is as for `score_appraisals`. `also` names more to write: figures as `png` or
    `pdf`, and the posterior `draws`.
    """
    if isinstance(responses, Tasks):
        tasks, questionnaires = [responses, *tasks], None
    else:
        require_responses(questionnaires := responses)
    check_settings(priors, sampling)
    exports = exports_named(also)
    path = writable_folder(out, *{"draws"} & exports, "tables", "figures", ".cache/report")
    check_margin(margin)
    if released is None:
        no_people = questionnaires is None or (questionnaires.table["person"] == "").all()
        released = reference is None and bool(no_people)
    # A command's settings are a Sampling with more fields, which must not reach the cache's key.
    own = {each.name: getattr(sampling or Sampling(), each.name) for each in fields(Sampling)}
    options = Options(
        reference, released, margin, alpha, prorate, priors or Priors(), Sampling(**own), bertscore
    )
    folder = Folder(path, questionnaires, options, exports)
    made = datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
    first = [] if questionnaires is None else [folder.analysis(questionnaires)]
    analyses = [*first, *(analyse(each, options) for each in tasks)]
    answers = [each.answers for each in analyses]
    of_reading = _of_reading([note for each in answers for note in each.notes])
    found = together([of_reading, *(part for each in analyses for part in findings_of(each, made))])
    tables = {name: table for each in analyses for name, table in each.tables.items()}
    for name, table in tables.items():
        write_table(table, folder.claim(f"{name}.csv"))
    svgs = _write_pieces(folder, found)

    names = dict.fromkeys(name for each in answers for name in each.respondents)
    counts = [
        f"{len(each):,} {'answers' if isinstance(each, Tasks) else 'questionnaires'}"
        for each in answers
    ]
    subtitle = f"{words.listed(counts)}, analysed by Evoked on {made}."
    whom = f"{len(names)} respondents" if len(names) > 3 else words.listed(list(names), 3)
    title = f"{'Trait scores' if all(map(on_traits, analyses)) else 'Reported emotions'} of {whom}"
    folder.write("report.html", page(title, subtitle, found.sections, svgs, folder.files))
    folder.tidy()
    return Report(
        path=path / "report.html",
        answer=found.answer,
        cautions=found.cautions,
        tables=tables,
        absent=first[0].absent if first else {},
        converged=found.converged,
        reused=folder.reused,
        summary=found.first.sentences if found.first else (),
        main_cautions=found.first.cautions if found.first else (),
        results=" ".join(found.results),
        methods=found.methods,
    )


def exports_named(also: str | Sequence[str] | None) -> set[str]:
    names = set(re.findall(r"[^\s,]+", also) if isinstance(also, str) else also or ())
    for name in names - EXPORTS.keys():
        known = words.listed(list(EXPORTS))
        raise InputError(f"also takes {known}; not {name!r}.{did_you_mean(str(name), EXPORTS)}")
    return names


def _of_reading(notes: Sequence[str]) -> Findings:
    """The first screen has room for one note, and a file without answers changes no claim."""
    grave = [note for note in notes if not note.startswith("Skipped ")]
    more = f" The cautions hold {len(notes) - 1} more on the inputs." * (len(notes) > 1)
    return Findings(cautions=notes, first=FirstScreen(None, "", (), [n + more for n in grave[:1]]))


def _write_pieces(folder: Folder, found: Findings) -> dict[str, bytes]:
    """The files that the page links to. Gives each figure's SVG by its name."""
    pieces = [piece for section in found.sections for piece in flattened(section.blocks)]
    _export_tables(folder, [each for each in pieces if isinstance(each, Table)])
    for each in pieces:
        if isinstance(each, Linked):
            folder.write(each.file, each.content)
    folder.write(
        "paper.txt", f"Results\n\n{' '.join(found.results)}\n\nMethods\n\n{found.methods}\n"
    )
    figures = {each.name: each for each in pieces if isinstance(each, Figure)}
    frames = [frame for each in pieces if isinstance(each, Chooser) for frame in each.frames]
    return folder.figures(list(figures.values()), frames)


def _export_tables(folder: Folder, tables: Sequence[Table]) -> None:
    for table in tables:
        write_table(table.data, folder.claim(f"tables/{table.name}.csv"))
        folder.write(f"tables/{table.name}.md", exports.markdown(table))
        folder.write(f"tables/{table.name}.tex", latex(table))
    folder.write("tables.xlsx", exports.workbook(tables))
