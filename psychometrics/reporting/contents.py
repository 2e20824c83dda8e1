"""The report from top to bottom: which parts it has, and in which order."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from psychometrics.analysis.analysis import AbsentError, Analysis
from psychometrics.analysis.steps import on_shifts, on_steps_only, on_traits
from psychometrics.answers.tasks import Tasks
from psychometrics.reporting import appraisal, crossed, methods, refusal, traits, trajectories
from psychometrics.reporting.cautions import if_incomplete
from psychometrics.reporting.caveats import with_caveats
from psychometrics.reporting.document import Block, Section
from psychometrics.reporting.findings import Findings
from psychometrics.reporting.opening import in_brief
from psychometrics.reporting.sections import Sections

_TRUST = "Can the scores be trusted?"


class Part(NamedTuple):
    table: str
    """The part is shown if the analysis has this table, or a reason for its absence."""
    findings: Callable[[Analysis], Findings]
    applies: Callable[[Analysis], bool] = lambda _: True

    def only(self, applies: Callable[[Analysis], bool]) -> "Part":
        return self._replace(applies=applies)


def section(
    table: str, id: str, title: str, blocks: Callable[[Sections], Iterable[Block]], label: str = ""
) -> Part:
    """A part that is one section on questionnaires. If it lacks a table, it says why."""

    def findings(analysis: Analysis) -> Findings:
        scales = analysis.responses.scales
        try:
            shown = [with_caveats(block, scales) for block in blocks(Sections(analysis))]
        except AbsentError as reason:
            return Findings(sections=[Section(id, title, absent=str(reason))])
        return Findings(sections=[Section(id, title, shown, label=label)] if shown else [])

    return Part(table, findings)


PARTS = (
    Part("trajectories", trajectories.findings),
    Part("crossed", crossed.findings),
    Part("counts", in_brief).only(on_shifts),
    Part("norms", traits.in_brief).only(on_traits),
    section("norms", "norms", "The scores", Sections.norms, "Scores").only(on_traits),
    section("contrasts", "contrasts", "The experiment", Sections.contrasts, "Experiment"),
    section("leaderboard", "leaderboard", "Who is closest?", Sections.leaderboard, "Closest"),
    section("pairwise", "differences", "Where do they differ?", Sections.pairs, "Differences"),
    section("checks", "scales", _TRUST, Sections.scales, "Trust").only(on_shifts),
    section("checks", "scales", _TRUST, traits.scales, "Trust").only(on_traits),
    section("checks", "scales", _TRUST, trajectories.scales, "Trust").only(on_steps_only),
    section("worth", "stand-in", "Can a model stand in for people?", Sections.standin, "Stand-in"),
    section("counts", "replies", "What was said?", Sections.replies, "Replies"),
    section("contrasts", "indirect", "Each emotion on its own scale", Sections.indirect),
    section("effects", "shifts", "Shifts by emotion and factor", Sections.shifts),
    section("pairs", "situations", "Situation by situation", Sections.situations),
    section("profiles", "profiles", "Is it the right emotion?", Sections.profiles),
    section("distributions", "scores", "Default and Evoked scores", Sections.scores).only(
        on_shifts
    ),
    section("norms", "norms", "Default scores beside the norms", Sections.norms).only(on_shifts),
    section("shares", "variance", "Where shifts vary", Sections.variance),
    section("tests", "tests", "The paper's tests", Sections.tests),
    section("counts", "diagnostics", "Counts and diagnostics", Sections.diagnostics).only(
        on_shifts
    ),
    section("counts", "diagnostics", "Counts", traits.counts).only(on_traits),
    section("counts", "diagnostics", "Counts", traits.counts).only(on_steps_only),
    section("counts", "methods", "Priors and references", Sections.methods).only(on_shifts),
    section("counts", "methods", "References", traits.references).only(on_traits),
    Part("refusals", refusal.findings),
    Part("appraisal_scores", appraisal.findings),
)


def findings_of(analysis: Analysis, made: str) -> Iterator[Findings]:
    """Those of each part that it has, and then its provenance."""
    answers, prefix, title = analysis.answers, "", "Provenance"
    if isinstance(answers, Tasks):
        task = answers.about["task"]
        prefix, title = f"{task}-", f"Provenance of the {task} runs"
        yield Findings(cautions=[each for run in answers.provenance for each in if_incomplete(run)])
    for part in PARTS:
        if part.table in analysis.tables | analysis.absent and part.applies(analysis):
            yield part.findings(analysis)
    blocks = methods.provenance(answers, analysis.options, made, prefix)
    yield Findings(sections=[Section(f"{prefix}provenance", title, blocks)])
