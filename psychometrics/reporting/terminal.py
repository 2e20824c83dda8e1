"""What a command prints once it has written a report."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from psychometrics.answers.scores import LABEL_COLUMNS, OWN_EMOTION
from psychometrics.base.errors import InputError, NotConvergedError, did_you_mean
from psychometrics.base.progress import say
from psychometrics.printing import layout
from psychometrics.printing.comparison import format_leaderboard
from psychometrics.printing.contrasts import format_contrasts
from psychometrics.printing.effects import format_convergence, format_differences, format_effects
from psychometrics.printing.norms import format_norms
from psychometrics.printing.overall import beside_people, format_overall
from psychometrics.printing.regression import format_crossed
from psychometrics.printing.trajectories import format_trajectories

if TYPE_CHECKING:
    from psychometrics.reporting.writing import Report

_LINES = 22
"""With a run's counts and paths, the last 30 lines then hold it all."""
_FOR_A_PAPER = "paper"
_MORE = "show=factor prints every table and caution, and show=paper the text for a paper."


def check_show(show: str | None) -> str | None:
    if show not in (None, *layout.LEVELS, _FOR_A_PAPER):
        known = [*layout.LEVELS, _FOR_A_PAPER]
        guess = did_you_mean(str(show), known)
        raise InputError(f"show must be one of {', '.join(known)}; not {show!r}.{guess}")
    return show


def announce(report: "Report", *, probability: float, show: str | None = None) -> None:
    """In brief, unless `show` asks for more. Raises if a fit failed."""
    if show == _FOR_A_PAPER:  # Unwrapped, so that they paste as paragraphs.
        print(layout.blocks(*map(layout.printable, (report.results, report.methods))))
    elif show:
        answer = layout.paragraph(" ".join(report.answer))
        print(layout.blocks(*_tables(report, probability, show), answer, _points(report.cautions)))
    elif "trajectories" in report.tables:
        print(_steps_in_brief(report, probability))
    elif "crossed" in report.tables:
        print(_crossed_in_brief(report, probability))
    elif "norms" in report.tables and "tests" not in report.tables:
        print(_traits_in_brief(report, probability))
    else:
        print(_in_brief(report, probability))
    say(f"Report: {report.path}")
    if not report.converged:
        raise NotConvergedError


def _points(cautions: Sequence[str]) -> str:
    return "\n".join(layout.paragraph(f"- {each}", "  ") for each in cautions)


def _first_caution(report: "Report") -> str:
    return layout.paragraph("".join(f"Caution: {each}" for each in report.main_cautions[:1]), "  ")


def _crossed_in_brief(report: "Report", probability: float) -> str:
    caution = _first_caution(report)
    most = _LINES - 8 - caution.count("\n")
    table = format_crossed(report.tables["crossed"], probability=probability, most=most)
    return layout.blocks(table, f"{caution}\n{_MORE}".strip())


def _steps_in_brief(report: "Report", probability: float) -> str:
    words = layout.paragraph(" ".join(report.summary[:2]))
    caution = _first_caution(report)
    most = max(_LINES - 9 - f"{words}{caution}".count("\n"), 6)
    table = format_trajectories(report.tables["trajectories"], probability=probability, most=most)
    return layout.blocks(table, words, f"{caution}\n{_MORE}".strip())


def _traits_in_brief(report: "Report", probability: float) -> str:
    cautions = _points(report.main_cautions[:2])
    most = max(_LINES - 8 - cautions.count("\n"), 5)
    table = format_norms(report.tables["norms"], probability=probability, most=most)
    return layout.blocks(table, f"{cautions}\n{_MORE}")


def _in_brief(report: "Report", probability: float) -> str:
    """As many rows as fit, and then as many of the first screen's sentences."""
    rows, contrasts = beside_people(report.tables), report.tables.get("contrasts")
    if len(rows):
        is_beside = rows["respondent"].isin(rows["reference"])
        rows = rows[rows["is_own"] & ~is_beside]
        rows = rows.sort_values("scale", key=lambda s: s != "panas", kind="stable")
    is_experiment = contrasts is not None and (contrasts["contrast"] != OWN_EMOTION).any()
    sentences = list(report.summary[bool(len(rows)) and not is_experiment :])
    caution = _first_caution(report)

    def brief(n_rows: int, n_sentences: int) -> str:
        table = format_overall(rows[:n_rows], probability=probability) if n_rows else ""
        more = f"\n... and {len(rows) - n_rows} more" * (0 < n_rows < len(rows))
        words = layout.paragraph(" ".join(sentences[:n_sentences]))
        return layout.blocks(table + more, words, f"{caution}\n{_MORE}".strip())

    least = int(is_experiment or rows.empty)
    tries = [(len(rows), n) for n in range(len(sentences), least, -1)]
    tries += [(n, least) for n in range(min(len(rows), _LINES), -1, -1)]
    texts = (brief(*each) for each in tries)
    return next((text for text in texts if text.count("\n") < _LINES), brief(0, 0))


def _tables(report: "Report", probability: float, show: str) -> Iterator[str]:
    if "crossed" in (tables := report.tables):
        yield format_crossed(tables["crossed"], probability=probability)
    if "trajectories" in tables:
        yield format_trajectories(tables["trajectories"], probability=probability)
    if "norms" in tables:
        yield format_norms(tables["norms"], probability=probability)
    if "effects" not in tables:
        return
    effects, differences = tables["effects"], tables["differences"]
    yield format_convergence(tables["diagnostics"])
    if len(differences.groupby(LABEL_COLUMNS)) < len(effects.groupby(LABEL_COLUMNS)):
        yield format_effects(effects, probability=probability, show=show)
    yield format_differences(differences, probability=probability, show=show)
    if "leaderboard" in tables:
        yield format_leaderboard(tables["leaderboard"], tables["gaps"], probability=probability)
    if "contrasts" in tables:
        yield format_contrasts(tables["contrasts"], probability=probability)
