"""Every Python block of the README and the docs, run page by page as a reader would."""

import os
import re

import pytest
import yaml

import collection
import psychometrics
from collection import commands as collection_commands
from collection.respondents.flan import downloaded
from psychometrics.cli import commands as psychometrics_commands
from tests.pages import BLOCK, PAGES, PATHS, ROOT, examples, not_printed


def marks_of(page):
    return [pytest.mark.slow] * bool(
        re.search(r"\b(fit|report|regress)\(", "".join(examples(page, "python")))
    )


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=marks_of(name)) for name in PAGES if examples(name, "python")]
)
def test_examples_run(name, request, tmp_path, monkeypatch, capsys):
    code = "\n".join(examples(name, "python"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("EMOTIONBENCH_DIR", raising=False)
    if "fetch()" in code:
        monkeypatch.setenv("EMOTIONBENCH_DIR", str(request.getfixturevalue("release")))
    needs_download = 'run(model="local"' in code and not os.environ.get("EVOKED_NO_SKIPS")
    if needs_download and not downloaded("google/flan-t5-base", ["model.safetensors"]):
        pytest.skip("needs google/flan-t5-base, which `collection run model=local` downloads")
    exec(compile(code, name, "exec"), {})
    printed = capsys.readouterr().out
    assert printed and "Empty DataFrame" not in printed
    assert not_printed(name, "python", printed) == []


def anchors(path):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", BLOCK.sub("", path.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    def exists(file, anchor):
        path = PATHS[name].parent / (file or name)
        return path.exists() and (not anchor or anchor in anchors(path))

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[name])
    assert [link for link in links if not exists(*link)] == []


def test_the_readme_lists_every_page():
    assert set(PAGES) - set(re.findall(r"\(docs/(\S+?)\)", PAGES["README.md"])) == {"README.md"}


def test_the_reference_lists_every_command_and_public_name():
    names = [*collection_commands.COMMANDS, *psychometrics_commands.COMMANDS]
    names += [*collection.__all__, *psychometrics.__all__]
    assert [name for name in names if not re.search(rf"`{name}\b", PAGES["reference.md"])] == []


def test_every_scale_is_credited():
    references = yaml.safe_load((ROOT / "CITATION.cff").read_bytes())["references"]
    for scale in psychometrics.scales.builtin_scales().values():
        assert any(each["title"] in scale.citation for each in references), scale.id
