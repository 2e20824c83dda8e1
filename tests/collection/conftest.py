import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from psychometrics.base.files import cache_folder
from tests.collection.loopback import serving

ROOT = Path(__file__).resolve().parents[2]
KEY = "sk-test-0123456789abcdef"
SMALL = (
    *("model=gpt-4", "emotions=[anger]", "design.per_factor=1", "design.orders=2"),
    *("design.default_orders=2", "analyse=false", "out=run"),
)
"""Twelve questionnaires: two Default, and two for a situation of each of five factors."""
PRICED = ("model.prices.input=1000", "model.prices.output=2000", "model.max_tokens=100")
"""Each of the loopback server's replies then costs 0.32."""


@pytest.fixture
def server(monkeypatch, tmp_path, tmp_path_factory):
    """An empty working folder and cache, with every address pointing at a loopback server."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "EMOTIONBENCH_")) or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    # Compiled models are the one thing worth sharing with other tests.
    (compiled := cache_folder() / "compiled").mkdir(parents=True, exist_ok=True)
    cache = tmp_path_factory.mktemp("cache")
    with suppress(OSError):
        (cache / "compiled").symlink_to(compiled)
    monkeypatch.setenv("EVOKED_CACHE", str(cache))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with serving() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("EMOTIONBENCH_URL", server.url)
        monkeypatch.setenv("PSYCHOBENCH_URL", server.url)
        yield server


@pytest.fixture
def mirror(server, release):
    """The loopback server, serving the release too."""
    files = (path for path in release.rglob("*") if path.is_file())
    server.files = {path.relative_to(release).as_posix(): path.read_bytes() for path in files}
    return server


@pytest.fixture
def at_hand(server, release, monkeypatch):
    monkeypatch.setenv("EMOTIONBENCH_DIR", str(release))


@dataclass
class Finished:
    status: int
    out: str
    err: str


@pytest.fixture
def command(server, capsys):
    """`python -m collection` in this process, where a traceback would fail the test."""
    from collection.commands import COMMANDS
    from psychometrics.base.command_line import main

    def command(*arguments):
        capsys.readouterr()
        return Finished(main("collection", COMMANDS, arguments), *capsys.readouterr())

    return command
