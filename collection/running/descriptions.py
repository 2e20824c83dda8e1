"""A plan and its outcomes in words."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean
from textwrap import fill, indent
from typing import Any

import pandas as pd

from collection.asking.ledger import Ledger
from collection.base import costs
from collection.base.requests import GAP, Request
from collection.base.settings import TOKEN_LIMITS
from collection.planning.crossing import levels_by_factor
from collection.planning.plan import Plan
from collection.respondents.notices import notices
from collection.respondents.sending import as_sent, models_asked
from collection.respondents.table import server_address
from collection.running.follow_ups import describe_follow_up
from psychometrics.analysis.design import Design, precision, released_variances
from psychometrics.answers.losses import uneven_losses
from psychometrics.answers.responses import Responses
from psychometrics.answers.run_folders import StoreState, store_state
from psychometrics.answers.scores import RELEASED
from psychometrics.printing.layout import printable
from psychometrics.scales import is_builtin

_SHOWN_LINES, _SHOWN_WIDTH = 6, 90


def describe_plan(plan: Plan, *, folder: bool = True) -> str:
    lines = [
        ("Model", _model(plan)),
        *(("Note", note) for note in _notices(plan.ledger)),
        ("From", plan.settings.earlier.folder or ""),
        *plan.kind.describe(plan.script, plan.ledger),
        ("Cells", _cells(plan.ledger)),
        *(("Calls", _calls(plan.ledger)), ("Cost", _cost(plan.ledger))),
        *describe_follow_up(plan),
        ("Folder", str(plan.out) * folder),
    ]
    return "\n".join(f"{name + ':':<12}{text}" for name, text in lines if text)


def _notices(ledger: Ledger) -> list[str]:
    models = models_asked(ledger.settings) if ledger.pending else ()
    return list(dict.fromkeys(note for model in models for note in notices(model)))


def describe_precision(plan: Plan) -> str:
    """What the design would give if the model were as noisy as the paper's models."""
    if plan.settings.experiment.arms or not (plan.script.scales and plan.script.situations):
        return ""
    released = released_variances()
    models = released["respondent"][(released["scale"] == plan.scale.id) & ~released["paired"]]
    if models.empty or not is_builtin(plan.scale):
        return "Precision:  unknown for this scale. Run a pilot, then `evoked design PILOT`."
    same = f"{plan.settings.model.name}{RELEASED}"
    names = [same] if same in set(models) else list(models.unique())
    factors, settings = (
        len({each.factor or each.emotion for each in plan.script.situations}),
        plan.settings.design,
    )
    design = Design(
        factors, len(plan.script.situations) / factors, settings.orders, settings.default_orders
    )
    table = pd.concat(precision(name, design) for name in names)
    table = table[table["scale"] == plan.scale.id]

    def span(column: str, decimals: int) -> str:
        ends = (f"{value:.{decimals}f}" for value in table[column].agg(["min", "max"]))
        return " to ".join(dict.fromkeys(ends))

    like = names[0] if len(names) == 1 else f"the {len(names)} released models"
    text = (
        f"Precision:  if as noisy as {like}, situation means have a reliability of "
        f"{span('reliability', 2)}. 95% intervals are ± {span('factor_tested', 1)} points for a "
        f"factor's tested situations, and ± {span('overall', 1)} overall. `evoked "
        "design` compares other designs."
    )
    if settings.shared_orders:
        text += " Shared orders make intervals wider than this."
    return fill(text, 100, subsequent_indent=" " * 12)


def describe_prompts(plan: Plan) -> str:
    """The first prompt of each kind in each arm, as it will be sent."""
    firsts: dict[tuple[str, str | None], Request] = {}
    for request in plan.ledger.requests:
        title, arm = plan.kind.title(plan.script, request), request.labels.get("arm")
        firsts.setdefault((title, arm), request)
    # Cells that differ only in a parameter have the same prompts.
    shown: dict[tuple[str, str, str | None], list[str]] = {}
    for (title, arm), request in firsts.items():
        text = indent(_prompt(request).replace(GAP, "[an earlier reply]"), "    ")
        key = title, text, None if plan.settings.experiment.cross else arm
        shown.setdefault(key, []).extend([arm] if arm else [])
    return "\n\n".join(
        title + f" in the arm{'s' * (len(arms) > 1)} {', '.join(arms)}" * bool(arms) + f":\n{text}"
        for (title, text, _), arms in shown.items()
    )


def describe_outcomes(plan: Plan) -> str:
    ledger = plan.ledger
    outcomes = ledger.outcomes.values()
    counts = Counter(outcome.status for outcome in outcomes)
    counts["waiting in a batch"] = len(ledger.submitted.keys() - ledger.outcomes.keys())
    counts["not asked"] = len(ledger.requests) - counts.total()
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.most_common() if count)
    lines = [f"{len(ledger.requests):,} {plan.kind.noun(ledger)}: {kinds}."]
    if again := sum(outcome.attempts > 1 for outcome in outcomes):
        lines.append(f"{again:,} were asked again with a reminder of the format.")
    reasons = Counter(f"{each.status}: {each.reason}" for each in outcomes if each.status != "ok")
    lines += [f"  {count:,} x {printable(text[:160])}" for text, count in reasons.most_common(3)]
    if masses := [sum(row) for outcome in outcomes for row in outcome.probabilities]:
        lines.append(
            f"Valid answers held {fmean(masses):.0%} of the probability on average, and "
            f"{min(masses):.0%} at the least."
        )
    if len(names := ledger.reported_models) > plan.settings.n_models:
        listed = ", ".join(f"{printable(name)} ({count:,})" for name, count in names.items())
        lines.append(
            f"Warning: the replies came from more than one model: {listed}. The column "
            "reported_model says which row came from which."
        )
    lines += map(printable, plan.kind.remarks(ledger))
    return "\n".join([*lines, *_calls_made(ledger), *_ways_out(plan)])


def excerpt(reply: str) -> str:
    """Its first lines, indented and safe for a terminal."""
    lines = [printable(line)[:_SHOWN_WIDTH] for line in reply.splitlines()]
    if len(lines) > _SHOWN_LINES:
        lines[_SHOWN_LINES:] = [f"({len(lines) - _SHOWN_LINES} more lines)"]
    return indent("\n".join(lines), "    ")


def warnings_of_loss(responses: Responses) -> list[str]:
    return [f"Warning: {printable(sentence)}" for sentence in uneven_losses(responses)]


def _calls_made(ledger: Ledger) -> Iterator[str]:
    replies = [reply for own in ledger.replies.values() for reply in own]
    if faults := Counter(reply.fault for reply in replies if reply.error):
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in faults.most_common())
        yield f"{faults.total():,} of {len(replies):,} calls failed, retries included: {kinds}."
    if any(used := costs.total(filter(None, map(costs.reported_tokens, replies)))):
        yield f"Tokens: {used.prompt:,} in prompts and {used.completion:,} in replies."
    if ledger.settings.model.prices.are_set:
        spent, unknown = ledger.spending
        cap = "" if ledger.settings.budget is None else f" of budget={ledger.settings.budget:g}"
        more = f", and up to {costs.money(unknown)} on calls that returned no token count"
        yield f"Spent: {costs.money(spent)}{cap}{more * bool(unknown)}."


def _ways_out(plan: Plan) -> Iterator[str]:
    ledger = plan.ledger
    cut_off = sum(
        outcome.status != "ok"
        and any(r.finish_reason == "length" for r in ledger.replies.get(name, ()))
        for name, outcome in ledger.outcomes.items()
    )
    if cut_off:
        arms = plan.settings.experiment.arms.values()
        sent = plan.settings.model.sent_parameters()
        limit = next(
            (f"model.{name}={sent[name]}" for name in TOKEN_LIMITS if name in sent),
            "the server's own; model.max_tokens= or model.max_completion_tokens= sets another",
        )
        if any(arm.own_parameters().keys() & TOKEN_LIMITS for arm in arms):
            limit = f"an arm's own, or else {limit}"
        yield (
            f"Replies to {cut_off:,} were cut off at the token limit ({limit}). Raise it in a "
            "new run; a model's reasoning counts towards it, and the context size caps it."
        )
    if ledger.rejected:
        yield (
            f"The server rejected {len(ledger.rejected):,} prompts and answered others, so those "
            "count as missing. The same command tries them again."
        )
    if not ledger.complete and any(each.status == "ok" for each in ledger.outcomes.values()):
        folder = shlex.quote(str(plan.out))
        advice = f"`evoked report {folder}` analyses what is stored so far"
        if store_state(plan.out) is StoreState.AHEAD:
            writing = f"`evoked reparse {folder}` writes a stopped run's answers."
            advice = f"{writing} Then {advice}"
        yield f"{advice}."


def _model(plan: Plan) -> str:
    model = plan.settings.model
    draws = model.format == "probabilities" and bool(plan.script.scales)
    drawn = "; answers are seeded draws from its probabilities" * draws
    if server_address(model) is None:
        return f"{model.name} on this machine{drawn}"
    parameters = {"temperature": "left to the server", **as_sent(model).sent_parameters()}
    for arm in plan.settings.experiment.arms.values():
        parameters |= dict.fromkeys(arm.own_parameters(), "by arm")
    listed = ", ".join(f"{name} {value}" for name, value in parameters.items())
    return f"{model.name} at {server_address(model)}, {listed}{drawn}"


def _calls(ledger: Ledger) -> str:
    text = f"{len(ledger.pending) - len(ledger.submitted):,} to make"
    if stored := len(ledger.requests) - len(ledger.pending):
        text += f"; {stored:,} are already stored"
    if ledger.submitted:
        text += f"; {len(ledger.submitted):,} wait in a batch"
    if any(request.reminders for request in ledger.pending) and ledger.settings.reasks:
        text += f"; up to {ledger.settings.reasks} more for each unreadable reply"
    if (
        ledger.settings.model.items_per_prompt == 1
        and ledger.settings.model.format != "probabilities"
    ):
        text += ". With one item a prompt, further orders only repeat the same prompts"
    return text


def _cells(ledger: Ledger) -> str:
    """A table of what each cell of a crossed experiment has left to ask."""
    settings, model = ledger.settings, ledger.settings.model
    if not (factors := levels_by_factor(settings.experiment)):
        return ""
    pending: dict[Any, list[Request]] = {each.labels.get("arm"): [] for each in ledger.requests}
    for request in ledger.pending:
        if request.id not in ledger.submitted:
            pending[request.labels.get("arm")].append(request)
    usual, arms = _tokens_of_a_stored_call(ledger), settings.experiment.arms
    rows = []
    for name in filter(pending.__contains__, arms):
        tokens = _expected_tokens(ledger, pending[name], usual)
        rows.append([*arms[name].levels.values(), f"{len(pending[name]):,}", _roughly(sum(tokens))])
        rows[-1].append(costs.money(costs.price(model, tokens, batch=settings.batch)))
    is_served = server_address(model) is not None
    header = [
        *factors,
        "calls",
        *["tokens"] * is_served,
        *["cost"] * (is_served and model.prices.are_set),
    ]
    table = [header, *(row[: len(header)] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    aligns = "<" * len(factors) + ">" * (len(header) - len(factors))
    lines = ("  ".join(map("{:{}{}}".format, row, aligns, widths)) for row in table)
    return f"\n{' ' * 12}".join(lines)


def _tokens_of_a_stored_call(ledger: Ledger) -> costs.Tokens | None:
    if any(request.needs for request in ledger.pending):  # Those will be longer.
        return None
    own = (ledger.replies.get(request.id, ()) for request in ledger.requests)
    replies = (reply for each in own for reply in each if not reply.error)
    if not (used := list(filter(None, map(costs.reported_tokens, replies)))):
        return None
    answered = sum(bool(outcome.attempts) for outcome in ledger.outcomes.values())
    return costs.Tokens(*(n / answered for n in costs.total(used)))


def _expected_tokens(
    ledger: Ledger, requests: Sequence[Request], usual: costs.Tokens | None
) -> costs.Tokens:
    if usual:
        return costs.Tokens(*(n * len(requests) for n in usual))
    return costs.total(costs.expected_tokens(ledger.settings.model, each) for each in requests)


def _roughly(count: float) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"


def _cost(ledger: Ledger) -> str:
    settings, model = ledger.settings, ledger.settings.model
    if not ledger.pending or server_address(model) is None:
        return ""
    usual = _tokens_of_a_stored_call(ledger)
    tokens = _expected_tokens(ledger, ledger.pending, usual)
    basis = "based on the stored calls" if usual else "reasoning aside"
    prompt, reply = map(_roughly, tokens)
    text = f"roughly {prompt} prompt and {reply} reply tokens, {basis}"
    if not model.prices.are_set:
        return f"{text} (model.prices.input= and model.prices.output= turn this into a price)"
    expected = costs.price(model, tokens, batch=settings.batch)
    text = f"about {costs.money(expected)}, for {text}"
    if settings.budget is not None and ledger.committed + expected > settings.budget:
        text += f". budget={settings.budget:g} will probably stop the run early"
    return text


def _prompt(request: Request) -> str:
    if messages := request.prompt.get("messages"):
        return "\n".join(f"[{message['role']}] {message['content']}" for message in messages)
    first, *others = request.prompt["questions"]
    return first + f"\n[and {len(others)} more like it, one an item]" * bool(others)
