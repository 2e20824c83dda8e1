"""`from=FOLDER`: the study of an earlier run, survey or import, read from that folder alone."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from collection.asking.store import FILE_NAME, open_store
from collection.base.settings import Arm
from collection.kinds.arm_scales import Worded
from collection.materials.wording import as_in_arm, our_wording, worded_scale
from collection.planning.records import recorded_scales
from psychometrics.answers.responses import Responses
from psychometrics.answers.run_folders import provenance_beside
from psychometrics.answers.situations import Situation
from psychometrics.base.errors import InputError
from psychometrics.readers import read_responses
from psychometrics.scales import Scale, builtin_scales, is_builtin

STUDY = "study.json"
_OF_A_STUDY = ("scale", "situations", "experiment", "emotions", "design", "seed")
_OF_A_TASK: dict[str, dict[str, Any]] = {
    "refusal": {"rules": False, "judge_budget": None},
    "appraisal": {},
}
"""Each task's settings, and those of them that are reset: a judge belongs with the model."""


@dataclass(frozen=True)
class EarlierStudy:
    settings: dict[str, Any]
    """Those that say what was asked, and not whom."""
    main: Worded | None
    by_arm: Mapping[str, Worded]
    available: list[Situation]
    """Those from which its design selected, or else those that it selected."""
    seen: Mapping[str, list[Situation]]
    """By arm."""


def earlier_study(given: str) -> EarlierStudy:
    folder = Path(given).expanduser()
    if (folder / FILE_NAME).is_file() and "imported" not in provenance_beside(
        folder / "responses.csv"
    ):
        return _of_a_store(folder)
    if not ((folder / STUDY).is_file() and (folder / "responses.csv").is_file()):
        raise InputError(
            f"from={given} must be a folder with a run's {FILE_NAME}, or with the responses.csv "
            f"and {STUDY} of a run, an import, or a survey that somebody has answered."
        )
    return _of_a_table(read_responses(folder / "responses.csv"), folder)


def _asked(settings: Mapping[str, Any], source: str) -> dict[str, Any]:
    """`source` is that of the situations, with `auto` resolved."""
    own = {name: settings[name] for name in _OF_A_STUDY if name in settings}
    own |= {name: settings[name] | reset for name, reset in _OF_A_TASK.items() if name in settings}
    return own | {"situations": {"source": source}}


def _by_arm(
    uses: Iterable[tuple[str, str]], known: Mapping[str, Situation]
) -> dict[str, list[Situation]]:
    seen: dict[str, list[Situation]] = {}
    for arm, name in dict.fromkeys(uses):
        if name:
            seen.setdefault(arm, []).append(known.get(name, Situation(name)))
    return seen


def _of_a_store(folder: Path) -> EarlierStudy:
    with open_store(folder) as store:
        store.check()
        if not (study := store.record("study")):
            raise InputError(f"{folder} holds no plan yet. Repeat the command that began it.")
        settings = store.record("starts")[-1]["settings"]
        labels = [request.labels for request in store.requests().values()]
    main, by_arm = recorded_scales(study, folder) if "scale" in study else (None, {})
    available = [Situation(**each) for each in study["situations"]]
    others = [Situation(**each) for each in study.get("arm_situations", [])]
    uses = (
        (each.get("arm") or each.get("scale", ""), each.get("situation", "")) for each in labels
    )
    seen = _by_arm(uses, {each.id: each for each in (*available, *others)})
    return EarlierStudy(
        _asked(settings, study["fixed"]["situations"]), main, by_arm, available, seen
    )


def _of_a_table(responses: Responses, folder: Path) -> EarlierStudy:
    table, known = responses.table, responses.situations
    record = responses.provenance[0] if responses.provenance else {}
    worded = {
        name: _worded(scale, record.get("wording"), folder)
        for name, scale in responses.scales.items()
    }
    if instruction := record.get("survey", {}).get("instruction"):
        as_read = Arm(instruction=instruction)
        worded = {name: (own[0], as_in_arm(*own, as_read)[1]) for name, own in worded.items()}
    first, *_ = worded.values()
    arm_names = table["arm"].mask(table["arm"] == "", table["scale"])
    seen = _by_arm(zip(arm_names, table["situation"], strict=True), known)
    if "settings" in record:
        settings = _asked(record["settings"], record["situations"])
        arms = settings["experiment"]["arms"]
        uses = dict(zip(arm_names, table["scale"], strict=True))
        by_arm = {name: worded[uses[name]] for name in arms if name in uses}
        plain = (by_arm[name] for name in by_arm if not arms[name]["scale"])
        own = [name for name, arm in arms.items() if arm["situations"] != "same"]
        elsewhere = {each.id for name in own for each in seen.get(name, ())}
        elsewhere -= {each.id for name in seen.keys() - own for each in seen[name]}
        available = [each for each in known.values() if each.id not in elsewhere]
        return EarlierStudy(settings, next(plain, first), by_arm, available, seen)
    available = list(
        ({each.id: each for own in seen.values() for each in own} | {**known}).values()
    )
    most = max(Counter(each.factor for each in available).values(), default=1)
    settings = {"scale": {"source": first[0].id}, "design": {"per_factor": most}}
    settings |= {"situations": {"source": STUDY if available else "none"}}
    settings |= {"seed": record.get("seed", 0)}
    if len(worded) > 1:
        settings["experiment"] = {"arms": {name: {"scale": name} for name in worded}}
    return EarlierStudy(settings, first, worded, available, seen)


def _worded(scale: Scale, wording: str | None, folder: Path) -> Worded:
    """study.json has a scale's items, but not the words around them."""
    is_ours = wording != "emotionbench" and scale == builtin_scales().get(scale.id)
    if scale.items and (is_ours or not is_builtin(scale)):
        return scale, our_wording(scale)
    if not is_builtin(scale):
        raise InputError(f"{folder / STUDY} has no wording for the items of {scale.name}.")
    if (found := worded_scale(scale.id))[1].source != "emotionbench":
        raise InputError(
            f"{folder} was asked in the wording of the EmotionBench release, which has not been "
            "downloaded. Run `evoked fetch`, or set EMOTIONBENCH_DIR to a copy."
        )
    return found
