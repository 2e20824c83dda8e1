"""The scales in a store's `study` record, as each release has kept them."""

from pathlib import Path
from typing import Any

from collection.asking.store import FILE_NAME
from collection.kinds.arm_scales import Worded
from collection.materials.wording import Wording
from collection.planning.identity import ARM
from psychometrics.scales.loading import scale_from_dict


def recorded_scales(study: dict[str, Any], out: Path) -> tuple[Worded, dict[str, Worded]]:
    """That of `scale=`, and each arm's in the order of `ArmScales`."""

    def worded(record: dict[str, Any]) -> Worded:
        scale = scale_from_dict(record["scale"], source=str(out / FILE_NAME))
        return scale, Wording(**record["wording"])

    main = worded(study)
    records = study["scales_by_arm"] if "scales_by_arm" in study else _by_file_name(study)
    return main, {name: worded(each) if each else main for name, each in records.items()}


def _by_file_name(study: dict[str, Any]) -> dict[str, Any]:
    """Older stores keep a scale under its file's name, and the last arm worded the Default."""
    arms = {
        name.removeprefix(ARM): study.get("arm_scales", {}).get(arm.get("scale"))
        for name, arm in study["fixed"].items()
        if name.startswith(ARM)
    }
    return dict(reversed(arms.items()))
