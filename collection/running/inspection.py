"""Runs that are on disk: how far each has come, and what today's parser makes of its replies."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from collection.asking.database import is_in_use, only_process_in
from collection.asking.store import FILE_NAME, open_store
from collection.base.requests import Reply
from collection.planning.plan import Plan, stored_plan
from collection.planning.resuming import refuse_to_lose_answers
from collection.running.descriptions import describe_outcomes, excerpt, warnings_of_loss
from collection.running.results import answers_of
from collection.running.rewriting import rewrite
from psychometrics.answers.responses import Responses
from psychometrics.answers.run_folders import table_in, unwritten_runs
from psychometrics.answers.tasks import FILE_NAME as TASKS
from psychometrics.answers.tasks import read_tasks
from psychometrics.base.errors import InputError
from psychometrics.base.progress import say
from psychometrics.printing.layout import printable
from psychometrics.readers import read_responses


def run_folders(inputs: Sequence[Path]) -> list[Path]:
    roots = [each.parent if each.name == FILE_NAME else each for each in inputs] or [
        Path("outputs")
    ]
    found = sorted({path.parent for root in roots for path in root.expanduser().rglob(FILE_NAME)})
    if not found:
        raise InputError(f"There is no run in {', '.join(map(str, roots))}. Name a run's folder.")
    return found


def status(folder: Path, samples: int) -> str:
    with open_store(folder) as store:
        plan, batches = stored_plan(store, folder), store.batches()
    is_running = is_in_use(folder)
    state = "running" if is_running else "complete" if plan.ledger.complete else "incomplete"
    done = 100 * (len(plan.ledger.requests) - len(plan.ledger.pending)) // len(plan.ledger.requests)
    heading = f"{folder}: {plan.settings.model.name}, {state}, {done}% done"
    waiting = [f"Batch {name} holds {len(calls):,} calls." for (_, name), calls in batches.items()]
    if times := [reply.received for own in plan.ledger.replies.values() for reply in own]:
        heading += f", last call at {max(times)}"
    lines = [printable(heading), describe_outcomes(plan), *waiting]
    if not is_running:
        lines += _state_of_the_table(folder)
    return "\n".join([*lines, *_samples(plan, samples)])


def _state_of_the_table(folder: Path) -> list[str]:
    """What an analysis of the folder would warn of."""
    if (table := table_in(folder)) is None:
        return list(unwritten_runs([folder]))
    try:
        answers = read_tasks(table) if table.name == TASKS else read_responses(table)
    except InputError as error:
        return [str(error)]
    losses = warnings_of_loss(answers) if isinstance(answers, Responses) else []
    return [*(note for note in answers.notes if note.startswith("Warning")), *losses]


def _samples(plan: Plan, count: int) -> Iterator[str]:
    by_status: dict[str, list[Reply]] = defaultdict(list)
    for name, outcome in plan.ledger.outcomes.items():
        by_status[outcome.status] += plan.ledger.replies.get(name, [])[-1:]
    for kind, replies in by_status.items():
        for reply in replies[: max(count, 0)]:
            text = reply.error or reply.refusal or reply.top_logprobs or reply.text
            yield f"A reply that counts as {kind}:\n{excerpt(text or '(empty)')}"


def reparse(folder: Path) -> str:
    """Write the run's table anew from the stored replies, and say what that changed."""
    with only_process_in(folder), open_store(folder) as store:
        plan = stored_plan(store, folder)
        refuse_to_lose_answers(folder)
        if not plan.ledger.outcomes:
            return f"{folder}: nothing has been asked yet."
        changes = rewrite(answers_of(plan, store.record("starts")), folder)
    say(f"{describe_outcomes(plan)}\nAnswers: {table_in(folder)}")
    again = f" {len(plan.ledger.pending):,} calls remain. Repeat the run's command to make them."
    return f"{folder}: {changes}" + again * bool(plan.ledger.pending)
