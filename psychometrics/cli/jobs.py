"""What the commands that sample do: call the API, write its tables, and print them."""

from pathlib import Path

from psychometrics.analysis import comparing, contrasting, fitting
from psychometrics.analysis.criticism import compare_levels
from psychometrics.analysis.item_fitting import ItemFits
from psychometrics.analysis.joint_fitting import JointFits
from psychometrics.analysis.persons import person_effects
from psychometrics.analysis.regression import regressing
from psychometrics.analysis.standin import predicting, recruiting
from psychometrics.answers.responses import Responses
from psychometrics.answers.scores import LABEL_COLUMNS
from psychometrics.base.errors import InputError, NotConvergedError, did_you_mean
from psychometrics.base.files import replacing, writable_folder, write_table
from psychometrics.base.progress import say
from psychometrics.cli.settings import (
    CompareSettings,
    ContrastSettings,
    DesignSettings,
    FitSettings,
    PredictSettings,
    RegressSettings,
)
from psychometrics.models.joint import EVERYONE
from psychometrics.models.sampler.fits import Fits
from psychometrics.printing import layout
from psychometrics.printing.checks import format_summary
from psychometrics.printing.comparison import (
    format_alignment,
    format_departures,
    format_leaderboard,
)
from psychometrics.printing.contrasts import format_contrasts
from psychometrics.printing.effects import format_convergence, format_differences, format_effects
from psychometrics.printing.models import (
    format_contrast,
    format_items,
    format_levels,
    format_shares,
    format_units,
)
from psychometrics.printing.regression import format_regression
from psychometrics.printing.standin import format_mean_shifts, format_plans, format_worth
from psychometrics.reporting import interactions, words
from psychometrics.reporting.canvas import render

FEW_FITS = 4
"""Up to this many, each is printed in detail."""


def fit(settings: FitSettings, responses: Responses) -> None:
    for name, model in {
        "levels": "scores",
        "persons": "scores",
        "first": "joint",
        "second": "joint",
    }.items():
        if getattr(settings, name) and settings.kind != model:
            raise InputError(f"{name}= goes with model={model}.")
    if bool(settings.first) != bool(settings.second):
        raise InputError("A contrast needs both first= and second=.")
    if settings.first:
        names = list(dict.fromkeys(layout.who(who, arm) for who, _, arm, _ in responses.samples()))
        if wrong := [name for name in (settings.first, settings.second) if name not in names]:
            guess = did_you_mean(wrong[0], names)
            raise InputError(f"first= and second= take two of these: {', '.join(names)}.{guess}")
    out = writable_folder(settings.out, "draws")
    fits: Fits = fitting.fit(  # type: ignore[call-overload]
        responses,
        model=settings.kind,
        priors=settings.priors,
        sampling=settings,
        prorate=settings.prorate,
    )
    written = fits.write(out)
    common = fits.effects["respondent"] == EVERYONE
    effects, probability = fits.effects[~common], settings.interval
    few = len(effects.groupby(LABEL_COLUMNS)) <= FEW_FITS
    show = settings.show or ("factor" if few else "overall")
    unit = "" if isinstance(fits, ItemFits) else ", in scale points"
    tables = [format_effects(effects, probability=probability, show=show, unit=unit)]
    extra = {}
    if isinstance(fits, ItemFits):
        tables = [format_items(fits.items), *tables, format_units(effects)]
    if isinstance(fits, JointFits):
        tables.append(format_shares(fits.effects[common]))
        if settings.first and settings.second:
            extra["joint_contrast"] = fits.contrast(settings.first, settings.second)
            tables.append(format_contrast(extra["joint_contrast"], show=settings.show or "emotion"))
    if isinstance(fits, fitting.ScoreFits):
        tables.append(format_differences(fits.differences, probability=probability, show=show))
        if settings.levels:
            extra["levels"] = compare_levels(fits)
            tables.append(format_levels(extra["levels"]))
        if settings.persons:
            extra["persons"] = person_effects(responses, fits, prorate=settings.prorate)
    for name, table in extra.items():
        write_table(table, out / f"{name}.csv")
    _finish(fits, tables, [*written, *(f"{name}.csv" for name in extra)], out)


def compare(settings: CompareSettings, responses: Responses) -> None:
    names = ("reference", "released", "margin", "priors", "prorate")
    out = writable_folder(settings.out, "draws")
    result = comparing.compare(
        responses, sampling=settings, **{name: getattr(settings, name) for name in names}
    )
    written = result.write(out)
    few = len(result.departures.groupby(LABEL_COLUMNS)) <= FEW_FITS
    by_factor = "factor" in set(result.leaderboard.get("level", ()))
    tables = [
        format_departures(
            result.departures, show=settings.show or ("factor" if few else "emotion")
        ),
        format_alignment(result.alignment, "factor" if by_factor else "situation"),
        format_leaderboard(result.leaderboard, result.gaps, probability=settings.interval),
        format_summary(result.scale_checks),
    ]
    _finish(result, tables, written, out)


def predict(settings: PredictSettings, responses: Responses) -> None:
    names = ("reference", "together", "released", "priors", "prorate")
    out = writable_folder(settings.out, "draws")
    result = predicting.predict(
        responses, sampling=settings, **{name: getattr(settings, name) for name in names}
    )
    written = result.write(out)
    show = settings.show or ("emotion" if len(result) <= FEW_FITS else "overall")
    tables = [
        format_mean_shifts(result.mean_shifts, result.predictions, show=show),
        format_worth(result.worth, probability=settings.interval),
    ]
    _finish(result, tables, written, out)


def regress(settings: RegressSettings, responses: Responses) -> None:
    out = writable_folder(settings.out, "draws", "figures")
    result = regressing.regress(
        *(responses, str(settings.formula)),
        residuals=(settings.residuals or "").strip("[]"),
        sampling=settings,
        **{name: getattr(settings, name) for name in ("subscale", "priors", "prorate")},
    )
    written, means = result.write(out), result.marginal_means
    outcome, interval = result.fits[0].model.formula.outcome, words.interval(settings.interval)
    for figure in interactions.of_means(means, outcome, interval):
        written += ["figures/"] * ("figures/" not in written)
        for kind, content in render(figure, ["svg", "png"]).items():
            with replacing(out / "figures" / f"{figure.name}.{kind}") as partial:
                partial.write_bytes(content)
    tables = result.coefficients, means, result.marginal_contrasts
    _finish(result, [format_regression(*tables, probability=settings.interval)], written, out)


def recruit(settings: DesignSettings, source: Responses | str) -> None:
    names = ("half_width", "people", "price", "run_cost", "like", "reference", "at_random")
    out = writable_folder(settings.out)
    plan = recruiting.recruitment(
        source,
        target=settings.target or "situation",
        respondent=None if isinstance(source, str) else settings.respondent,
        sampling=settings,
        **{name: getattr(settings, name) for name in (*names, "priors", "prorate")},
    )
    written = plan.write(out)
    notes = "\n".join(layout.paragraph(f"- {each}", "  ") for each in plan.notes)
    print(layout.blocks(format_plans(plan.plans, probability=settings.interval), notes))
    say(f"Wrote {', '.join(written)} in {out}.")


def contrast(settings: ContrastSettings, responses: Responses) -> None:
    names = ("first", "second", "margin", "alpha", "priors", "prorate")
    out = writable_folder(settings.out, "draws")
    result = contrasting.contrast(
        responses, sampling=settings, **{name: getattr(settings, name) for name in names}
    )
    written = result.write(out, draws=bool(result.fits))
    _finish(
        result,
        [format_contrasts(result.contrasts, probability=settings.interval, show=settings.show)],
        written,
        out,
    )


def _finish(fits: Fits, tables: list[str], written: list[str], out: Path) -> None:
    say(f"Wrote {', '.join(written)} in {out}.")
    convergence = format_convergence(fits.diagnostics) if len(fits) else ""
    print(layout.blocks(convergence, *tables, layout.notes(fits.notes)))
    if not fits.converged:
        raise NotConvergedError
