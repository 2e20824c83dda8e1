"""What a report on trait questionnaires says in words. They have scores, and no shifts."""

from collections.abc import Iterator

from psychometrics.analysis import beside_norms
from psychometrics.analysis.analysis import Analysis
from psychometrics.analysis.derived import FATES
from psychometrics.answers.losses import located_losses
from psychometrics.answers.scores import who
from psychometrics.base.verdicts import HOLDS
from psychometrics.reporting import methods
from psychometrics.reporting.cautions import VERDICT_VERBS, of_the_runs
from psychometrics.reporting.caveats import figure_with_caveats
from psychometrics.reporting.document import Block, FirstScreen, Folded, Points
from psychometrics.reporting.findings import Findings
from psychometrics.reporting.norms import Norms
from psychometrics.reporting.sections import Sections
from psychometrics.reporting.words import Names, listed, name_of
from psychometrics.scales.scale import caveats

_OF_SCORES = (
    *(beside_norms.REPEATS, beside_norms.ONE_ORDER, beside_norms.CONSTANT),
    *(beside_norms.TOO_FEW, beside_norms.DRAWN),
)
_TERMS = (
    "A score measures a trait only if its items agree with each other (reliability) and fall into "
    "the intended subscales (structure)."
)
_NORMS = "A norm describes one sample of people, who were asked in another setting."
_SELF_REPORT = "These are answers to a questionnaire. They show what was answered, not behaviour."


def in_brief(analysis: Analysis) -> Findings:
    names = Names(analysis.responses)
    norms = Norms(analysis, names)
    sentences, cautions = list(norms.sentences()), list(dict.fromkeys(_cautions(analysis, names)))
    figure = figure_with_caveats(norms.figures()[0], analysis.responses.scales)
    key = "Dotted lines are the lowest and highest possible scores."
    if norms.has_norms:
        key += f" d is the gap from a norm's mean in the norm's SDs, with its {norms.interval}."
    return Findings(
        answer=sentences,
        cautions=cautions,
        converged=analysis.converged,
        first=FirstScreen(figure, key, sentences, cautions),
        methods=" ".join(_methods(analysis, norms)),
        results=[*sentences, *[beside_norms.RERUNS] * _has_models(analysis)],
    )


def scales(sections: Sections, terms: str = _TERMS) -> Iterator[Block]:
    notes = filter(None, sections.analysis["check_summary"].get("note", ()))
    yield " ".join([terms, max(notes, key=len, default="")]).strip()
    yield Points(list(_verdicts(sections.analysis, sections.names, holding=True)))
    yield Folded("Every check, with its reason", [sections.tables.verdicts()])
    yield from sections.items_in_detail()


def counts(sections: Sections) -> Iterator[Block]:
    yield sections.tables.counts()


def references(sections: Sections) -> Iterator[Block]:
    scales = sections.analysis.responses.scales.values()
    if cited := list(dict.fromkeys(scale.citation for scale in scales if scale.citation)):
        yield Points(cited)


def _has_models(analysis: Analysis) -> bool:
    return not analysis.responses.are_people


def _cautions(analysis: Analysis, names: Names) -> Iterator[str]:
    """By weight, as the first screen has room for three."""
    responses, rows = analysis.responses, analysis["norms"]
    if _has_models(analysis):
        yield beside_norms.RERUNS
    yield from of_the_runs(responses)
    yield from caveats(responses.scales.values())
    yield from _losses(analysis, names)
    for note in _OF_SCORES:
        if len(own := rows[rows["note"].str.contains(note, regex=False)]):
            which = [f"{name_of(row)}'s {names.measure(row)}" for row in own.itertuples()]
            yield note + f" This holds for {listed([*dict.fromkeys(which)], 4)}." * (
                len(own) < len(rows)
            )
    yield from _verdicts(analysis, names, holding=False)
    if (rows["norm"] != "").any():
        yield _NORMS
    yield _SELF_REPORT


def _losses(analysis: Analysis, names: Names) -> Iterator[str]:
    lost = [
        f"{name_of(row)} on {names.scale(row.scale)} ({listed(fates)} of {row.questionnaires:,})"
        for row in analysis["counts"].itertuples()
        if (fates := [f"{n:,} {f.replace('_', ' ')}" for f in FATES[1:] if (n := getattr(row, f))])
    ]
    if lost:
        yield f"Some questionnaires lack a score: {listed(lost)}. The means describe the rest."
    for respondent, arm, scale, _ in located_losses(analysis.responses):
        yield (
            f"Some arms of {who(respondent, arm or '')} lost more questionnaires of "
            f"{names.scale(scale)} than others, which may bias their comparison."
        )


def _verdicts(analysis: Analysis, names: Names, *, holding: bool) -> Iterator[str]:
    """Respondents with the same verdict for the same reason share a sentence."""
    summary = analysis["check_summary"]
    for (scale, verdict, check, reason), rows in summary.groupby(
        ["scale", "verdict", "check", "sentence"], sort=False
    ):
        start, whom = names.scale(scale), listed([name_of(row) for row in rows.itertuples()])
        if verdict != HOLDS:
            verb = VERDICT_VERBS[verdict]
            yield f"{start} {verb} on {check} for {whom}: {reason[0].lower()}{reason[1:]}"
        elif holding:
            yield f"{start} holds on every core check for {whom}. {reason}"


def _methods(analysis: Analysis, norms: Norms) -> Iterator[str]:
    responses, names = analysis.responses, norms.names
    runs = {(each["respondent"], each.get("scale")): each for each in responses.provenance}
    for (respondent, scale), rows in responses.table.groupby(["respondent", "scale"], sort=False):
        record, arms = runs.get((respondent, scale), {}), rows["arm"].nunique()
        if respondent in names.people:
            people = rows["person"].nunique()
            noun = "person" if people == 1 else "people"
            yield f"{people:,} {noun} ({respondent}) answered {names.scale(scale)}."
        else:
            yield (
                f"{respondent} answered {names.scale(scale)} {len(rows):,} times"
                + f" in {arms} arms" * (arms > 1)
                + (f", {methods.manner_of_asking(record)}." if "settings" in record else ".")
            )
    for scale in responses.scales.values():
        times = f", times {scale.multiplier:g}" * (scale.multiplier != 1)
        yield f"A score of {scale.name} was the {scale.scoring} of a subscale's keyed items{times}."
    yield from methods.scoring(analysis)
    if norms.has_norms:
        yield (
            "Each mean was set beside the norms by an F test, which chose between Student's and "
            f"Welch's t test at {analysis.options.alpha:g}. Gaps are in the norm's SDs (Glass's "
            f"delta), with a {norms.interval} that allows for the sampling error of both means and "
            "of that SD, and in which repeats of one item order or person count once."
        )
    yield (
        "Where the answers allowed, reliability was judged by Cronbach's alpha, and structure by "
        "maximum-likelihood confirmatory factor analysis. The analysis used Evoked "
        f"{methods.versions().get('evoked', '')}".rstrip()
        + "."
    )
