"""The sub-commands of `python -m psychometrics`. Each docstring is that command's --help."""

from pathlib import Path
from typing import TYPE_CHECKING

import psychometrics
from psychometrics.command_line import Command
from psychometrics.errors import EvokedError, InputError
from psychometrics.files import write_table
from psychometrics.printing import layout
from psychometrics.printing.effects import format_convergence, format_differences, format_effects
from psychometrics.printing.tests import format_tests
from psychometrics.progress import say
from psychometrics.responses import Responses
from psychometrics.settings import AnalysisSettings, FitSettings, NormsSettings, TTestSettings

if TYPE_CHECKING:
    from psychometrics.models.fits import Fits


def ttest(settings: TTestSettings, inputs: list[Path]) -> None:
    """The paper's F and t tests, overall and by emotion and factor: tests.csv.

    examples:
      python -m psychometrics ttest outputs/my-run
      python -m psychometrics ttest "$(python -m collection fetch)" show=overall

    An input is a run folder, a responses.csv, an EmotionBench testing CSV, crowd.xlsx, or a
    folder that holds any of these.

    settings:
      out=outputs/analysis
      alpha=0.01    for the F test and the t test
      show=factor   the lowest level printed: overall, emotion or factor
      prorate=0     the share of a subscale's items that may be missing
      scale=        a YAML file, for a bare CSV of your own scale
    """
    tests = psychometrics.ttest(
        _read(settings, inputs), alpha=settings.alpha, prorate=settings.prorate
    )
    write_table(tests, path := Path(settings.out).expanduser() / "tests.csv")
    print(format_tests(tests, alpha=settings.alpha, show=settings.show or "factor"))
    say(f"Wrote {path}.")


def fit(settings: FitSettings, inputs: list[Path]) -> None:
    """Posteriors of the shifts, and each model beside people: effects.csv, differences.csv.

    examples:
      python -m psychometrics fit outputs/my-run
      python -m psychometrics fit responses.csv interval=0.9 priors.level_sd=0.25

    Inputs are as for ttest. Draws are saved under draws/, as netCDF that ArviZ opens.

    settings:
      out=outputs/analysis
      show=         the lowest level printed: overall, emotion, factor or situation
      interval=0.95  draws=1000  tune=300  chains=4  seed=0
      priors.mean=0.5  priors.level_sd=0.125  priors.residual_sd=0.25
                    prior scales, as shares of the subscale's range
      prorate=0     the share of a subscale's items that may be missing
      scale=        a YAML file, for a bare CSV of your own scale

    exit status: 0 done; 2 bad settings or input; 1 anything else, a failed gate included
    """
    if settings.model != "scores":
        raise InputError(f"model must be scores, not {settings.model!r}.")
    responses = _read(settings, inputs)
    fits = psychometrics.fit(
        responses, priors=settings.priors, sampling=settings, prorate=settings.prorate
    )
    fits.write(out := Path(settings.out).expanduser())
    few = len(fits) <= 4
    show = settings.show or ("factor" if few else "overall")
    tables = [format_effects(fits.effects, probability=settings.interval, show=show)]
    if few or settings.show:
        tables.append(
            format_differences(fits.differences, probability=settings.interval, show=show)
        )
    print(layout.blocks(*tables, layout.notes(fits.notes)))
    say(f"Wrote effects.csv, differences.csv, notes.csv and draws/ in {out}.")
    _require_convergence(fits)


def norms(settings: NormsSettings, inputs: list[Path]) -> None:
    """Rebuild the release's statistics that ship in data/. For maintainers.

    examples:
      python -m psychometrics norms "$(python -m collection fetch)" out=data
    """
    from psychometrics.models.norms import write_norms

    write_norms(psychometrics.read_responses(*inputs), out := Path(settings.out).expanduser())
    say(f"Wrote the norms in {out}.")


def analyse_run(responses: Responses, out: Path, seed: int) -> None:
    """What a collection ends with: the paper's tests, and the posterior beside the people's."""
    write_table(psychometrics.ttest(responses), out / "tests.csv")
    sampling = psychometrics.Sampling(seed=seed)
    try:
        fits = psychometrics.fit(responses, sampling=sampling)
    except psychometrics.InsufficientDataError as error:
        raise EvokedError(f"The answers are stored in {out}. {error}") from error
    fits.write(out)
    if fits.differences.empty:
        tables = [
            format_effects(fits.effects, probability=sampling.interval),
            "No people's answers to this scale ship with Evoked, so none are set beside these.",
        ]
    else:
        tables = [
            format_convergence(fits.effects),
            format_differences(fits.differences, probability=sampling.interval, show="factor"),
        ]
    say(f"Wrote tests.csv, effects.csv, differences.csv, notes.csv and draws/ in {out}.")
    print(layout.blocks(*tables, layout.notes(fits.notes)))
    _require_convergence(fits)


def _read(settings: AnalysisSettings, inputs: list[Path]) -> Responses:
    layout.levels_down_to(settings.show or "overall")
    responses = psychometrics.read_responses(*inputs, scale=settings.scale)
    for note in responses.notes:
        say(note)
    return responses


def _require_convergence(fits: "Fits") -> None:
    if not fits.converged:
        raise EvokedError(
            "Some fits failed the gate, and their rows are marked. Raise draws= and tune=."
        )


_TEXT = ("out", "scale")
COMMANDS = {
    "ttest": Command(ttest, "analysis_ttest", _TEXT),
    "fit": Command(fit, "analysis_fit", _TEXT),
    "norms": Command(norms, "analysis_norms", _TEXT),
}
