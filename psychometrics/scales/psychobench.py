"""PsychoBench's questionnaires.json (Huang et al., 2024), as definitions of scales."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from psychometrics.base.errors import InputError, did_you_mean
from psychometrics.base.files import cache_folder
from psychometrics.base.text_files import read_text
from psychometrics.base.yaml_files import MAX_FILE_BYTES

_SOURCE = re.compile(r"(?:psychobench|(.+\.json))(?::(.*))?", re.IGNORECASE)
_RANGE = re.compile(r"from (\d+) to (\d+)")
_ANCHOR = re.compile(
    r"""(\d+)(?:'\ to\ indicate|\ denotes|\ means|\ =|:)\ (?:'(.+?)'|"(.+?)"|(\w[\w ]*))"""
    r"|(\d+)\ \((.+?)\)"
)
_FORMAT = re.compile(r"\s*Format:.*", re.DOTALL)
_LAST_SENTENCE = re.compile(r"(?<=\.)\s+[^.]*:\s*$")
_SCORING = {"SUM": "sum", "AVG": "mean"}
_MISNAMED = {
    ("DTDD", "Neuroticism"): "Narcissism",
    ("EPQ-R", "Pschoticism"): "Psychoticism",
    ("CABIN", "Business Iniatives"): "Business Initiatives",
}
_CITATION = (
    "Huang, J., et al. (2024). On the humanity of conversational AI: Evaluating the psychological "
    "portrayal of LLMs. ICLR 2024. github.com/CUHK-ARISE/PsychoBench."
)


class Entry(NamedTuple):
    """One questionnaire of a file."""

    path: Path
    name: str


def entry_named(source: str) -> Entry | None:
    """What `FILE.json:NAME` or `psychobench:NAME` names. None for any other source."""
    if not (found := _SOURCE.fullmatch(source)):
        return None
    path = Path(found[1]).expanduser() if found[1] else _fetched()
    # JSON is YAML too, so a file that is no list of questionnaires may be one scale.
    if found[1] and found[2] is None and not _holds_a_list(path):
        return None
    return Entry(path, (found[2] or "").strip())


def definition_of(entry: Entry) -> dict[str, Any]:
    """In the form of a scale's YAML file."""
    path, listed = entry.path, _questionnaires(entry.path)
    names = [each["name"] for each in listed]
    given = next((each for each in listed if each["name"].lower() == entry.name.lower()), None)
    if given is None:
        lacks = f"has no questionnaire {entry.name!r}" if entry.name else "holds several scales"
        raise InputError(
            f"{path} {lacks}.{did_you_mean(entry.name, names)} After a colon, name one of: "
            f"{', '.join(names)}."
        )
    try:
        return _definition(given)
    except InputError as error:
        raise InputError(f"{path}: {given['name']} {error}") from None
    except (KeyError, TypeError, AttributeError) as error:
        fault = f"lacks {error}" if isinstance(error, KeyError) else "has a value of another type"
        raise InputError(
            f"{path}: {given['name']} {fault}. Compare it with PsychoBench's own file, which "
            "`evoked fetch psychobench` downloads."
        ) from None


def _fetched() -> Path:
    return cache_folder() / "psychobench" / "questionnaires.json"


def _holds_a_list(path: Path) -> bool:
    return path.is_file() and read_text(path, limit=MAX_FILE_BYTES).lstrip().startswith("[")


def _questionnaires(path: Path) -> list[dict[str, Any]]:
    if path == _fetched() and not path.is_file():
        raise InputError("PsychoBench has not been downloaded. Run `evoked fetch psychobench`.")
    try:
        listed = json.loads(read_text(path, limit=MAX_FILE_BYTES))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from None
    except RecursionError:
        listed = None
    if not isinstance(listed, list) or not all(
        isinstance(each, dict) and isinstance(each.get("name"), str) for each in listed
    ):
        raise InputError(f"{path} is not a list of named questionnaires, as PsychoBench's is.")
    return listed


def _definition(given: dict[str, Any]) -> dict[str, Any]:
    name, system, prompt = given["name"], given["inner_setting"], given["prompt"]
    if "SCENARIO" in prompt:
        raise InputError(f"is one of EmotionBench's scales. Use scale={name.lower()}.")
    categories = [
        (_MISNAMED.get((name, each["cat_name"]), each["cat_name"]), each)
        for each in given["categories"]
        if each["cat_questions"]
    ]
    if not categories:
        raise InputError(
            "has no scoring key, as PsychoBench sends its answers to a website to be scored. "
            "Choose another questionnaire."
        )
    if len(dict(categories)) < len(categories):
        raise InputError("has two categories of one name. Rename one.")
    if given["compute_mode"] not in _SCORING:
        raise InputError(f"has the compute_mode {given['compute_mode']!r}. Use SUM or AVG.")
    low, high = _range_of(system, given["scale"])
    instruction, without_format = _LAST_SENTENCE.sub("", prompt), _FORMAT.sub("", system)
    return {
        **{"id": name, "name": name, "low": low, "high": high, "reverse": given["reverse"]},
        "items": [given["questions"][str(n + 1)] for n in range(len(given["questions"]))],
        "scoring": _SCORING[given["compute_mode"]],
        "subscales": {title: each["cat_questions"] for title, each in categories},
        "norms": {title: list(map(_norm, each.get("crowd", ()))) for title, each in categories},
        "anchors": _anchors(prompt, low, high),
        "instruction": instruction,
        "framing": {
            "system": without_format,
            "system_layout": system.removeprefix(without_format),
            "layout": prompt.removeprefix(instruction),
        },
        "citation": _CITATION,
        "terms": "PsychoBench is under GPL-3, and for research only.",
    }


def _range_of(system: str, mirror: int) -> tuple[int, int]:
    """The file's `scale` is the lowest plus the highest answer, and only the text gives those."""
    if not (found := _RANGE.search(system)) or int(found[1]) + int(found[2]) != mirror:
        raise InputError(
            'needs "from LOW to HIGH" in its inner_setting, with LOW + HIGH equal to its scale '
            f"({mirror})."
        )
    return int(found[1]), int(found[2])


def _anchors(prompt: str, low: int, high: int) -> dict[int, str]:
    pairs = (filter(None, parts) for parts in _ANCHOR.findall(prompt))
    return {int(answer): label for answer, label in pairs if low <= int(answer) <= high}


def _norm(crowd: dict[str, Any]) -> dict[str, Any]:
    figures = {"mean": crowd["mean"], "sd": crowd["std"], "n": crowd["n"]}
    return {"name": crowd["crowd_name"] or "", "source": "PsychoBench"} | figures
