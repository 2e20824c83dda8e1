"""What both packages' commands share: a sub-command, inputs, Hydra overrides, and exit statuses."""

import argparse
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from textwrap import dedent
from typing import Any, get_type_hints

import hydra
from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig, OmegaConf

from psychometrics.base.errors import EvokedError, InputError, did_you_mean
from psychometrics.base.files import CONF
from psychometrics.base.quoting import SWEEP_FLAGS, is_sweep, with_literal_text
from psychometrics.base.setting_errors import STORED_AS, SettingNames, reworded

PROGRAM = "evoked"
PURPOSES = {
    "Ask a model": ("run", "plan", "fetch", "status", "reparse"),
    "Ask people": ("survey", "import"),
    "Get results": ("report", "ttest", "fit", "compare", "predict", "regress", "contrast", "check"),
    "Choose a sample size, or fine-tune a model": ("design", "finetune"),
    "Work with other tools": ("export", "emotionbench"),
    "Maintain Evoked": ("norms", "publish"),
}
"""The commands of both packages, as --help groups them."""

_FLAGS_WITH_A_VALUE = {
    *("--config-dir", "-cd", "--config-name", "-cn", "--config-path", "-cp"),
    *("--cfg", "-c", "--package", "-p"),
}
_FLAGS = {*_FLAGS_WITH_A_VALUE, *SWEEP_FLAGS, "--resolve", "--info", "--hydra-help"}


@dataclass(frozen=True)
class Command:
    """One sub-command. Its function's docstring is its `--help`; the first line is the summary."""

    function: Callable[[Any, list[Path]], None]
    """Called with the typed settings and the inputs."""
    config: str | None
    """The name of its Hydra configuration. With None, the arguments stand in for the settings."""
    text_settings: tuple[str, ...] = ()
    """Settings taken literally, so that `4.10` or `l'été, 2` needs no Hydra quoting."""
    rewrite: Callable[[list[str]], list[str]] = list
    """A change to the flags and overrides before Hydra sees them."""

    @property
    def help(self) -> str:
        summary, _, rest = (self.function.__doc__ or "").partition("\n")
        return f"{summary}\n{dedent(rest)}".strip()

    @property
    def schema(self) -> type:
        return get_type_hints(self.function)["settings"]


def register(config: str, schema: type) -> None:
    """Make a configuration of a dataclass, for a command that needs no file of its own."""
    store = ConfigStore.instance()
    store.store(f"{config}_schema", schema)
    store.store(config, {"defaults": [f"{config}_schema", "command", "_self_"]})


def main(package: str, commands: Mapping[str, Command], arguments: Sequence[str]) -> int:
    """Run the sub-command that `arguments` begin with, and return the exit status.

    `package` is the one that `python -m` named, or `PROGRAM`.
    """
    for stream in (sys.stdout, sys.stderr):
        # A console that lacks arrows must not lose the table.
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    name, *rest = arguments or ["--help"]
    try:
        if name in ("-h", "--help"):
            print(_overview(package, commands))
        elif name == "--version":
            print(PROGRAM, _version())
        elif name not in commands:
            raise _no_such_command(package, commands, name)
        elif {"-h", "--help"} & set(rest):
            print(commands[name].help)
        else:
            _run(name, commands, rest)
    except EvokedError as error:
        return _fail(error)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _fail(EvokedError(f"{place}{error.strerror or error}."))
    except MemoryError:
        return _fail(EvokedError("Out of memory. Split the input, or use a larger machine."))
    except KeyboardInterrupt:
        return _fail(EvokedError("Interrupted."))
    return 0


def past_the_groups(overrides: list[str]) -> list[str]:
    """Renames two plain settings, which Hydra would take for the groups of the same names."""
    pattern = f"^({'|'.join(STORED_AS)})(?==)"
    return [re.sub(pattern, lambda name: STORED_AS[name[0]], each) for each in overrides]


def _fail(error: EvokedError) -> int:
    print(f"error: {error}", file=sys.stderr)
    return error.exit_status


def _version() -> str:
    try:
        return metadata.version(PROGRAM)
    except metadata.PackageNotFoundError:
        return "(not installed)"


def _overview(package: str, commands: Mapping[str, Command]) -> str:
    program = PROGRAM if package == PROGRAM else f"python -m {package}"
    blocks = [f"usage: {program} COMMAND [INPUT ...] [setting=value ...]"]
    for purpose, names in PURPOSES.items():
        summaries = {
            name: commands[name].help.splitlines()[0] for name in names if name in commands
        }
        if lines := [f"  {name:<14}{summary}" for name, summary in summaries.items()]:
            blocks.append("\n".join([f"{purpose}:", *lines]))
    others = f"\n`{PROGRAM} --help` lists the other commands too." * (package != PROGRAM)
    blocks.append(f"`{PROGRAM} COMMAND --help` has a command's settings and examples.{others}")
    return "\n\n".join(blocks)


def _no_such_command(package: str, commands: Mapping[str, Command], name: str) -> InputError:
    every = [each for names in PURPOSES.values() for each in names]
    if name in every:
        return InputError(f"`python -m {package}` has no command {name!r}. Use `{PROGRAM} {name}`.")
    if "=" in name:  # Not repeated, as it may hold a key.
        return InputError(f"Name a command before the settings, as in `{PROGRAM} run model=NAME`.")
    guess = did_you_mean(name, [*every, "--help", "--version"], f"`{PROGRAM} {{}}`")
    return InputError(f"There is no command {name!r}.{guess} Use one of: {', '.join(commands)}.")


def _no_such_flag(flag: str, names: SettingNames) -> InputError:
    setting = names.closest(flag.lstrip("-"))
    guess = did_you_mean(flag, [*_FLAGS, "--help"], cutoff=0.8)
    guess = guess or (f" Did you mean {setting}=?" if setting else "")
    return InputError(
        f"There is no flag {flag}.{guess} Settings are written name=value. {names.listed}"
    )


def _split(arguments: Sequence[str], names: SettingNames) -> tuple[list[Path], list[str]]:
    inputs, flags, overrides = [], [], []
    remaining = iter(arguments)
    for argument in remaining:
        if argument in _FLAGS_WITH_A_VALUE:
            flags += [argument, next(remaining, "")]
        elif argument.startswith("-"):
            if (flag := argument.partition("=")[0]) not in _FLAGS:
                raise _no_such_flag(flag, names)
            flags.append(argument)
        elif "=" not in argument or os.path.exists(argument):  # noqa: PTH110 (never raises)
            inputs.append(Path(argument))
        else:
            overrides.append(argument)
    return inputs, flags + overrides


@contextmanager
def _help_as_text() -> Iterator[None]:
    """Hydra 1.3 gives one flag an object for its help, which argparse refuses from Python 3.14."""

    def add_argument(parser: argparse.ArgumentParser, *names: str, **options: Any) -> Any:
        if options.get("help") is not None:
            options["help"] = str(options["help"])
        return original(parser, *names, **options)

    original = argparse.ArgumentParser.add_argument
    argparse.ArgumentParser.add_argument = add_argument  # type: ignore[method-assign,assignment]
    try:
        yield
    finally:
        argparse.ArgumentParser.add_argument = original  # type: ignore[method-assign]


def _setting_names(name: str, commands: Mapping[str, Command]) -> SettingNames:
    home = commands[name].function.__module__
    nearest_first = sorted(commands.items(), key=lambda each: each[1].function.__module__ != home)
    others = {other: each.schema for other, each in nearest_first if each.config}
    return SettingNames(name, others.pop(name), others)


def _run(name: str, commands: Mapping[str, Command], arguments: Sequence[str]) -> None:
    command = commands[name]
    if command.config is None:
        command.function(arguments, [])
        return
    names = _setting_names(name, commands)
    inputs, overrides = _split(arguments, names)
    rewritten = with_literal_text(command.rewrite(overrides), command.text_settings)
    errors: list[Exception] = []

    def job(config: DictConfig) -> None:
        try:
            command.function(OmegaConf.to_object(config), inputs)
        except Exception as error:
            # Hydra heads an error with the job's overrides, which only a sweep has use for.
            if is_sweep(overrides):
                raise
            errors.append(error)

    before = sys.argv
    sys.argv = [before[0], *rewritten]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Makes Hydra raise, so that we word the message.
    try:
        with _help_as_text(), reworded(names, overrides):
            hydra.main(str(CONF), command.config, version_base="1.3")(job)()
            if errors:
                raise errors[0]
    finally:
        sys.argv = before
