"""The sub-commands of `python -m collection`. Each docstring is that command's --help."""

from pathlib import Path

from collection import release
from collection.descriptions import describe_plan, describe_precision, describe_prompts
from collection.keys import refuse_secret
from collection.overrides import TEXT_SETTINGS, rewrite
from collection.planning import make_plan
from collection.running import run_study
from collection.settings import FetchSettings, RunSettings
from psychometrics.command_line import Command
from psychometrics.errors import InputError


def run(settings: RunSettings, inputs: list[Path]) -> None:
    """Ask a model, store its replies, and analyse them. The same command resumes.

    examples:
      python -m collection run model=local experiment=quick
      python -m collection run model=gpt-5.4-mini emotions=[anger,fear] design.orders=3
      python -m collection run model=ollama model.name=llama3.1:8b situations=mine.csv
      python -m collection run model=openai model.name=NAME model.base_url=http://HOST/v1

    settings:
      model=        local (no key); openai, ollama, vllm or llama.cpp with model.name=;
                    gpt-4, gpt-3.5-turbo, gpt-5.4, gpt-5.4-mini, gpt-5.5, gpt-6-luna,
                    gpt-6.1-terra, gpt-6.2-sol or gpt-6.3-astra with OPENAI_API_KEY set
      scale=        panas (default), agq, dass-21, bdi, fds, mjs, gasp, fss, bfne, or a YAML file
      situations=   auto (default), builtin, emotionbench, emotionbench-all, or a CSV or xlsx file
      experiment=   standard (default), paper or quick
      emotions=     a subset, such as [anger,fear]
      design.per_factor=5  design.orders=10  design.default_orders=50  design.repeats=1
      design.shared_orders=false
      model.base_url=  model.key_variable=  model.temperature=  model.top_p=  model.max_tokens=
      model.max_completion_tokens=  model.reasoning_effort=  (null leaves a parameter out)
      model.concurrency=8  model.retries=5  model.timeout=300
      reasks=2      how often an unreadable reply is asked again
      seed=0        fixes the selection, the item orders and sampling
      out=          the run's folder; by default a stable one under outputs/
      analyse=false collects only

    exit status: 0 done; 2 bad settings or input; 1 anything else, an incomplete run included
    """
    _refuse(inputs)
    run_study(settings)


def plan(settings: RunSettings, inputs: list[Path]) -> None:
    """Show the prompts, the calls and the precision to expect. Asks nothing, and needs no key.

    examples:
      python -m collection plan model=gpt-4
      python -m collection plan model=local experiment=quick
      python -m collection plan model=gpt-4 scale=my-scale.yaml situations=mine.xlsx

    It takes the settings of `run`, which `python -m collection run --help` lists.
    """
    _refuse(inputs)
    study = make_plan(settings)
    print(f"{describe_prompts(study)}\n\n{describe_plan(study)}\n{describe_precision(study)}")


def fetch(settings: FetchSettings, inputs: list[Path]) -> None:
    """Download the EmotionBench release (6 MB), check it, and print its folder.

    examples:
      python -m collection fetch
      python -m psychometrics ttest "$(python -m collection fetch)"

    environment:
      EMOTIONBENCH_DIR   a local copy, which is checked and used in place of a download
      EMOTIONBENCH_URL   another address to download from
      EVOKED_CACHE       where downloads go, in place of the user's cache folder
    """
    _refuse(inputs)
    print(release.fetch())


def _refuse(inputs: list[Path]) -> None:
    if inputs:
        refuse_secret("An argument", str(inputs[0]))
        raise InputError(
            f"{str(inputs[0])!r} is not a setting. Write name=value, and quote a value that "
            "holds spaces. The command's --help lists the settings."
        )


COMMANDS = {
    "run": Command(run, "run", TEXT_SETTINGS, rewrite),
    "plan": Command(plan, "run", TEXT_SETTINGS, rewrite),
    "fetch": Command(fetch, "fetch"),
}
