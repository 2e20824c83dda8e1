"""The whole job: plan, ask what is left, write responses.csv, and hand over to analysis."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import psychometrics
from collection.asking.database import only_process_in
from collection.asking.store import FILE_NAME, Store, open_store
from collection.asking.waves import ask
from collection.base.errors import IncompleteRunError
from collection.base.settings import RunSettings
from collection.kinds.kind import Answers, FollowUp
from collection.planning.crossing import expanded
from collection.planning.identity import run_folder
from collection.planning.plan import Plan, make_plan
from collection.planning.validation import check
from collection.respondents.sending import models_asked
from collection.respondents.table import make_respondent
from collection.running import finished
from collection.running.descriptions import describe_outcomes, describe_plan, warnings_of_loss
from collection.running.follow_ups import follow_up_of, in_terms_of, plan_follow_up
from collection.running.overrides import compose
from collection.running.results import answers_of, start_record
from collection.running.rewriting import rewrite
from psychometrics.answers.responses import Responses
from psychometrics.answers.run_folders import table_in
from psychometrics.answers.tasks import Tasks
from psychometrics.base.errors import EvokedError, InputError
from psychometrics.base.files import file_hash
from psychometrics.base.progress import say
from psychometrics.models.ahead import compiling_ahead
from psychometrics.reporting.terminal import announce, check_show
from psychometrics.reporting.writing import exports_named


def plan(*overrides: str, **settings: Any) -> Plan:
    """What `run` would ask with the same arguments. Asks nothing, and needs no key."""
    return make_plan(compose(overrides, settings))


def run(*overrides: str, **settings: Any) -> Answers:
    """Collect a study, or resume it, and analyse it unless `analyse=False`.

    Settings are the command's, as keywords, as overrides, or both. `model` may also be a
    function, which is given the chat messages and returns the reply's text. The result is
    `Tasks` for an experiment that asks no questionnaires, and otherwise `Responses`.

        run(model="local", experiment="quick")
        run("model.name=llama3.1:8b", model="ollama", emotions=["anger"], design={"orders": 3})
        run(model="gpt-5.4-mini", from_="outputs/survey_panas")
    """
    function = settings["model"] if callable(settings.get("model")) else None
    return run_study(compose(overrides, settings), function)


def run_study(settings: RunSettings, function: Callable[..., Any] | None = None) -> Answers:
    check(settings := expanded(settings))
    check_show(settings.show)
    exports_named(settings.also)
    out = run_folder(settings)
    with ExitStack() as ahead:

        def before_asking() -> None:
            if settings.analyse:
                ahead.enter_context(compiling_ahead())

        responses = _as_finished(settings, out) or _collected(settings, function, before_asking)
        responses = responses.collected_in(out) if isinstance(responses, Responses) else responses
        if settings.analyse:
            with only_process_in(out):
                _analyse(responses, out, settings)
    if not settings.analyse and isinstance(responses, Responses):
        for warning in warnings_of_loss(responses):
            say(warning)
    return responses


def _as_finished(settings: RunSettings, out: Path) -> Answers | None:
    if not (out / FILE_NAME).exists():
        return None
    with only_process_in(out):
        if (found := finished.unchanged(settings, out)) is None:
            return None
    responses, account = found
    say(f"{account}\nAnswers: {out / 'responses.csv'}")
    return responses


def _collected(
    settings: RunSettings, function: Callable[..., Any] | None, before_asking: Callable[[], None]
) -> Answers:
    inputs = finished.inputs_of(settings)
    study, responses = collect(partial(make_plan, settings), function, before_asking)
    if (follow_up := follow_up_of(study)) and follow_up.script.requests:
        return _followed_up(study, follow_up)
    if isinstance(responses, Responses) and not study.ledger.pending:
        account = f"{describe_plan(study, folder=False)}\n{describe_outcomes(study)}"
        with only_process_in(study.out), open_store(study.out) as store:
            if study.ledger.is_current(store):
                finished.seal(study, store, responses, account, inputs)
    return responses


def _followed_up(study: Plan, follow_up: FollowUp) -> Answers:
    with only_process_in(study.out), open_store(study.out) as store:
        try:
            with in_terms_of(follow_up):
                collect(partial(plan_follow_up, follow_up))
        finally:
            answers = answers_of(study, store.record("starts"))
            answers.write(study.out)
    return answers


def collect(
    planner: Callable[[], Plan],
    function: Callable[..., Any] | None = None,
    before_asking: Callable[[], None] = lambda: None,
) -> tuple[Plan, Answers]:
    """Ask what the plan lacks. However that ends, the folder's responses.csv is current."""
    study = planner()
    say(describe_plan(study))
    # Before the folder is made, so that a missing key leaves nothing behind.
    model, asked = study.settings.model, models_asked(study.settings)
    respondent = make_respondent(model, function, asked) if study.ledger.pending else None
    if respondent and (follow_up := follow_up_of(study)):
        with in_terms_of(follow_up):
            make_respondent(follow_up.settings.model)
    with only_process_in(study.out), open_store(study.out) as store:
        if not study.ledger.is_current(store):  # Another process was at work until now.
            study = planner()
        starts = _save(study, store)
        responses = _read_anew(study := study.refreshed(store), starts)
        if respondent:
            del responses  # A large table is not worth its memory while the run goes on.
            before_asking()
            try:
                ask(study.ledger, store, respondent)
            except BaseException:
                # On a full disk this fails too, and must not hide the first error.
                with suppress(OSError):
                    _write(study := study.refreshed(store), starts)
                    _give_account(study)
                raise
            responses = _write(study := study.refreshed(store), starts)
        _give_account(study)
    if (ledger := study.ledger).submitted:
        raise IncompleteRunError(
            f"{len(ledger.submitted):,} calls wait in a batch, which may take 24 hours. The same "
            "command collects them."
        )
    if responses is None or not ledger.complete:
        raise IncompleteRunError(
            f"The run is incomplete: {len(ledger.pending):,} calls failed. The same command asks "
            "only those again."
        )
    return study, responses


def _read_anew(study: Plan, starts: list[dict[str, Any]]) -> Answers | None:
    """Before any call, as today's parser may find that a stored reply must be asked again."""
    if not study.ledger.outcomes:
        return None
    changes = rewrite(answers := answers_of(study, starts), study.out)
    if changes.copy:
        say(f"The stored replies were parsed again. {changes}")
    return answers


def _write(study: Plan, starts: list[dict[str, Any]]) -> Answers | None:
    if not study.ledger.outcomes:
        return None
    (answers := answers_of(study, starts)).write(study.out)
    return answers


def _give_account(study: Plan) -> None:
    if study.ledger.outcomes:
        say(f"{describe_outcomes(study)}\nAnswers: {table_in(study.out)}")


def _save(study: Plan, store: Store) -> list[dict[str, Any]]:
    """Store the plan, and give the record of each start."""
    begun = study.ledger.submitted or any(
        outcome.attempts for outcome in study.ledger.outcomes.values()
    )
    starts, start = store.record("starts") if begun else [], start_record(study.settings)
    cap = starts[-1]["settings"].get("budget") if starts else None
    if cap is not None and study.settings.budget is None:
        if study.ledger.pending:
            raise InputError(
                f"This run had budget={cap:g}. Give budget= again, or a larger one to raise it."
            )
        start["settings"]["budget"] = cap
    if starts:
        study.kind.check_resume(study.settings, starts[-1]["settings"])
    if study.ledger.pending or not starts or starts[-1]["settings"] != start["settings"]:
        starts.append(start)
    store.save_plan(study.ledger.requests, study=study.study_record(), starts=starts)
    store.write_off_lost_calls()
    return starts


def _analyse(responses: Answers, out: Path, settings: RunSettings) -> None:
    sampling = psychometrics.Sampling(seed=settings.seed)
    name = "tasks.csv" if isinstance(responses, Tasks) else "responses.csv"
    source = (f"{out.resolve().name}/{name}", file_hash(out / name))
    report = psychometrics.report(
        replace(responses, sources=(source,)), out, sampling=sampling, also=settings.also
    )
    announce(report, probability=sampling.interval, show=settings.show)
    if reason := report.absent.get("effects"):
        raise EvokedError(f"The answers are stored in {out}. {reason}")
