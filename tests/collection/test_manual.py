"""The shell examples of docs/collecting.md, run in order against the loopback server."""

import re
import shlex
from pathlib import Path

from tests.collection.conftest import ROOT

STEP = re.compile(r"cat > (\S+) <<'END'\n((?s:.*?))END\n|python -m collection (.*)\n")


def test_the_shell_examples_run(mirror, command):
    page = (ROOT / "docs/collecting.md").read_text(encoding="utf-8")
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    assert STEP.sub("", script) == ""

    calls = []
    for name, content, arguments in STEP.findall(script):
        if name:
            Path(name).write_text(content, encoding="utf-8")
            continue
        done = command(*shlex.split(arguments))
        assert done.status == 0, done.err
        calls.append(len(mirror.calls))
        mirror.calls.clear()

    assert calls == [0, 50 + 50 * 2, 0, 0, 50 + 3 * 10, 50]
