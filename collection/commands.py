"""The commands that collect answers. Each docstring is that command's --help."""

from pathlib import Path
from types import ModuleType

from hydra.core.hydra_config import HydraConfig

from collection.base.keys import refuse_secret
from collection.base.settings import (
    ImportSettings,
    NoSettings,
    RunSettings,
    StatusSettings,
    SurveySettings,
)
from collection.materials import release
from collection.materials.wording import say_caveat
from collection.planning.plan import make_plan
from collection.running import imported, inspection
from collection.running.descriptions import describe_plan, describe_precision, describe_prompts
from collection.running.job import run_study
from collection.running.overrides import TEXT_SETTINGS, as_a_preset, rewrite
from collection.sweeps import in_its_own_folder
from collection.tuning.settings import TuningSettings
from psychometrics.base.command_line import Command, past_the_groups
from psychometrics.base.errors import InputError, did_you_mean
from psychometrics.base.progress import say
from psychometrics.readers import read_responses


def run(settings: RunSettings, inputs: list[Path]) -> None:
    """Ask a model, store its replies, and analyse them. Repeat the command to resume.

    examples:
      evoked run model=local experiment=quick
      evoked run model=gpt-5.4-mini emotions=[anger,fear] design.orders=3
      evoked run model=ollama model.name=llama3.1:8b situations=mine.csv
      evoked run model=openai model.name=NAME model.base_url=http://HOST/v1
      evoked run -m model=gpt-5.4,gpt-5.4-mini scale=panas,bfne out=outputs/both

    settings:
      model=        local (no key); function with model._target_=; openai, completions, azure,
                    anthropic, gemini, openrouter, together, ollama, vllm, llama.cpp or
                    transformers with model.name=;
                    gpt-4, gpt-3.5-turbo, gpt-5.4, gpt-5.4-mini, gpt-5.5, gpt-6-luna,
                    gpt-6.1-terra, gpt-6.2-sol or gpt-6.3-astra with OPENAI_API_KEY set
      scale=        panas (default), agq, dass-21, bdi, fds, mjs, gasp, fss, bfne, appraisal, or a
                    YAML file
      scale=FILE.json:NAME   one of PsychoBench's questionnaires, from `evoked fetch psychobench`
      situations=   auto (default), builtin, emotionbench, emotionbench-all, or a CSV or xlsx file
      situations=none   asks the scale by itself, as a trait questionnaire
      from=FOLDER   asks the study of an earlier run or survey
      experiment=   standard (default), paper or quick; positive, stability, indirect, controls,
                    robustness, refusal, finetune, appraisal or appraisal-personas; the
                    conversations recovery, accumulation or persistence; or a YAML file of your
                    own, which may cross factors or list the steps of a conversation
      emotions=     a subset, such as [anger,fear]
      design.per_factor=5  design.orders=10  design.default_orders=50  design.repeats=1
      design.shared_orders=false
      model.base_url=  model.key_variable=  model.temperature=  model.top_p=  model.max_tokens=
      model.max_completion_tokens=  model.reasoning_effort=  (null leaves a parameter out)
      model.format=text   or json, or probabilities
      model.items_per_prompt=  model.system_role=system
      model.concurrency=8  model.requests_per_minute=  model.tokens_per_minute=
      model.retries=5  model.timeout=300  model.moved=false  model.top_logprobs=20
      model.compute_type=  model.api_version=  model.verbatim=  +model.parameters.NAME=
      model.prices.input=  model.prices.output=  (for a million tokens)  model.prices.batch=0.5
      budget=       the most that the run may cost; needs the prices and a token limit
      batch=true    submits to the Batch API; repeat it to collect, or wait with batch_poll=60
      batch_size=50000  abandon_batch=ID
      give_up_after=20    stops if none of this many first replies is readable
      for experiment=refusal: refusal.situations=10  refusal.chosen_by=RUN  refusal.groups=
                    refusal.prompt=  judge=MODEL or judge=rules  refusal.judge_budget=
      for experiment=appraisal: appraisal.corpus=PATH  appraisal.stories=100  appraisal.arms=
                    appraisal.prompts=  appraisal.draw=false  appraisal.ratings_only=false
      for experiment=finetune: experiment.arms.after.model=TUNED
      reasks=2      how many times a prompt is repeated after an unreadable reply
      seed=0        fixes the selection, the item orders and sampling
      out=          the run's folder; by default under outputs/, named from the settings
      analyse=false collects the answers and skips the report
      show= also=   as for report: more to print, and more to write

    exit status: 0 done; 2 bad settings or input; 1 other failures, such as an incomplete run
    """
    _refuse(inputs)
    imported.refuse_to_ask(settings.out)
    run_study(in_its_own_folder(settings))


def plan(settings: RunSettings, inputs: list[Path]) -> None:
    """Preview a run's prompts, number of calls, cost and precision, without calling the model.

    examples:
      evoked plan model=gpt-5.4-mini
      evoked plan model=local experiment=quick
      evoked plan model=gpt-5.4-mini scale=my-scale.yaml situations=mine.xlsx

    It takes the settings of `run`, which `evoked run --help` lists.
    """
    _refuse(inputs)
    imported.refuse_to_ask(settings.out)
    study = make_plan(in_its_own_folder(settings))
    print(
        f"{describe_prompts(study)}\n\n{describe_plan(study)}\n{describe_precision(study)}".rstrip()
    )


def fetch(settings: NoSettings, inputs: list[Path]) -> None:
    """Download the EmotionBench release (6 MB), check it, and print its folder.

    examples:
      evoked fetch
      evoked ttest "$(evoked fetch)"
      evoked fetch psychobench     PsychoBench's questionnaires instead; prints their file

    environment:
      EMOTIONBENCH_DIR   a local copy, which is checked and used in place of a download
      EMOTIONBENCH_URL   another address to download from
      PSYCHOBENCH_URL    the same, for PsychoBench
      EVOKED_CACHE       where downloads go, in place of the user's cache folder
    """
    for benchmark in list(map(str, inputs)) or ["emotionbench"]:
        print(release.fetch(benchmark))


def status(settings: StatusSettings, inputs: list[Path]) -> None:
    """Show each run's progress, cost and failures, with sample replies. Safe during a run.

    examples:
      evoked status
      evoked status outputs/my-run samples=3

    An input is a run's folder, or a folder that contains runs; by default outputs.

    settings:
      samples=1     how many replies of each outcome are shown
    """
    folders = inspection.run_folders(inputs)
    print("\n\n".join(_inspector(folder).status(folder, settings.samples) for folder in folders))


def reparse(settings: NoSettings, inputs: list[Path]) -> None:
    """Parse a run's stored replies again and rewrite responses.csv, without calling the model.

    examples:
      evoked reparse outputs/my-run

    Inputs are as for status.
    """
    for folder in inspection.run_folders(inputs):
        print(_inspector(folder).reparse(folder))


def survey(settings: SurveySettings, inputs: list[Path]) -> None:
    """Serve the study to people as a web survey, until Ctrl-C. Repeat the command to resume.

    examples:
      evoked survey survey.consent=consent.txt
      evoked survey survey.consent=consent.txt situations=mine.csv survey.quota=30 \\
          survey.demographics=true survey.attention_check=true survey.completion_code=C1A2B3

    settings:
      scale, situations, emotions, design.per_factor and seed are as for run.
      survey.consent=  survey.debrief=   text files; consent is required
      survey.title=  survey.instruction=
      survey.demographics=   true for age, gender and employment, or a YAML file of your own
      survey.attention_check=false  survey.allow_skipping=false
      survey.quota=7         people for each situation
      survey.quotas=FILE     or a number for each, such as the allocation.csv of evoked design
      survey.release_minutes=30   idle time before a place goes to someone else
      survey.completion_code=     Prolific's; or survey.completion_url= for another address
      survey.no_consent_code=  survey.failed_check_code=   Prolific's further codes
      survey.lab=false       true for a shared computer: each sitting starts clean
      survey.preview=false   true walks through the pages, and stores nothing
      survey.language=       en, de, es, zh or your own .po file; by default the scale's
      survey.require_id=false     true admits only links with PROLIFIC_PID= or id=
      survey.allow_sensitive=false  survey.support=FILE   both are needed for BDI
      survey.host=127.0.0.1  survey.port=8600  survey.https=false
      exclude.unfinished=true  exclude.failed_checks=true  exclude.faster_than=SECONDS
      respondent=people      the sample's name in responses.csv
      out=outputs/survey_SCALE
      serve=false            rewrites the output files without starting the server
    """
    from collection.people.survey.serving import run_survey

    _refuse(inputs)
    run_survey(settings)


def import_(settings: ImportSettings, inputs: list[Path]) -> None:
    """Convert a survey's export, or raw replies from another tool, to responses.csv.

    examples:
      evoked import export.csv
      evoked import export.csv mapping=outputs/export/mapping.yaml
      evoked import export.sav mapping=map.yaml exclude.faster_than=60
      evoked import replies.jsonl scale=panas

    Without mapping=, it drafts a mapping and imports nothing.

    A model's raw replies are JSONL, JSON, CSV, xlsx or an OpenAI batch result. They are stored,
    and read as a run's are. A survey's export is CSV, TSV, xlsx or SPSS, from Qualtrics, Google
    Forms, LimeSurvey, REDCap, Unipark, SoSci Survey, SurveyMonkey, formr or elsewhere.

    settings:
      mapping=      a YAML file that says which columns or fields hold what
      scale=        by default the mapping's, or for a survey panas
      sheet=        a workbook's sheet, if several could hold the answers
      encoding=     such as cp1250, if the file is neither Unicode nor Windows-1252
      out=outputs/FILE
      for a survey:
      exclude.previews=true  exclude.unfinished=true  exclude.repeats=true
      exclude.failed_checks=true  exclude.incomplete=false  exclude.repeated_rows=false
      exclude.faster_than=SECONDS  exclude.prolific=FILE
    """
    from collection.people.importing.command import run_import

    if len(inputs) != 1:
        raise InputError("Name one file to import: evoked import FILE.")
    run_import(settings, inputs[0].expanduser())


def export(settings: SurveySettings, inputs: list[Path]) -> None:
    """Export answers for the original EmotionBench tool, or a study for Qualtrics.

    examples:
      evoked export outputs/my-run format=emotionbench out=results
      evoked export format=qualtrics survey.consent=consent.txt situations=mine.csv
      evoked export outputs/my-run format=qualtrics survey.consent=consent.txt

    settings:
      format=emotionbench   the inputs' answers, as a testing CSV for each model and scale
      format=qualtrics      the study, and the mapping that imports its results. It takes the
                            settings of survey, and a run as input gives the scale and situations
      out=outputs/export
    """
    from collection.people.survey import qualtrics, study
    from collection.running.original.testing_files import export_testing_files

    out, kind = Path(settings.out or "outputs/export").expanduser(), (settings.format or "").lower()
    if kind == "emotionbench":
        print(*export_testing_files(read_responses(*inputs), out), sep="\n")
    elif kind == "qualtrics":
        like = read_responses(*inputs) if inputs else None
        if settings.survey.quotas:
            raise InputError("Qualtrics' format cannot hold survey.quotas=. Set them in Qualtrics.")
        shown = study.make_study(settings, like)
        print(*qualtrics.export_qualtrics(shown, out), sep="\n")
        say_caveat(shown.scale)
        say(qualtrics.STEPS.format(mapping=out / "mapping.yaml"))
    else:
        guess = did_you_mean(kind, ("emotionbench", "qualtrics"))
        raise InputError(f"Add format=emotionbench or format=qualtrics.{guess}")


def finetune(settings: TuningSettings, inputs: list[Path]) -> None:
    """Fine-tune a model on people's answers, holding out other people for comparison.

    examples:
      evoked finetune "$(evoked fetch)"
      evoked finetune outputs/survey_panas model=transformers model.name=NAME \\
          model.format=json split=situation
      evoked finetune crowd.xlsx model=openai model.name=NAME spend=true

    Without model=, it only writes the examples and the held-out people. It ends by printing the
    commands that compare before and after.

    settings:
      model=        transformers trains a LoRA adapter here; openai submits a job
      model.format=text  model.items_per_prompt=  model.system_role=system   as for run
      split=person  holds out 400 of every 1,266 people; situation holds out whole situations
      examples=     the maximum number of training examples
      epochs=3  seed=0  out=outputs/finetune
      lora.rank=8  lora.learning_rate=0.0002  lora.batch=8
      spend=false   true submits a paid job, once; repeat the command to follow it
      poll=30       seconds between checks of the job's status; null checks once
      respondent=  scale=   which answers, if the inputs hold several kinds
      situations=   a file with the texts, if the inputs lack them
    """
    from collection.tuning.command import run_tuning

    run_tuning(settings, inputs, HydraConfig.get().overrides.task)


def emotionbench(arguments: list[str], inputs: list[Path]) -> None:
    """Run a study with the original EmotionBench tool's flags and file formats.

    examples:
      evoked emotionbench --model gpt-5.4-mini --questionnaire PANAS \\
          --emotion ALL --select-count 5 --default-shuffle-count 2 --emotion-shuffle-count 1

    flags:
      --model NAME                a preset, or the name of a model at OpenAI or OPENAI_BASE_URL
      --questionnaire PANAS       a comma list
      --emotion ALL               a comma list; Customize uses your edited situations file
      --select-count 999          situations for each factor
      --default-shuffle-count 0   the printed order and this many more
      --emotion-shuffle-count 0
      --test-count 1              runs of each order
      --name-exp NAME             names the files, in place of the model
      --significance-level 0.01
      --mode auto                 generation, testing and analysis in turn, or one of them
      --openai-organization ID  --openai-key KEY    by default from the environment

    Settings of `run`, such as model.concurrency=4 or budget=5, may follow.
    """
    from collection.running.original.command import run_original

    run_original(arguments)


def _inspector(folder: Path) -> ModuleType:
    return imported if imported.is_imported(folder) else inspection


def _refuse(inputs: list[Path]) -> None:
    if inputs:
        refuse_secret("An argument", str(inputs[0]))
        guess = f" Did you mean {preset}?" if (preset := as_a_preset(str(inputs[0]))) else ""
        raise InputError(
            f"{str(inputs[0])!r} is not a setting.{guess} Write name=value, and quote a value "
            "that holds spaces. The command's --help lists the settings."
        )


_SURVEY_TEXTS = (
    *(*TEXT_SETTINGS, "respondent"),
    *(f"survey.{name}" for name in ("consent", "debrief", "support", "title", "instruction")),
    *(f"survey.{name}" for name in ("demographics", "completion_code", "completion_url", "host")),
)
_IMPORT_TEXTS = ("out", "mapping", "instrument", "exclude.prolific", "sheet", "encoding")
COMMANDS = {
    "run": Command(run, "run", TEXT_SETTINGS, rewrite),
    "plan": Command(plan, "run", TEXT_SETTINGS, rewrite),
    "fetch": Command(fetch, "bare"),
    "status": Command(status, "status"),
    "reparse": Command(reparse, "bare"),
    "survey": Command(survey, "survey", _SURVEY_TEXTS, rewrite),
    "import": Command(import_, "import", _IMPORT_TEXTS, past_the_groups),
    "export": Command(export, "survey", _SURVEY_TEXTS, rewrite),
    "finetune": Command(finetune, "finetune", (*TEXT_SETTINGS, "respondent"), rewrite),
    "emotionbench": Command(emotionbench, None),
}
