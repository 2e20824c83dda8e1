"""The releases that we may not ship: finding, downloading and checking them."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import quote
from urllib.request import urlopen

import yaml

from psychometrics.base.errors import EvokedError, InputError, did_you_mean
from psychometrics.base.files import cache_folder, replacing
from psychometrics.base.progress import progress_bar, say

COMMIT = "48f6e1b01c449c213374172b24e6a461b59cd088"

QUESTIONNAIRES = "questionnaires.json"
CATALOGUE = "situations/situations.csv"
TESTED = "results/PANAS Test/gpt-4-PANAS-testing.csv"
"""The tested texts are not all in the catalogue, so they are taken from a result file."""


@cache
def release_files() -> dict[str, dict[str, Any]]:
    """Each file's `bytes` and `sha256`, by its path in the release."""
    return yaml.safe_load(Path(__file__).with_name("release_files.yaml").read_bytes())


@dataclass(frozen=True)
class Release:
    """Files of one of CUHK-ARISE's repositories, at a pinned commit."""

    name: str
    commit: str
    files: Mapping[str, Mapping[str, Any]]
    """As in `release_files`."""
    folder_name: str
    local_copy: str
    """How to do without a download."""

    @property
    def folder(self) -> Path:
        return cache_folder() / self.folder_name

    def is_intact(self, path: Path, name: str) -> bool:
        if not path.is_file():
            return False
        content = path.read_bytes()
        # Git on Windows changes a clone's line endings.
        return self._matches(content, name) or self._matches(content.replace(b"\r\n", b"\n"), name)

    def download(self) -> None:
        """Whatever the cache lacks."""
        missing = [name for name in self.files if not self.is_intact(self.folder / name, name)]
        if not missing:
            return
        size = sum(self.files[name]["bytes"] for name in missing)
        say(
            f"Downloading {len(missing)} file{'s' * (len(missing) > 1)} of the {self.name} release "
            f"({size / 1e6:.1f} MB). Its terms: GPL-3.0, and research use only."
        )
        with progress_bar(size, unit="B", unit_scale=True) as bar:
            for name in missing:
                content = self._content(name)
                with replacing(self.folder / name) as partial:
                    partial.write_bytes(content)
                bar.update(len(content))

    def _matches(self, content: bytes, name: str) -> bool:
        return hashlib.sha256(content).hexdigest() == self.files[name]["sha256"]

    def _content(self, name: str) -> bytes:
        mirror = f"{self.name.upper()}_URL"
        usual = f"https://raw.githubusercontent.com/CUHK-ARISE/{self.name}/{self.commit}"
        base = os.environ.get(mirror) or usual
        way_out = f"Try again, set {mirror} to a mirror, or {self.local_copy}."
        if "@" in base or not base.startswith(("http://", "https://")):
            raise InputError(f"{mirror} must be an http(s) address without credentials.")
        try:
            with urlopen(f"{base.rstrip('/')}/{quote(name)}", timeout=60) as response:
                content = response.read(self.files[name]["bytes"] + 1)
        except (OSError, HTTPException, ValueError) as error:
            problem = f"Could not download {name} from {base}: {error}"
            raise EvokedError(f"{problem}. {way_out}") from error
        if not self._matches(content, name):
            raise EvokedError(f"{name} from {base} fails its checksum, and was not kept. {way_out}")
        return content


_PSYCHOBENCH = Release(
    "PsychoBench",
    "d514fb0810f4c79571b4e13e588ffe7f5daaa24f",
    {
        QUESTIONNAIRES: {
            "bytes": 75059,
            "sha256": "eb5d531edd8f9815eb4495fa3de1ff1a783e2f1b5c8a90a8a527967873906826",
        }
    },
    folder_name="psychobench",
    local_copy="name a copy of your own as scale=FILE.json:NAME",
)


def _emotionbench() -> Release:
    local_copy = "set EMOTIONBENCH_DIR to a local copy"
    return Release(
        "EmotionBench", COMMIT, release_files(), f"emotionbench-{COMMIT[:7]}", local_copy
    )


def is_at_hand() -> bool:
    """A local copy that was named counts even if it is broken, so that its faults are reported."""
    folder, needed = _emotionbench().folder, (QUESTIONNAIRES, CATALOGUE, TESTED)
    return bool(_local_copy()) or all((folder / name).is_file() for name in needed)


def checked_file(name: str) -> Path:
    """The path of one of EmotionBench's files, once it has passed its checksum."""
    local, release = _local_copy(), _emotionbench()
    path = (local or release.folder) / name
    if release.is_intact(path, name):
        return path
    problem = f"differs from the release at commit {COMMIT[:7]}" if path.exists() else "is missing"
    way_out = "Correct or unset EMOTIONBENCH_DIR, then run" if local else "Run"
    raise InputError(f"{path} {problem}. {way_out} `evoked fetch`.")


def fetch(benchmark: str = "emotionbench") -> Path:
    """Download whatever the cache lacks of the EmotionBench release, and return its folder.

    With EMOTIONBENCH_DIR set, that copy is checked and nothing is downloaded.
    `fetch("psychobench")` downloads PsychoBench's questionnaires, and returns that file.
    """
    if benchmark.lower() == "psychobench":
        _PSYCHOBENCH.download()
        return _PSYCHOBENCH.folder / QUESTIONNAIRES
    if benchmark.lower() != "emotionbench":
        guess = did_you_mean(benchmark, ("emotionbench", "psychobench"))
        raise InputError(f"Only emotionbench and psychobench can be fetched.{guess}")
    if local := _local_copy():
        for name in release_files():
            checked_file(name)
        return local
    (release := _emotionbench()).download()
    return release.folder


def _local_copy() -> Path | None:
    named = os.environ.get("EMOTIONBENCH_DIR")
    return Path(named).expanduser() if named else None
