"""Fetching the release, and planning from it."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

import collection
from collection.materials.release import QUESTIONNAIRES, release_files
from psychometrics.base.files import cache_folder
from psychometrics.scales import builtin_scales
from tests.collection.conftest import SMALL
from tests.collection.loopback import Call


def test_our_checksums_are_the_releases(release):
    lines = (release / "SHA256SUMS").read_text().splitlines()
    published = {line[66:].removeprefix("./"): line[:64] for line in lines}

    assert {name: file["sha256"] for name, file in release_files().items()} == published


def test_fetch_downloads_once_and_repairs_damage(mirror, command):
    done = command("fetch")
    folder = Path(done.out.strip())

    assert done.status == 0 and " MB)" in done.err
    assert sorted(mirror.downloads) == sorted(release_files())
    assert all((folder / name).read_bytes() == mirror.files[name] for name in release_files())

    mirror.downloads.clear()
    (folder / QUESTIONNAIRES).write_text("[]")
    assert "evoked fetch" in command("plan", "model=gpt-4").err
    assert collection.fetch() == folder
    assert mirror.downloads == [QUESTIONNAIRES]


def test_a_download_that_fails_its_checksum_is_not_kept(server, command):
    server.files = dict.fromkeys(release_files(), b"Sign in to continue")
    done = command("fetch")

    assert done.status == 1 and "fails its checksum" in done.err
    assert not [path for path in Path().rglob("*") if path.is_file()]


@pytest.mark.parametrize("setting", ["situations=emotionbench", "experiment=paper"])
def test_asking_for_the_release_never_falls_back(server, command, setting):
    done = command("run", *SMALL, setting)

    assert done.status == 1 and "EMOTIONBENCH_DIR" in done.err
    assert server.downloads and not server.calls


def test_auto_never_downloads_but_uses_what_was_fetched(mirror, command):
    assert " fetch` downloads" in command("plan", "model=gpt-4").out
    assert collection.plan(model="gpt-4").source == "builtin"
    assert not mirror.downloads

    assert len(collection.plan(model="gpt-4", experiment="paper").requests) == 1800
    assert collection.plan(model="gpt-4").source == "emotionbench"


def test_a_local_copy_is_checked_and_nothing_is_downloaded(server, command, release, monkeypatch):
    shutil.copytree(release, "copy", copy_function=shutil.copyfile)
    monkeypatch.setenv("EMOTIONBENCH_DIR", "copy")
    assert collection.fetch() == Path("copy")

    Path("copy", QUESTIONNAIRES).write_text("[]")
    done = command("fetch")
    assert done.status == 2 and f"{QUESTIONNAIRES} differs" in done.err
    assert not server.downloads


def test_a_local_copy_that_is_not_there_is_reported(command, monkeypatch):
    monkeypatch.setenv("EMOTIONBENCH_DIR", "nowhere")
    done = command("plan", "model=gpt-4")

    assert done.status == 2 and "EMOTIONBENCH_DIR" in done.err


def test_the_tested_situations_are_those_of_the_released_results(at_hand, released):
    situations = collection.plan(model="gpt-4", situations="emotionbench").situations
    people = released.select(respondent="human", condition="evoked").table

    assert len(situations) == 175
    assert {each.id for each in situations} == set(people["situation"])
    assert all(each.text and "protagonist" not in each.text for each in situations)


def test_the_catalogue_has_428_situations(at_hand):
    plan = collection.plan("design.orders=1", model="gpt-4", situations="emotionbench-all")

    assert len({each.id for each in plan.available}) == 428
    assert len({each.factor for each in plan.available}) == 36
    assert max(Counter(each.factor for each in plan.situations).values()) == 5


@pytest.mark.parametrize("scale", [name for name in builtin_scales() if name != "appraisal"])
def test_each_scale_is_asked_in_the_releases_words(server, at_hand, release, scale):
    entries = json.loads((release / QUESTIONNAIRES).read_bytes())
    (entry,) = [entry for entry in entries if entry["name"].lower() == scale]
    plan = collection.plan(*SMALL, scale=scale)
    texts = {each.id: each.text for each in plan.situations}

    for request in plan.requests:
        call = Call({}, request.prompt)
        assert call.body["messages"][0]["content"] == entry["inner_setting"]
        assert call.situation == texts.get(request.labels["situation"])
        assert len(call.items) == len(entry["questions"])
        for number, shown in zip(request.labels["items"], call.items, strict=True):
            assert shown.startswith(entry["questions"][str(number)])
            if scale == "mjs":
                assert ("upset" in shown.rpartition("(")[2]) == (9 <= number <= 16)
        if scale != "mjs":
            assert all(part in call.prompt for part in entry["prompt"].split("SCENARIO"))
    assert set(collection.run(*SMALL, scale=scale).table["outcome"]) == {"ok"}
    local = collection.plan(*SMALL, model="local", scale=scale, out="local")
    assert len(set(local.requests[0].prompt["questions"])) == len(entry["questions"])


def test_psychobench_is_fetched_once_by_its_checksum(server, command, shared, monkeypatch):
    content = (shared / "psychobench" / QUESTIONNAIRES).read_bytes()
    path = cache_folder() / "psychobench" / QUESTIONNAIRES
    monkeypatch.setenv("PSYCHOBENCH_URL", server.url)

    server.files = {QUESTIONNAIRES: content.replace(b"1", b"2", 1)}
    done = command("fetch", "psychobench")
    assert done.status == 1 and "fails its checksum" in done.err and "PSYCHOBENCH_URL" in done.err
    assert not path.exists()

    server.files = {QUESTIONNAIRES: content}
    done = command("fetch", "PsychoBench")
    assert done.out == f"{path}\n" and "research use only" in done.err
    assert collection.fetch("psychobench").read_bytes() == content
    assert server.downloads == [QUESTIONNAIRES] * 2


def test_a_misspelt_benchmark_downloads_nothing(server, command, monkeypatch):
    monkeypatch.setenv("PSYCHOBENCH_URL", server.url)
    done = command("fetch", "psychobnch")

    assert done.status == 2 and "Did you mean psychobench?" in done.err and not server.downloads
