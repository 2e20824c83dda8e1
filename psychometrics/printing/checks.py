"""Verdicts on scales."""

import pandas as pd

from psychometrics.answers.scores import SAMPLE_COLUMNS
from psychometrics.base.verdicts import HOLDS, UNJUDGED
from psychometrics.printing import layout
from psychometrics.printing.layout import columns, number

_SALIENT = 0.3


def format_verdicts(verdicts: pd.DataFrame) -> str:
    """Every verdict with its sentence. Checks that share both take one line."""
    sections = []
    for (respondent, arm, scale, condition), rows in verdicts.groupby(
        ["respondent", "arm", "scale", "condition"], sort=False
    ):
        lines = [layout.paragraph(f"{layout.who(respondent, arm)}: {scale}, {condition}")]
        for (verdict, sentence), same in rows.groupby(["verdict", "sentence"], sort=False):
            names = [
                row.check
                + f" ({row.target})" * (row.target != "all")
                + f" against {row.against}" * bool(row.against)
                for row in same.itertuples()
            ]
            lines.append(_entry(verdict, names, sentence))
        sections.append("\n".join(lines))
    return layout.blocks(*sections)


def format_conclusions(conclusions: pd.DataFrame) -> str:
    """Whether each gap and shift stands. Those that share a reason take one line."""
    sections = []
    for (respondent, arm, scale), rows in conclusions.groupby(SAMPLE_COLUMNS, sort=False):
        title = f"{layout.who(respondent, arm)}: {scale}, conclusions when items may differ"
        lines = [layout.paragraph(title)]
        for (verdict, sentence), same in rows.groupby(["verdict", "sentence"], sort=False):
            names = [
                f"{row.subscale}, {row.condition}" + f" against {row.against}" * bool(row.against)
                for row in same.itertuples()
            ]
            lines.append(_entry(verdict, names, sentence))
        sections.append("\n".join(lines))
    return layout.blocks(*sections)


def format_dimensions(figures: pd.DataFrame) -> str:
    """Each item under the exploratory factor that it loads on most."""
    loadings = figures[figures["statistic"].str.endswith("minres_oblimin.loading")]
    sections = []
    for (respondent, arm, condition), rows in loadings.groupby(
        ["respondent", "arm", "condition"], sort=False
    ):
        parts = rows["target_name"].str.rpartition(":")
        table = rows.assign(item=parts[0], factor=parts[2], size=rows["value"].abs())
        best = table.loc[table.groupby("item", sort=False)["size"].idxmax()]
        best["factor"] = best["factor"].mask(best["size"] < _SALIENT, f"below {_SALIENT}")
        title = f"{layout.who(respondent, arm)}, {condition}: largest loadings (minres, oblimin)"
        lines = [layout.paragraph(title)]
        for factor, own in best.groupby("factor"):
            items = ", ".join(f"{row.item} {row.value:.2f}" for row in own.itertuples())
            lines.append(layout.paragraph(f"  {factor}: {items}", " " * 6))
        sections.append("\n".join(lines))
    return layout.blocks(*sections)


def format_reasons(summary: pd.DataFrame) -> str:
    """For each scale that does not hold, the check that decides it and what still stands."""
    sections = []
    for row in summary[summary["verdict"] != HOLDS].itertuples():
        lines = [layout.paragraph(f"{layout.who(row.respondent, row.arm)}: {row.scale}")]
        lines.append(_entry(row.verdict, [row.check], row.sentence))
        lines += [layout.paragraph(" " * 20 + row.conclusions, " " * 20)] * bool(row.conclusions)
        sections.append("\n".join(lines))
    return "\n".join(sections)


def format_summary(summary: pd.DataFrame) -> str:
    """Columns that are blank throughout are left out."""
    compared = summary["against"] != ""
    sizes = [
        f"{number(row.dmacs_median, 2)} ({number(row.dmacs_median_chance, 2)})"
        for row in summary.itertuples()
    ]
    judged = summary["conclusions_judged"]
    cells = pd.DataFrame(
        {
            "reliability": summary["reliability"],
            "structure": summary["structure"],
            "invariance": summary["invariance"].where(compared, ""),
            "dMACS": pd.Series(sizes, summary.index).where(
                compared & summary["dmacs_median"].notna(), ""
            ),
            "stable": summary["invariance_over_conditions"],
            "stand": (summary["conclusions_standing"].astype(str) + "/" + judged.astype(str)).where(
                judged > 0, ""
            ),
            "verdict": summary["verdict"],
        }
    )
    cells = cells.loc[:, (cells != "").any()]
    against = " or ".join(summary["against"][compared].unique())
    meanings = {
        "invariance": f"whether the items work as they do for {against}",
        "dMACS": "the median item's difference, in SDs, and that between random halves",
        "stable": "whether the items work alike in Default and Evoked",
        "stand": "how many gaps and shifts stand when the suspect items may differ",
    }
    legend = [f"{name}: {meaning}." for name, meaning in meanings.items() if name in cells]
    legend += [f"?: {UNJUDGED}."] * bool((cells == UNJUDGED).any(axis=None))
    scales = summary["scale"].unique()
    left = 1 + (len(scales) > 1)
    lines = [
        [layout.who(row.respondent, row.arm), row.scale][:left] + list(own)
        for row, own in zip(
            summary.itertuples(),
            cells.replace({"": layout.BLANK, UNJUDGED: "?"}).to_numpy(),
            strict=True,
        )
    ]
    of = f" of {scales[0]}" if len(scales) == 1 else ""
    notes = list(summary.get("note", [""]))
    where = ", on the Evoked answers where there are any" * (not all(notes))
    title = layout.paragraph(f"Scale checks{of}{where}.")
    legend += dict.fromkeys(filter(None, notes))
    table = columns([*[""] * left, *cells], lines, left=left)
    return "\n".join(filter(None, [title, table, layout.paragraph(" ".join(legend))]))


def _entry(verdict: str, names: list[str], sentence: str) -> str:
    return layout.paragraph(f"  {verdict:<18}{'; '.join(names)}: {sentence}", " " * 20)
