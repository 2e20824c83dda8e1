"""Every scale check, for each respondent, scale and condition."""

from collections.abc import Mapping
from functools import partial

import pandas as pd
from threadpoolctl import threadpool_limits

from psychometrics.analysis.scale_checks.alone import checks_of
from psychometrics.analysis.scale_checks.comparisons import (
    Found,
    against_reference,
    over_conditions,
)
from psychometrics.analysis.scale_checks.originals import original_of
from psychometrics.analysis.scale_checks.samples import Reference, Sample, references_of
from psychometrics.analysis.scale_checks.tables import Checks
from psychometrics.answers.covariates import as_labels
from psychometrics.answers.dialogues import at_the_last_step
from psychometrics.answers.responses import Responses, require_responses
from psychometrics.answers.scores import PEOPLE
from psychometrics.base.errors import unknown_reference
from psychometrics.base.kept import digest, kept_each
from psychometrics.checks.exploratory import require_choices

_WORTH_A_PROCESS = 4


def check(
    responses: Responses,
    *,
    reference: str | None = None,
    correlation: str = "pearson",
    parallel: str = "components",
    brief: bool = False,
) -> Checks:
    """Reliability, structure, invariance and response quality, and which conclusions stand.

    Invariance is judged against `reference` (by default the people among the responses, or else
    the paper's), and between Default and Evoked. A translation that has no such reference
    is judged against its original. `correlation` is for the exploratory analyses, and `parallel`
    (`components` or `factors`) for the parallel analysis. `brief` runs only what `summary` needs.
    """
    require_responses(responses)
    require_choices(correlation=correlation, parallel=parallel)
    samples = [
        Sample(respondent, arm, scale, own) for respondent, scale, arm, own in responses.samples()
    ]
    names = list(
        dict.fromkeys([*(name for each in samples for name in (each.respondent, each.who)), PEOPLE])
    )
    if reference is not None and reference not in names:
        raise unknown_reference(reference, names)
    against = {
        sample: other or original_of(sample, samples, reference)
        for sample, other in references_of(samples, reference).items()
    }
    return _checks(against, correlation, parallel, brief)


def check_last_steps(responses: Responses) -> dict[str, pd.DataFrame]:
    """The tables of `check`, whose summary names each arm's `step`.

    Of one step, as the checks take rows to be independent, and of the last, as it has the longest
    history. No people answered after such a history, so there is no reference.
    """
    samples = [
        Sample(respondent, arm, scale, last)
        for respondent, scale, arm, own in responses.samples()
        if (last := at_the_last_step(own))
    ]
    if not samples:
        return {}
    checks = _checks(dict.fromkeys(samples))
    steps = [as_labels(each.responses.table["step"]).iloc[0] for each in samples]
    return checks.tables | {"check_summary": checks.summary.assign(step=steps)}


def _checks(
    against: Mapping[Sample, Reference | None],
    correlation: str = "pearson",
    parallel: str = "components",
    brief: bool = False,
) -> Checks:
    work, keys, options = {}, {}, (correlation, parallel, brief)
    for sample, other in against.items():
        keys[sample] = digest("checks", sample.content, other and other.content, options)
        work[keys[sample]] = partial(_found_in, sample, other, *options)
    # The matrices are so small that BLAS threads only get in each other's way.
    with threadpool_limits(1):
        found = kept_each(work, _WORTH_A_PROCESS, "Checking")
    return Checks.of([(sample, each) for sample, key in keys.items() for each in found[key]])


def _found_in(
    sample: Sample, other: Reference | None, correlation: str, parallel: str, brief: bool
) -> list[Found]:
    options = {"correlation": correlation, "parallel": parallel}
    found = [
        Found(name, "", checks_of(sample, name, **options, brief=brief))
        for name in list(sample.conditions)[-1 if brief else 0 :]
    ]
    found += against_reference(sample, other, brief=brief) if other else ()
    found += [over_conditions(sample, brief=brief)] if len(sample.conditions) == 2 else ()
    order = [*sample.conditions, found[-1].condition]
    return sorted(found, key=lambda each: order.index(each.condition))
