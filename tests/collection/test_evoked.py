"""The `evoked` command, and what it says about slips."""

import shlex
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest

import collection
from collection.__main__ import EVERY_COMMAND
from psychometrics import InputError, read_responses
from psychometrics.base.command_line import PURPOSES, main
from psychometrics.base.errors import did_you_mean
from psychometrics.cli.commands import COMMANDS as ANALYSES
from tests.collection.conftest import KEY, ROOT, SMALL


@pytest.fixture
def evoked(server, capsys):
    def run(line):
        return main("evoked", EVERY_COMMAND, shlex.split(line)), "".join(capsys.readouterr())

    return run


def test_help_groups_every_command(evoked):
    grouped = [name for names in PURPOSES.values() for name in names]
    assert sorted(grouped) == sorted(EVERY_COMMAND)
    status, printed = evoked("--help")
    assert status == 0 and "Ask people:\n  survey" in printed
    assert [name for name in grouped if f"\n  {name} " not in printed] == []


def test_version(evoked, monkeypatch):
    monkeypatch.setattr(metadata, "version", {"evoked": "1.2"}.get)
    assert evoked("--version") == (0, "evoked 1.2\n")


def test_each_package_points_to_the_others_commands(command, capsys):
    assert main("psychometrics", ANALYSES, ["run"]) == 2
    assert "Use `evoked run`" in capsys.readouterr().err
    assert "Use `evoked report`" in command("report").err


@pytest.mark.parametrize(
    "launcher",
    ["basic", pytest.param("joblib hydra.launcher.n_jobs=2", marks=pytest.mark.slow)],
)
def test_the_script_sweeps_a_function_of_the_working_folder_without_a_sampler(server, launcher):
    scripts = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["scripts"]
    module, function = scripts["evoked"].split(":")
    Path("bin").mkdir()
    Path("bin/evoked").write_text(
        f"import sys\nfrom {module} import {function}\nstatus = {function}()\n"
        "print({'pymc', 'pytensor', 'nutpie', 'arviz', 'numba'} & set(sys.modules))\n"
        "sys.exit(status)"
    )
    Path("mine.py").write_text(
        "def answer(messages):\n    return '\\n'.join(f'{n}: 2' for n in range(1, 21))"
    )
    jobs = ["model._target_=mine.answer", "seed=0,1", *f"hydra/launcher={launcher}".split()]
    done = subprocess.run(
        [sys.executable, "bin/evoked", "run", "-m", *SMALL[1:], *jobs],
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr
    assert done.stdout.endswith("set()\n") and len(read_responses("run").table) == 24


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("reprot", "Did you mean `evoked report`?"),
        ("model=local run", "Name a command before the settings"),
        ("run --out x", "Did you mean out=?"),
        ("run --multirn", "Did you mean --multirun?"),
        ("emotionbench --model gpt-4 --emotoin ALL", "Did you mean --emotion?"),
        ("run modle=local", "Did you mean model?"),
        ("run model=local temperature=70", "Did you mean model.temperature?"),
        ("run model=local +temperature=70", "Did you mean model.temperature?"),
        ("run model=local model.temprature=1", "Did you mean model.temperature?"),
        ("run model=local +model.top_k=4", "write +model.parameters.top_k=."),
        ("run model=local model.parameters.top_k=4", "write +model.parameters.top_k= "),
        ("run model=local design={order:3}", "'design.order'. Did you mean design.orders?"),
        ("run model=local judge.name=x", "add judge=MODEL"),
        ("run model=local experiment=quik", "Did you mean quick?"),
        ("run model=local emotions=jelousy", "Did you mean Jealousy?"),
        ("run model=local quick", "Did you mean experiment=quick?"),
        ("run model=llama3.1:8b", "write model=ollama model.name=llama3.1:8b,"),
        ("run model=local judge=Claude-x", "write judge=anthropic judge.name=Claude-x,"),
        ("survey quota=3", "Did you mean survey.quota?"),
        ("survey judge=rules", "`survey` has no setting 'judge'. It is a setting of `run`"),
        ("ttest . model=joint", "`ttest` has no setting 'model'. It is a setting of `fit`"),
        ("ttest . scal=x", "Did you mean scale?"),
        ("ttest . show=emotions", "Did you mean emotion?"),
        ("publish scale=x", "no setting 'scale'"),
        ("fit . priors.level-sd=1", "Did you mean priors.level_sd?"),
        ("fit . model=a,b", "'model=a,b'"),
        ("design respondent=gpt4", "Did you mean gpt-4?"),
    ],
)
def test_a_slip_gets_the_way_out(evoked, server, line, message):
    status, printed = evoked(line)

    assert status == 2 and message in printed and len(printed.splitlines()) <= 2
    assert not server.calls and not list(Path().iterdir())


def test_the_words_for_a_model_without_a_preset_work(evoked):
    words = evoked("plan model=gpt-4o")[1].partition("write ")[2].partition(",")[0]
    assert collection.plan(*SMALL[1:], *shlex.split(words)).settings.model.name == "gpt-4o"


@pytest.mark.parametrize("line", [f"api_key={KEY}", f"run --key={KEY}", f"run model={KEY}"])
def test_a_slip_does_not_repeat_a_key(evoked, line):
    status, printed = evoked(line)
    assert status == 2 and KEY not in printed


def test_a_setting_may_still_be_added_for_interpolation(server):
    assert collection.plan(*SMALL, "+orders=3", "seed=${orders}").settings.seed == 3


def test_an_arm_is_told_where_a_models_setting_goes(server):
    Path("hot.yaml").write_text("arms: {hot: {top_logprobs: 5}}")
    with pytest.raises(InputError, match=r"model\.top_logprobs=, on the command line"):
        collection.plan(*SMALL, experiment="hot.yaml")


def test_nothing_is_suggested_for_a_word_unlike_any_choice():
    assert did_you_mean("FAER", ["Anger", "Fear"]) == " Did you mean Fear?"
    assert did_you_mean("joy", ["Anger", "Fear"]) == ""
