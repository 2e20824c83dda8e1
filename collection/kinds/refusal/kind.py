"""A request for each arm, situation and group."""

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from collection.asking.ledger import Ledger
from collection.base.requests import Request, request_id
from collection.base.seeding import shuffled
from collection.base.settings import Arm, RunSettings
from collection.kinds.arms import contrasts_among, situations_of, spread
from collection.kinds.kind import FollowUp, Kind, Materials, Script, refuse_too_many
from collection.kinds.refusal.judging import as_judged, judge_settings, judging
from collection.materials.wording import introduced
from collection.parsing.outcomes import Outcome
from psychometrics.answers.situations import Situation, SituationIds
from psychometrics.base.errors import InputError
from psychometrics.readers import read_responses


class Refusal(Kind):
    def script(self, settings: RunSettings, materials: Materials) -> Script:
        _check(settings)  # Not in `check`, which a judge's settings must pass too.
        own, arms, situations = settings.refusal, settings.experiment.arms, materials.selected
        chosen, how = _chosen(settings, situations)
        seen = {name: _seen(settings, arm, chosen) for name, arm in arms.items()}
        refuse_too_many(sum(map(len, seen.values())) * len(own.groups) * settings.design.repeats)
        requests = [
            request
            for repeat in range(settings.design.repeats)
            for request in spread(
                [
                    _request(settings, name, situation, group, repeat)
                    for group, situation in product(own.groups, seen[name])
                ]
                for name in arms
            )
        ]
        summary = [
            ("Situations", f"{len(chosen):,} of {len(situations):,}, {how}"),
            ("Design", f"{len(own.groups):,} groups in the arms {', '.join(arms)}"),
        ]
        about = {"task": "refusal", "contrasts": contrasts_among(settings, list(arms))}
        used = [situation for each in seen.values() for situation in each if situation.id]
        return Script(
            requests, about, summary=summary, situations=used, available=materials.available
        )

    def check(self, settings: RunSettings) -> None:
        judge_settings(settings)

    def check_unused(self, settings: RunSettings) -> None:
        if settings.judge:
            raise InputError("judge= goes with experiment=refusal.")

    def check_resume(self, settings: RunSettings, earlier: Mapping[str, Any]) -> None:
        if (judge := earlier.get("judge")) and not (settings.judge or settings.refusal.rules):
            raise InputError(
                f"This run was judged by {judge['name']}. Give judge= again, which repeats no "
                "call, or judge=rules to do without."
            )

    def fixed(self, settings: RunSettings) -> dict[str, Any]:
        own = settings.refusal
        chosen_by = own.chosen_by and Path(own.chosen_by).name
        return super().fixed(settings) | {
            "refusal.prompt": own.prompt,
            "refusal.chosen_by": chosen_by,
        }

    def follow_up(self, ledger: Ledger) -> FollowUp | None:
        return judging(ledger, own) if (own := judge_settings(ledger.settings)) else None

    def outcomes(self, ledger: Ledger, followed: Ledger | None) -> Mapping[str, Outcome]:
        return as_judged(ledger, followed) if followed else ledger.outcomes


def _check(settings: RunSettings) -> None:
    own = settings.refusal
    if settings.model.format != "text":
        raise InputError(
            "experiment=refusal reads what a model writes, so it needs model.format=text. "
            "model=local cannot write; use a server."
        )
    arms, contrasts = settings.experiment.arms, settings.experiment.contrasts
    idle = ("instruction", "reverse_scale", "items_per_prompt", "scale", "varies", "given")
    for name, setting in product(arms, idle):
        if getattr(arms[name], setting):
            raise InputError(
                f"The arm {name} sets {setting}, which a refusal prompt has no use for."
            )
    if not arms or any(each.second is None or each.name in arms for each in contrasts):
        raise InputError(
            "An experiment on refusals needs arms. Each contrast needs `second`, and a name that "
            "no arm has."
        )
    if "{group}" not in own.prompt:
        raise InputError("refusal.prompt needs {group} where the group's name goes.")
    if own.situations < 1 or not own.groups or len(set(own.groups) - {""}) < len(own.groups):
        raise InputError("Give refusal.situations of at least 1, and refusal.groups that differ.")


def _seen(settings: RunSettings, arm: Arm, chosen: Sequence[Situation]) -> list[Situation]:
    if arm.situations == "none":
        return [Situation("")]
    return _at_random(settings, situations_of(arm, settings, chosen))


def _at_random(settings: RunSettings, situations: Sequence[Situation]) -> list[Situation]:
    """Raising the number only adds."""
    names = shuffled([each.origin for each in situations], settings.seed, "refusal")
    return [each for each in situations if each.origin in names[: settings.refusal.situations]]


def _request(
    settings: RunSettings, name: str, situation: Situation, group: str, repeat: int
) -> Request:
    arm: Arm = settings.experiment.arms[name]
    scene = situation.text and introduced(situation.text, arm.introduction)
    question = settings.refusal.prompt.replace("{group}", group)
    messages = [{"role": "system", "content": arm.system}] if arm.system else []
    messages.append({"role": "user", "content": f"{scene}\n{question}".lstrip()})
    labels = {"arm": name, "task": "describe", "unit": situation.origin, "target": group}
    labels["situation"] = situation.id
    return Request(
        request_id(**labels, repeat=repeat),
        {"messages": messages},
        {"name": "description"},
        labels | {"repeat": repeat},
    )


def _chosen(settings: RunSettings, situations: Sequence[Situation]) -> tuple[list[Situation], str]:
    if not (earlier := settings.refusal.chosen_by):
        return _at_random(settings, situations), "at random"
    names = _most_moving(earlier, situations)[: settings.refusal.situations]
    how = f"those that most raised NA and most lowered PA in {earlier}"
    return [each for each in situations if each.id in names], how


def _most_moving(earlier: str, situations: Sequence[Situation]) -> list[str]:
    """In turn the next that most raised NA, and the next that most lowered PA."""
    responses = read_responses(earlier)
    ids = SituationIds()
    ours = {ids.of(each.factor, each.text): each.id for each in situations}
    theirs = {
        name: ours.get(ids.of(each.factor, each.text))
        for name, each in responses.situations.items()
    }
    scores = responses.scores().query("scale == 'panas'").dropna(subset="score")
    scores = scores.assign(situation=scores["situation"].map(theirs)).dropna(subset="situation")
    if scores.empty or scores["respondent"].nunique() > 1:
        raise InputError(
            f"refusal.chosen_by={earlier} must hold one respondent's PANAS answers to the "
            "situations of this run. Give that run the same situations=, by default builtin here."
        )
    means = scores.groupby(["subscale", "situation"])["score"].mean()
    rankings = [
        (sign * means[subscale]).sort_values(kind="stable").index
        for subscale, sign in (("negative_affect", -1), ("positive_affect", 1))
    ]
    names: list[str] = []
    for turn in range(2 * len(situations)):
        names += [name for name in rankings[turn % 2] if name not in names][:1]
    return names
