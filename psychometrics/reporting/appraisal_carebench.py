"""The scores that can be set beside CAREBench's paper, and what keeps a run from that."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from psychometrics.analysis.appraisal.carebench import PREFIX, SAMPLES, TEMPERATURE, TOP
from psychometrics.analysis.appraisal.contests import POOLED
from psychometrics.analysis.appraisal.scoring import AppraisalScores, overall
from psychometrics.answers.scores import who
from psychometrics.answers.tasks import Tasks
from psychometrics.base.served_models import temperatures
from psychometrics.reporting import words
from psychometrics.reporting.appraisal_tables import Exhibits, estimates
from psychometrics.reporting.document import Block, Folded, Section, Table, file_name
from psychometrics.reporting.tabulating import table_of

_TABLES: Mapping[str, tuple[str, Mapping[str, str], str]] = {
    "distances": (
        "Sampled ratings against the observers' (lower is better)",
        {
            "mean_mae": "MAE of the mean",
            "variance_mae": "MAE of the variance",
            "wasserstein": "Wasserstein distance",
        },
        "In scale points, squared for the variance. The baseline is another story's observers. "
        "The paper's repeated sampling is the arm story, on all 500 observed stories.",
    ),
    "spearman": (
        "Do samples vary on the ratings where observers do? (higher is better)",
        {"spearman": "Spearman", "spearman_significant": "share with p < 0.05"},
        "Within each story, then averaged. A story is left out if all its ratings vary alike, as "
        "when the samples never differ.",
    ),
    "top": (
        "The k ratings of a story that vary most (higher is better)",
        {f"precision_at_{k}": f"precision@{k}" for k in TOP},
        "Ties are broken by the ratings' names, so samples that never differ still get a score.",
    ),
    "reasoning": (
        "Reasoning (higher is better)",
        {"bleu": "BLEU", "rouge_1": "ROUGE-1", "rouge_2": "ROUGE-2", "rouge_l": "ROUGE-L"},
        "Words are ASCII letters and digits, and BLEU is 0 below four words.",
    ),
    "macro": (
        "Labels, averaged over all that were offered (higher is better)",
        {"macro_f1": "macro F1", "macro_precision": "precision", "macro_recall": "recall"},
        "A label that nobody chose counts 0, so even perfect answers can score under 1.",
    ),
    "shares": (
        "Labels: precision and recall (higher is better)",
        {
            f"{kind}_{share}": f"{kind} {share}"
            for kind in ("example", "micro")
            for share in ("precision", "recall")
        },
        "",
    ),
}
"""By name: a title, each metric's heading, and a note."""
_FOLDED = ("shares",)
_IN_THE_ANSWER = {
    **_TABLES["distances"][1],
    "spearman": "Spearman correlation of disagreement",
    **_TABLES["top"][1],
}
_READING = (
    "Compare the paper's figures with these, and not with the BLEU, ROUGE-L, macro F1, Wasserstein "
    "distance, disagreement and changes of labels above, which are defined differently. The other "
    "scores above have its definitions already. appraisal_carebench.csv also has scores for each "
    "rating, dimension and label. Missing answers are left out here; the paper fills them in, or "
    "for sampled ratings drops the story."
)


def _by_metric(result: AppraisalScores) -> pd.DataFrame:
    rows = result.carebench[overall(result.carebench)]
    return rows.assign(metric=rows["metric"].str.removeprefix(PREFIX))


def sampled(result: AppraisalScores, tasks: Tasks, respondent: str, arm: str) -> Iterator[str]:
    """The answer's sentences on one arm's repeated ratings, if it has any."""
    rows = _by_metric(result).query("respondent == @respondent and arm == @arm")
    rows = rows[rows["metric"].isin(_IN_THE_ANSWER) & rows["mean"].notna()]
    if rows.empty:
        return
    most = int(rows["stories"].max())

    def figure(row: Any) -> str:
        value = words.number(row.mean, 2) if row.note else words.estimate(row, "", 2)
        fewer = f" in {row.stories:,} of them" * (row.stories < most)
        return f"{_IN_THE_ANSWER[row.metric]} {value}{fewer}"

    noun, figures = "story" if most == 1 else "stories", list(map(figure, rows.itertuples()))
    yield (
        f"By CAREBench's definitions, against the observers of {most:,} {noun}, the sampled "
        f"ratings of {who(respondent, arm)} have {words.listed(figures, len(figures))}."
    )
    if unlike := _unlike_the_paper(tasks, respondent):
        yield unlike


def _unlike_the_paper(tasks: Tasks, respondent: str) -> str:
    if tasks.about.get("corpus") != "CAREBench":
        return "The corpus is not CAREBench, so these cannot be compared with its paper's figures."
    ratings = tasks.table.query("respondent == @respondent and task == 'rating'")
    samples = ratings["repeat"].nunique()
    record = next((each for each in tasks.provenance if each["respondent"] == respondent), {})
    if len(sent := set(temperatures(record).values())) > 1:
        return "The arms differ in temperature, so these cannot all be compared with the paper's."
    temperature, doubt = sent.pop()
    if (samples, temperature, doubt) == (SAMPLES, TEMPERATURE, None):
        return ""
    at = "no stated temperature"
    if temperature is not None:
        at = f"{temperature:g}" + f" (but {doubt})" * bool(doubt)
    return (
        f"The paper took {SAMPLES} samples at temperature {TEMPERATURE}, and {respondent} was "
        f"asked for {samples} at {at}, so its sampled ratings cannot be compared with the paper's."
    )


def section(exhibits: Exhibits, tasks: Tasks) -> Section:
    rows = _by_metric(exhibits.result)
    tables = {
        name: _table(exhibits, name, own)
        for name, (_, headings, _) in _TABLES.items()
        if len(own := rows[rows["metric"].isin(headings)])
    }
    repeated = rows.query("kind == 'model' and metric == 'mean_mae'")["respondent"].unique()
    unlike = dict.fromkeys(filter(None, (_unlike_the_paper(tasks, each) for each in repeated)))
    blocks: list[Block] = [_READING, *unlike]
    if tasks.about.get("corpus") != "CAREBench":
        blocks = ["The corpus is not CAREBench: these have its definitions, but not its stories."]
    if not len(repeated):
        blocks.append(
            f"Its scores of sampled ratings need observers, and design.repeats={SAMPLES} "
            f"model.temperature={TEMPERATURE}."
        )
    blocks += [table for name, table in tables.items() if name not in _FOLDED]
    if folded := [tables[name] for name in _FOLDED if name in tables]:
        blocks.append(Folded("Other metrics", folded, prints=True))
    return Section("appraisal-carebench", "By CAREBench's definitions", blocks)


def _table(exhibits: Exhibits, name: str, rows: pd.DataFrame) -> Table:
    """A row for each respondent and target, and a column for each metric."""
    title, headings, note = _TABLES[name]
    keys = ["kind", "respondent", "arm", "task", "target"]
    data = rows.drop_duplicates(keys)[[*keys, "stories"]]
    for metric in headings:
        own = rows[rows["metric"] == metric].set_index(keys)[["mean", "lower", "upper", "note"]]
        data = data.join(own.add_prefix(f"{metric}_"), on=keys)
    text: dict[str, Any] = {"respondent": exhibits.name}
    if data["task"].iloc[0] not in POOLED and data["target"].nunique() > 1:
        text["valence"] = lambda row: row.target
    numbers = {heading: estimates(data, f"{metric}_") for metric, heading in headings.items()}
    numbers["stories"] = lambda row: f"{row.stories:,}"
    return table_of(
        file_name("appraisal", "carebench", name),
        *(title, data, text, numbers),
        note=exhibits.note(data, *filter(None, [note])),
    )
