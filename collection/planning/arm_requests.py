"""What an arm adds to the requests of any kind of task: its model, parameters and levels."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from collection.base.requests import Request
from collection.base.settings import Arm
from collection.kinds.kind import Script


def as_their_arms_ask(script: Script, arms: Mapping[str, Arm]) -> Script:
    # A scale's only arm has no label if it is named after the scale.
    by_scale = defaultdict(list)
    for name, (scale, _) in script.by_arm.worded.items() if script.by_arm else ():
        by_scale[scale.id].append(name)
    unlabelled = {scale: scale for scale, names in by_scale.items() if names == [scale]}

    def in_its_arm(request: Request) -> Request:
        name = request.labels.get("arm") or unlabelled.get(request.labels.get("scale", ""), "")
        arm = arms.get(name)
        if arm is None or not (arm.levels or arm.model or arm.changes_parameters):
            return request
        own = {"model": arm.model, "parameters": arm.own_parameters()}
        return replace(
            request,
            prompt=request.prompt | {key: value for key, value in own.items() if value},
            labels=request.labels | ({"arm": name, **arm.levels} if arm.levels else {}),
        )

    return replace(script, requests=list(map(in_its_arm, script.requests)))
