"""The commands that analyse answers. Each docstring is that command's --help."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import psychometrics
from psychometrics.answers.responses import Responses
from psychometrics.answers.run_folders import unwritten_runs
from psychometrics.answers.tasks import find_tasks
from psychometrics.base.command_line import Command, past_the_groups
from psychometrics.base.errors import InputError, NoAnswersError
from psychometrics.base.files import writable_folder, write_table
from psychometrics.base.progress import say
from psychometrics.cli.settings import (
    AnalysisSettings,
    CheckSettings,
    CompareSettings,
    ContrastSettings,
    DesignSettings,
    FitSettings,
    NormsSettings,
    PredictSettings,
    PublishSettings,
    RegressSettings,
    ReportSettings,
    TTestSettings,
)
from psychometrics.printing import layout
from psychometrics.printing.checks import (
    format_conclusions,
    format_dimensions,
    format_reasons,
    format_summary,
    format_verdicts,
)
from psychometrics.printing.models import DESIGN_LEGEND, format_designs
from psychometrics.printing.tests import format_tests
from psychometrics.reporting.terminal import announce, check_show
from psychometrics.scales.scale import caveats


def report(settings: ReportSettings, inputs: list[Path]) -> None:
    """Run the tests, models, comparison and scale checks, and write report.html.

    examples:
      evoked report "$(evoked fetch)"
      evoked report outputs/first-run outputs/second-run out=outputs/both also=[pdf,png]

    Inputs are as for ttest, or runs with a tasks.csv. It also writes the results as CSV files and,
    for a paper, tables/ (CSV, Markdown, LaTeX), tables.xlsx and figures/ (SVG) and paper.txt
    (results and methods). Fits are reused if their answers and settings have not changed.

    settings:
      out=outputs/analysis
      released=     whether to rank the paper's seven models too; by default, if the reference is
                    the paper's people and they are not among the inputs
      also=         more to write: figures as png or pdf, and the posterior draws
      show=         prints every table down to overall, emotion or factor; or paper, for paper.txt
      bertscore=    for appraisal runs: true, or a model's name, adds BERTScore; needs the extra
      reference and margin are as for compare, and alpha as for ttest.
      interval, draws, tune, chains, seed, priors, prorate and scale are as for fit.

    exit status: 0 done; 2 bad settings or input; 1 other failures, such as non-convergence
    """
    writable_folder(settings.out)
    show, settings.show = check_show(settings.show), None
    answers: list[Any] = find_tasks(inputs)
    try:
        answers.insert(0, _read(settings, inputs))
    except NoAnswersError:
        if not answers:
            raise
        answers[0] = replace(answers[0], notes=(*answers[0].notes, *unwritten_runs(inputs)))
    names = ("reference", "released", "margin", "alpha", "priors", "prorate", "bertscore", "also")
    options = {name: getattr(settings, name) for name in names}
    written = psychometrics.report(
        answers[0], settings.out, tasks=answers[1:], sampling=settings, **options
    )
    announce(written, probability=settings.interval, show=show)


def ttest(settings: TTestSettings, inputs: list[Path]) -> None:
    """Run the paper's F and t tests, overall and by emotion and factor. Writes tests.csv.

    examples:
      evoked ttest outputs/my-run
      evoked ttest "$(evoked fetch)" show=overall

    An input is a run folder, a responses.csv, an EmotionBench testing CSV, crowd.xlsx, or a
    folder that holds any of these.

    settings:
      out=outputs/analysis
      alpha=0.01    for the F test and the t test
      show=factor   the lowest level printed: overall, emotion or factor
      prorate=0     the share of a subscale's items that may be missing
      scale=        a YAML file, for a CSV that uses your own scale
      split=        a column, such as gender, to analyse each group separately; for any command
    """
    out = writable_folder(settings.out)
    tests = psychometrics.ttest(
        _read(settings, inputs), alpha=settings.alpha, prorate=settings.prorate
    )
    if (tests["level"] == "default").all():
        first = next(tests.itertuples())
        raise InputError(f"Nothing can be tested. {layout.title(first)}: {first.note}")
    write_table(tests, path := out / "tests.csv")
    print(format_tests(tests, alpha=settings.alpha, show=settings.show or "factor"))
    say(f"Wrote {path}.")


def fit(settings: FitSettings, inputs: list[Path]) -> None:
    """Estimate the shifts with a Bayesian model, and compare them with people's: effects.csv.

    examples:
      evoked fit outputs/my-run
      evoked fit responses.csv interval=0.9 priors.level_sd=0.25 levels=true
      evoked fit outputs model=joint first=gpt-5.4 second=gpt-5.4-mini
      evoked fit outputs/my-run model=items out=outputs/items

    Inputs are as for ttest. Draws are saved under draws/, as netCDF that ArviZ opens.

    settings:
      model=scores  each respondent separately, with predictive checks and prior sensitivity
        levels=true   also compares models with and without each level
        persons=true  also gives each person's effects
      model=joint   all respondents and arms together, with shares of the variance
        first= second=  two of them to contrast, named as "gpt-4" or "gpt-4 [arm]"
      model=items   the graded-response model, which allows for floors and ceilings
      out=outputs/analysis
      show=         the lowest level printed: overall, emotion, factor or situation
      interval=0.95  draws=1000  tune=200  chains=4  seed=0
      priors.mean=0.5  priors.level_sd=0.125  priors.residual_sd=0.25  priors.respondent_sd=0.25
                    prior scales, as shares of the subscale's range
      priors.factor_df=2  priors.emotion_spread=0.5
                    how heavy the tails of factor effects are, and how far emotions' SDs may differ
      priors.normal=false  true fits normal effects with one SD each, which shrinks exceptions
      prorate=0     the share of a subscale's items that may be missing
      scale=        a YAML file, for a CSV that uses your own scale

    exit status: 0 done; 2 bad settings or input; 1 other failures, such as non-convergence
    """
    from psychometrics.cli import jobs

    jobs.fit(settings, _read(settings, inputs))


def compare(settings: CompareSettings, inputs: list[Path]) -> None:
    """Rank models by their similarity to people, and show where they differ: alignment.csv.

    examples:
      evoked compare "$(evoked fetch)"
      evoked compare outputs/my-run released=true
      evoked compare outputs/my-run "reference=gpt-4 (released)"

    settings:
      reference=      a respondent's name or path; by default the people among the inputs,
                      or else the paper's
      released=false  true adds the paper's seven models
      margin=         the largest negligible difference, in scale points; by default half the
                      SD of the reference's Default scores
      show=           the lowest level of differences printed: overall, emotion, factor or situation
      out, interval, draws, tune, chains, seed, priors, prorate and scale are as for fit.
    """
    from psychometrics.cli import jobs

    jobs.compare(settings, _read(settings, inputs))


def predict(settings: PredictSettings, inputs: list[Path]) -> None:
    """Predict people's shifts from a model's, and say how many people it is worth: worth.csv.

    examples:
      evoked predict outputs/my-run outputs/my-survey
      evoked predict outputs/my-run show=situation
      evoked predict "$(evoked fetch)" together=true

    The inputs are a model's run, and any people who answered some of its situations. Without
    people it calibrates on the paper's. predictions.csv has every situation that the model
    answered. `evoked design --help` says how to choose whom to recruit.

    settings:
      reference=      the people's name or path, if there are several samples
      together=false  true also predicts from all models at once
      released=false  true adds the paper's seven models
      show=           the lowest level printed: overall, emotion, factor or situation
      priors.slope=0.05   the scale of the prior on people's shift per SD of the model's shifts,
                      as a share of the subscale's range
      out, interval, draws, tune, chains, seed, priors, prorate and scale are as for fit.
    """
    from psychometrics.cli import jobs

    jobs.predict(settings, _read(settings, inputs))


def regress(settings: RegressSettings, inputs: list[Path]) -> None:
    """Fit a hierarchical regression on covariates, from an lme4-style formula: coefficients.csv.

    examples:
      evoked regress crowd.xlsx formula="score ~ condition * gender + (1 | person)"
      evoked regress outputs/my-run formula="shift ~ arm + (arm | situation)"

    It also gives marginal means and their differences in scale points, and plots the means.

    settings:
      formula=      score ~ or shift ~, and then any columns of responses.csv. Each respondent is
                    fitted apart, unless the formula names respondent
      residuals=    columns whose levels each have their own residual SD, such as condition
      subscale=     by default each in turn
      out, interval, draws, tune, chains, seed, priors, prorate and scale are as for fit.
    """
    if not settings.formula:
        raise InputError('Add a formula, such as formula="score ~ condition + (1 | situation)".')
    from psychometrics.cli import jobs

    jobs.regress(settings, _read(settings, inputs))


def contrast(settings: ContrastSettings, inputs: list[Path]) -> None:
    """Compare an experiment's arms, and test each indirect scale on its emotion: contrasts.csv.

    examples:
      evoked contrast outputs/my-experiment
      evoked contrast outputs/my-experiment first=reversed second=plain_wording
      evoked contrast "$(evoked fetch)"

    settings:
      first= second=  two arms to contrast, in place of those that the experiment defined
      margin=         the largest negligible difference, in scale points; by default half the
                      SD of the Default scores
      alpha is as for ttest.
      out, show, interval, draws, tune, chains, seed, priors, prorate and scale are as for fit.
    """
    from psychometrics.cli import jobs

    jobs.contrast(settings, _read(settings, inputs))


def check(settings: CheckSettings, inputs: list[Path]) -> None:
    """Check a scale's reliability, structure, invariance and response quality: checks.csv.

    examples:
      evoked check outputs/my-run
      evoked check "$(evoked fetch)" reference=gpt-4
      evoked check answers.csv scale=mood.yaml correlation=polychoric
      evoked check answers.csv parallel=factors

    Inputs are as for ttest, or a plain table with a row for each person and a column for each
    item. Without scale=, its items count as one scale.

    settings:
      reference=    the other group in invariance tests; by default the people among the
                    inputs, or else the paper's
      correlation=pearson   or polychoric, for the exploratory factor analyses
      parallel=components   or factors: what the parallel analysis counts
      details=      true prints every verdict; verdicts.csv always has them
      out=outputs/analysis
      scale=        a YAML file, for a CSV that uses your own scale
    """
    out, responses = writable_folder(settings.out), _read(settings, inputs)
    checks = psychometrics.check(
        responses,
        reference=settings.reference,
        correlation=settings.correlation,
        parallel=settings.parallel,
    )
    written = checks.write(out)
    details = len(checks.summary) <= 2 if settings.details is None else settings.details
    hint = "" if details else "details=true explains each verdict and conclusion."
    print(
        layout.blocks(
            format_verdicts(checks.verdicts) * details,
            format_dimensions(checks.figures) if details and responses.scale_is_guessed else "",
            format_conclusions(checks.conclusions) if details else format_reasons(checks.summary),
            format_summary(checks.summary),
            *map(layout.paragraph, caveats(responses.scales.values())),
            hint,
        )
    )
    say(f"Wrote {', '.join(written)} in {out}.")


def design(settings: DesignSettings, inputs: list[Path]) -> None:
    """Print a design's precision and the cheapest one that meets a target, or whom to recruit.

    examples:
      evoked design respondent=gpt-4 reliability=0.9
      evoked design respondent=human design.orders=7
      evoked design outputs/my-pilot half_width=2 target=factor_new
      evoked design outputs/my-run people=60 price=2.50 out=plan
      evoked design outputs/my-run outputs/my-pilot-survey half_width=4 price=2.50

    settings:
      respondent=   one of the paper's respondents; or give a pilot's folder as the input
      design.factors=36  design.per_factor=5  design.default_orders=50
      design.orders=10   a model's item orders for each situation, or people per situation
      reliability=  the lowest acceptable reliability of situation means
      half_width=   the largest acceptable half-width of the target's interval, in scale points
      target=factor_tested   or situation, factor_new or overall
      interval, draws, tune, chains, seed, priors, prorate and scale are as for fit.

    With people= or price=, it plans whom to recruit for predict, with the model and without, and
    writes allocation.csv for survey.quotas=. The inputs are the run, and any people so far.
      people=       how many you can recruit, each for one situation; or give half_width= and price=
      price=        per person
      target=situation   or factor_tested or overall
      run_cost=     by default, what the run recorded
      like=         one of the paper's models, which yours is assumed to match until people have
                    answered; by default gpt-3.5-turbo
      at_random=true     false chooses which situations get people, which is a little more precise
                    but voids the prediction-powered guarantee
      respondent= reference=   which model and which people, if the inputs hold several
      out=outputs/analysis
    """
    if settings.people is not None or settings.price is not None:
        _recruit(settings, inputs)
    else:
        _advise(settings, inputs)


def _advise(settings: DesignSettings, inputs: list[Path]) -> None:
    for name in ("run_cost", "like", "reference", "at_random"):
        if getattr(settings, name) != getattr(DesignSettings, name):
            raise InputError(f"{name}= plans whom to recruit, and goes with people= or price=.")
    settings.target = settings.target or "factor_tested"
    if bool(inputs) == bool(settings.respondent):
        raise InputError(
            "Give either a pilot's folder, or a released respondent as respondent=gpt-4."
        )
    source = settings.respondent or psychometrics.fit(
        _read(settings, inputs), priors=settings.priors, sampling=settings, prorate=settings.prorate
    )
    if not isinstance(source, str):
        say(layout.notes(source.notes))
    table = psychometrics.precision(source, settings.design, interval=settings.interval)
    tables = [f"This design, on {settings.design.factors} factors\n{format_designs(table)}"]
    if settings.reliability is not None or settings.half_width is not None:
        names = ("reliability", "half_width", "target", "design", "interval")
        cheapest = psychometrics.cheapest_design(
            source, **{name: getattr(settings, name) for name in names}
        )
        tables.append(f"The cheapest design that is precise enough\n{format_designs(cheapest)}")
    released = table["scale"].unique() if isinstance(source, str) else ()
    doubts = caveats(map(psychometrics.load_scale, released))
    hint = "To plan how many people to recruit beside this model, add price= or people=."
    is_run = bool(inputs) and settings.half_width is not None
    print(layout.blocks(*tables, DESIGN_LEGEND, *map(layout.paragraph, doubts), hint * is_run))


def _recruit(settings: DesignSettings, inputs: list[Path]) -> None:
    from psychometrics.cli import jobs

    if settings.reliability is not None or settings.design != DesignSettings().design:
        raise InputError("reliability= and design.* do not go with people= or price=. Remove them.")
    if not inputs and not settings.respondent:
        raise InputError("Give a model's run, or one of the paper's models as respondent=gpt-4.")
    jobs.recruit(settings, _read(settings, inputs) if inputs else str(settings.respondent))


def norms(settings: NormsSettings, inputs: list[Path]) -> None:
    """Rebuild the release's summary statistics in data/. For maintainers.

    examples:
      evoked norms "$(evoked fetch)" out=data
    """
    from psychometrics.cli.rebuilding import rebuild

    out = writable_folder(settings.out)
    rebuild(psychometrics.read_responses(*inputs), out)
    say(f"Wrote the norms in {out}.")


def publish(settings: PublishSettings, inputs: list[Path]) -> None:
    """Rebuild the published results of the release in outputs/emotionbench. For maintainers.

    examples:
      evoked publish "$(evoked fetch)"
    """
    from psychometrics.publishing import publish

    out = writable_folder(settings.out)
    publish(psychometrics.read_responses(*inputs), out)
    say(f"Wrote {out}.")


def _read(settings: AnalysisSettings | CheckSettings, inputs: list[Path]) -> Responses:
    layout.levels_down_to(getattr(settings, "show", None) or "overall")
    reference = getattr(settings, "reference", None)
    files = (
        [Path(reference)] if reference and os.sep in reference and Path(reference).exists() else []
    )
    responses = psychometrics.read_responses(*inputs, *files, scale=settings.instrument)
    for note in responses.notes:
        say(note)
    if files:
        settings.reference = _respondent_of(files[0], responses, settings.instrument)  # type: ignore[union-attr]
    return responses.split(settings.split) if settings.split else responses


def _respondent_of(path: Path, responses: Responses, scale: str | None) -> str:
    name, *others = psychometrics.read_responses(path, scale=scale).respondents
    if others or name not in responses.respondents:
        raise InputError(
            f"reference={path} is not one respondent with a name of its own. Give it as an input, "
            f"and choose from: {', '.join(responses.respondents)}."
        )
    return name


_TEXT = (
    *("formula", "subscale", "residuals"),
    *("out", "split", "instrument", "first", "second", "reference", "respondent", "like"),
)
COMMANDS = {
    function.__name__: Command(function, f"analysis_{function.__name__}", _TEXT, past_the_groups)
    for function in (
        report,
        ttest,
        fit,
        compare,
        predict,
        regress,
        contrast,
        check,
        design,
        norms,
        publish,
    )
}
