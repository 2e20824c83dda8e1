"""What a reader should know of a prediction, or of a plan that rests on one."""

from collections.abc import Iterator, Sequence

import pandas as pd
from scipy import special

from psychometrics.analysis.remarks import CALIBRATED_ON_THE_PAPER
from psychometrics.answers.scores import PEOPLE, Label
from psychometrics.models.standin.held_out import HeldOut
from psychometrics.models.standin.model import StandInModel
from psychometrics.models.statistics import Statistics

_FEW_SITUATIONS = 20
_UNLIKE_CHANCE = 0.005


def on_the_answers(models: Sequence[StandInModel]) -> Iterator[tuple[Label, str]]:
    samples = [
        each
        for model in models
        for each in (model.reference, *(x.statistics for x in model.predictors))
    ]
    for each in {each.label: each for each in samples}.values():
        yield from ((each.label, note) for note in each.notes)


def on_the_model(model: StandInModel) -> Iterator[str]:
    people, seen = model.reference, model.n > 0
    if people.label.who == PEOPLE:
        yield CALIBRATED_ON_THE_PAPER
    if unused := people.situations["n"].sum() - model.n.sum():
        yield f"{unused:,} people are left out, as the model did not answer their situations."
    if seen.sum() < _FEW_SITUATIONS:
        yield f"Only {seen.sum()} situations have people, so the results rest partly on the priors."
    if people.within_df < _FEW_SITUATIONS / 2:
        yield (
            "Few situations have more than one person, so differences between people can hardly "
            "be told from differences between situations. Error and worth rest on the priors."
        )
    for each in model.predictors:
        if each.statistics.within_df >= 1 and not each.statistics.situations_differ:
            yield f"The shifts of {each.label.who} differ no more than its noise would make them."
    true = model.shifts("true")
    slack = true[seen].std(0) / 2
    beyond = (true < true[seen].min(0) - slack) | (true > true[seen].max(0) + slack)
    if count := beyond.any(axis=1).sum():
        yield (
            f"In {count:,} situations without people, the model's shift is well outside the range "
            "on which it was calibrated. Those predictions assume that the line goes on."
        )


def on_the_test(
    model: StandInModel, held: HeldOut, others: Sequence[StandInModel]
) -> Iterator[str]:
    if held.unit == "situation" and "factor" in model.levels:
        yield (
            "Too few factors have people to leave out whole ones, so single situations were left "
            "out. The error in a new factor may be larger."
        )
    most = max((each.n > 0).sum() for each in others if each.reference is model.reference)
    if len(held.table) < 0.9 * most:
        yield (
            f"It was tested on {len(held.table):,} of the {most:,} situations with people, so its "
            "error and worth cannot be set beside the others'. Its added worth is over no model on "
            "its own situations."
        )


def on_the_draw(rows: pd.DataFrame, people: Statistics) -> str:
    """Why the prediction-powered estimate of these situations has no guarantee, if that shows."""
    if people.paired and people.situations["n"].sum() > people.n_default:
        return "people repeat"
    labelled = rows["people"] > 0
    if not 0 < (share := labelled.mean()) < 1:
        return ""
    for level in ("emotion", "factor"):
        groups = labelled.groupby(rows[level]).agg(["sum", "size"])
        apart = (groups["sum"] - share * groups["size"]) ** 2 / groups["size"]
        chi_squared = apart.sum() / (share * (1 - share)) * (1 - 1 / len(rows))
        if len(groups) > 1 and special.chdtrc(len(groups) - 1, chi_squared) < _UNLIKE_CHANCE:
            return "not at random"
    return ""
