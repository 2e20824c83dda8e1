"""The shell examples of the README and the docs, run page by page against the loopback server."""

import re
import shlex
import subprocess
import sys
import zlib
from pathlib import Path

import pandas as pd
import pytest

from collection.__main__ import EVERY_COMMAND
from psychometrics.base.command_line import main
from psychometrics.base.files import DATA
from psychometrics.cli.commands import COMMANDS
from tests.collection import stories
from tests.collection.crowd import Visitor
from tests.collection.loopback import by_item_name, numbered
from tests.collection.openai_api import OpenAIMock
from tests.pages import BLOCK, PAGES, examples, not_printed

PROGRAM = r"(?:evoked|python -m (?:collection|psychometrics))"
STEP = re.compile(rf"cat > (\S+) <<'END'\n((?s:.*?))END\n|({PROGRAM}) (.*)\n")
NOT_FOLLOWED = {
    r"python -m venv ": ".ci/run takes these from the README, and runs them",
    r"py -m venv ": "the same, for Windows",
    rf"{PROGRAM} (norms|publish) ": "other tests check that their files are current",
    r"python -m benchmarks\.": "the record of a measurement",
    rf"{PROGRAM} .*(MODEL\[@\]|enISEAR_appraisal)": "the same, on a model or a corpus",
    rf"{PROGRAM} finetune .* model=transformers": "needs torch; opt_in tests train one",
    rf"{PROGRAM} .* out=outputs/finetune/": "a template of the commands that finetune prints",
}
"""Commands that the tests below do not run, and why."""
FOLLOWED = {
    page
    for path in Path(__file__).parents[1].rglob("test_*.py")
    for pages in re.findall(r"^@follows\((.+)\)", path.read_text("utf-8"), re.MULTILINE)
    for page in re.findall(r'"(.+?)"', pages)
}


def follows(*pages):
    return pytest.mark.parametrize("page", pages)


def without_exceptions(script):
    lines = script.replace("\\\n", "").splitlines(keepends=True)
    return "".join(line for line in lines if not re.match("|".join(NOT_FOLLOWED), line.strip()))


@pytest.mark.parametrize("name", PAGES)
def test_every_example_is_run(name):
    """test_docs.py runs every Python block. Any other command needs a test here, or a reason."""
    run = ["python", "text", *["sh"] * (name in FOLLOWED)]
    blocks = [code for language, code in BLOCK.findall(PAGES[name]) if language not in run]
    indented = re.findall(r"^    .*\n", BLOCK.sub("", PAGES[name]), re.MULTILINE)
    rest = without_exceptions("".join([*blocks, *indented]))
    assert (
        re.findall(
            r"^ *(?:\$ |>>> )?(?:evoked |python|py -m|import \w|from \S+ import).*", rest, re.M
        )
        == []
    )
    assert name in FOLLOWED or not without_exceptions("".join(examples(name, "sh")))


def first_lines_of_server(arguments, visitors=0):
    """On a free port, in a process of its own, since it serves until it is stopped."""
    command = [sys.executable, "-m", "collection", *arguments, "survey.port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = "".join(process.stderr.readline() for _ in range(3))
            for number in range(visitors):
                Visitor(int(re.search(r":(\d+)/", said)[1]), f"p{number}").take_part()
            if visitors:
                process.terminate()  # It then writes its files.
                process.communicate(timeout=60)
            return said
        finally:
            process.kill()


@pytest.fixture
def follow(page, mirror, command, capsys):
    """Runs the page's examples in order, and checks the output that it shows for them.

    Gives the number of calls that each command made.
    """

    def run(package, arguments, visitors):
        if arguments[0] == "survey":
            return 0, "", first_lines_of_server(arguments, visitors)
        if commands := {"evoked": EVERY_COMMAND, "psychometrics": COMMANDS}.get(package):
            return main(package, commands, arguments), *capsys.readouterr()
        done = command(*arguments)
        return done.status, done.out, done.err

    def follow(sampled=False, visitors=0):
        script = without_exceptions("".join(examples(page, "sh")))
        assert STEP.sub("", script) == ""
        calls, printed = [], []
        for name, content, program, line in STEP.findall(script):
            if name:
                Path(name).write_text(content, encoding="utf-8")
                continue
            if fetch := re.search(rf"\$\({PROGRAM} fetch\)", line):
                line = line.replace(fetch[0], command("fetch").out.strip())
            status, out, err = run(program.split()[-1], shlex.split(line, comments=True), visitors)
            assert status == 0, err
            printed += [out, err]
            calls.append(len(mirror.calls))
            mirror.calls.clear()
        assert not_printed(page, "sh", "\n".join(printed), sampled=sampled) == []
        return calls

    return follow


def varying(call):
    """Answers that differ by situation and by run, so that models can be fitted to them."""
    lift = zlib.crc32(call.situation.encode()) % 3 if call.situation else 0
    noise = f"{call.body['model']}{call.prompt}"
    return numbered(1 + lift + zlib.crc32(f"{noise}{each}".encode()) % 3 for each in call.items)


@follows("data.md", "local-model.md", "providers.md", "reference.md", "settings.md", "tables.md")
def test_commands_that_call_no_model(follow):
    assert set(follow()) == {0}


@follows("collecting.md")
def test_collecting(follow):
    assert follow() == [0, 50 + 50 * 2, 0, 0, 50 + 3 * 10, 50, 50 + 50 * 3]


@pytest.mark.slow
@follows("survey.md")
def test_survey(follow):
    assert follow() == [0, 0] and Path("people/survey.sqlite").is_file()


@pytest.mark.slow
@follows("stand-in.md")
def test_standing_in(follow, mirror):
    texts = pd.read_csv(DATA / "situations.csv").query("emotion in ('Anxiety', 'Guilt')")
    texts[["emotion", "factor", "text"]].to_csv("vignettes.csv", index=False)
    mirror.respond = varying
    assert follow(sampled=True, visitors=60) == [50 + 40 * 10, 0, 0, 0, 0]
    planned = pd.read_csv("plan/allocation.csv").set_index("text")["people"]
    found = pd.read_csv("results/predictions.csv").drop_duplicates("text").set_index("text")
    assert found["people"].to_dict() == planned.to_dict() and planned.sum() == 60


@follows("importing.md")
def test_importing(follow, command):
    assert not any(follow()) and any(Path("people").iterdir())
    done = command("import", "export.csv", "mapping=mapping.yaml", "out=people")
    assert [done.out] == examples("importing.md", "text")


@pytest.mark.slow
@follows("experiments.md")
def test_experiments(follow, mirror):
    mirror.respond = lambda call: by_item_name(call) or "They are kind."
    assert follow() == [0, 50 + 2 * 50, 0, 20 + 2 * 40, 3 * (10 + 15), 0]


@pytest.mark.slow
@follows("large-runs.md")
def test_large_runs(follow, mirror):
    OpenAIMock(mirror).ends_at_once = True
    assert follow() == [0, 300, 0, 0, 4 * (50 + 20)]


@follows("recovering.md")
def test_recovering(follow):
    assert follow() == [50 + 25, 0, 0]


@pytest.mark.slow
@follows("appraisal.md")
def test_appraisal(follow, mirror):
    stories.write_published(Path("CAREBench"))
    mirror.respond = stories.knowing
    assert follow() == [0, 2 * (31 + 4), 4 * 31 * 5, 0, 0]


@pytest.mark.slow
@follows("finetuning.md")
def test_finetuning(follow, mirror, release):
    Path("crowd.xlsx").symlink_to(release / "results/PANAS Test/crowd.xlsx")
    (api := OpenAIMock(mirror)).ends_at_once = True
    assert follow() == [0, 0, 0] and len(api.jobs) == 1


@pytest.mark.slow
@follows("original-tool.md")
def test_original_tool(follow):
    asked, exported = follow()
    assert asked > 340 and exported == 0 and len(list(Path("exported").iterdir())) == 1


@pytest.mark.slow
@follows("checks.md", "models.md", "regression.md", "report.md")
def test_analyses_of_the_release(follow):
    assert follow(sampled=True) == [0]


@pytest.mark.slow
@follows("README.md")
def test_readme(follow, mirror):
    mirror.respond = varying
    assert follow() == [1800, 0] and Path("outputs/analysis/report.html").is_file()


@pytest.mark.slow
@follows("tutorial.md")
def test_tutorial(follow, mirror):
    mirror.respond = varying
    assert follow() == [0, 0, 50 + 25 * 2, 1800 - 100, 1800, 0]
    for name in ("overall", "beside-people", "leaderboard--panas", "scale-checks"):
        assert Path(f"paper/tables/{name}.tex").is_file()
