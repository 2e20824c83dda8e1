"""A scale's file, which may be a translation of another scale."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from psychometrics.base.yaml_files import read_yaml
from psychometrics.scales.scale import Scale


def definition_in(path: Path, load: Callable[[str], Scale]) -> Any:
    return read_yaml(path)
