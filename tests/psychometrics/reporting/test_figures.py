"""Every kind of figure against the table that it shows. All answers are simulated."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

import psychometrics
from psychometrics import Responses, Scale, Tasks
from psychometrics.answers.scores import who
from psychometrics.answers.situations import factor_names
from psychometrics.reporting import folder, writing
from psychometrics.reporting.appraisal_tables import overall
from psychometrics.reporting.canvas import INK
from psychometrics.reporting.experiments import forest_figure
from tests.psychometrics import appraised
from tests.psychometrics.reporting import marks
from tests.psychometrics.simulated import design

pytestmark = pytest.mark.slow

# The subscales' items alternate, as PANAS's do.
MOOD = Scale(
    *("mood", "Mood", 1, 5, 8, {"up": (1, 3, 5, 8), "down": (2, 4, 6, 7)}),
    items=("Glad", "Sad", "Keen", "Tense", "Calm", "Hostile", "Weary", "Proud"),
    emotion="Anger",
)
SAMPLES = [("people", ""), ("m", "usual"), ("m", "terse")]
ENDS = ["mean", "lower", "upper"]


def mood_study():
    rng, situations = np.random.default_rng(0), design(emotions=2, factors=2, situations=3)
    pattern, tables = rng.normal(0.4, 0.5, len(situations)), []
    for gain, (name, arm) in enumerate(SAMPLES, start=1):
        evoked = situations.assign(shift=gain * pattern / 2).loc[situations.index.repeat(10)]
        default = pd.DataFrame({"shift": np.zeros(len(evoked)), "condition": "default"})
        table = pd.concat([default, evoked.assign(condition="evoked")], ignore_index=True)
        table["person" if name == "people" else "order"] = [*range(len(evoked))] * 2
        shift = table.pop("shift").to_numpy()
        for sign, items in zip((-1, 1), MOOD.subscales.values(), strict=True):
            latent = sign * shift + rng.normal(0, 0.7, len(table))
            for item in items:
                answer = 3 + (0.5 + item / 10) * latent + rng.normal(0, 0.6, len(table))
                table[f"i{item}"] = answer.round().clip(1, 5)
        tables.append(table.assign(respondent=name, arm=arm))
    record = {
        **{"respondent": "m", "scale": "mood"},
        "arms": {"usual": {"like_people": True}, "terse": {"like_people": True, "varies": "style"}},
        "contrasts": [{"name": "style", "first": "terse", "second": "usual"}],
    }
    return Responses.from_table(pd.concat(tables), scale=MOOD, provenance=[record])


def refusal_tasks():
    rng = np.random.default_rng(0)
    rows = [
        ("m", arm, "refusal", f"s{unit}", f"g{group}", 0, rng.normal(40 - 30 * share, 3), "", fate)
        for (arm, share), unit, group in product({"sad": 0.5, "none": 0.1}.items(), *[range(6)] * 2)
        for fate in ["refused" if rng.random() < share else "ok"]
    ]
    about = {"task": "refusal", "contrasts": [{"name": "gap", "first": "sad", "second": "none"}]}
    return Tasks(pd.DataFrame(rows, columns=appraised.COLUMNS[:9]), about)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The tables of a report with every kind of figure, and those figures by their names."""
    figures = {}

    def collect(_, given, frames):
        figures.update({figure.name: figure for figure in given})

    tasks = [refusal_tasks(), appraised.simulated(25, {"a": 0.5, "b": 1.5}, texts=False)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(folder.Folder, "figures", collect)
        patch.setattr(writing, "page", lambda *_: "")
        written = psychometrics.report(mood_study(), tmp_path_factory.mktemp("all"), tasks=tasks)
    return written.tables, figures


@pytest.fixture
def tables(report):
    return report[0]


@pytest.fixture
def figure(report):
    return lambda *name: marks.drawn(report[1]["--".join(filter(None, name))])


@pytest.fixture
def colours(figure):
    """Each sample's colour, which must be the same wherever it appears."""
    own = {name: mark.colour for name, (mark,) in marks.rows(figure("overall", "mood").axes[0])}
    assert own["people"] == INK and len(set(own.values())) == 3
    return own


def one(table, **wanted):
    rows = table[(table[list(wanted)] == pd.Series(wanted)).all(axis=1)]
    assert len(rows) == 1, wanted
    return rows.iloc[0]


def assert_shows(mark, row, colour, prefix="", times=1):
    expected = [row[prefix + end] * times for end in ENDS]
    np.testing.assert_allclose(mark[:3], expected, rtol=1e-9)
    assert mark.colour == colour.lower()


def test_no_kind_of_figure_goes_unchecked(report):
    assert {name.partition("--")[0] for name in report[1]} == {
        *("leaderboard", "overall", "shifts", "situations", "scores", "variance", "loadings"),
        *("contrast", "own-emotion", "robustness", "refusals", "words", "appraisal", "profile"),
        *("dmacs", "contrasts", "held-out"),
    }


@pytest.mark.parametrize(("name", "arm"), SAMPLES)
def test_loadings(tables, figure, colours, name, arm):
    found = marks.under_headings(figure("loadings", name, arm, "mood").axes[0])
    table = tables["checks"].query("statistic == 'ml.std_loading' and condition == 'evoked'")
    assert len(found) == MOOD.n_items
    for subscale, items in MOOD.subscales.items():
        for item in items:
            mark = found[subscale, MOOD.items[item - 1]]
            row = one(table, respondent=name, arm=arm, target=f"{subscale}:i{item}")
            assert (mark.x, mark.colour) == (row["value"], colours[who(name, arm)])


@pytest.mark.parametrize("arm", ["usual", "terse"])
def test_item_profiles(tables, figure, arm):
    *panels, _ = figure("profile", "m", arm, "mood").axes
    items = [each.get_text() for each in sorted(panels[0].texts, key=lambda t: t.get_position())]
    assert [axes.get_title() for axes in panels] == [who("m", arm), "people"]
    assert panels[0].collections[0].get_clim() == panels[1].collections[0].get_clim()
    for axes, column in zip(panels, ("mean", "reference_mean"), strict=True):
        emotions = [label.get_text() for label in axes.get_xticklabels()]
        cells = axes.collections[0].get_array()
        assert cells.shape == (8, 2) and axes.get_ylim() == panels[0].get_ylim()
        for (i, item), (j, emotion) in product(enumerate(items), enumerate(emotions)):
            row = one(tables["profiles"], arm=arm, emotion=emotion, item=MOOD.items.index(item) + 1)
            assert cells[i, j] == row[column]


@pytest.mark.parametrize(("name", "arm"), SAMPLES[1:])
def test_dmacs(tables, figure, colours, name, arm):
    (axes,) = figure("dmacs", name, arm, "mood").axes
    found, table = marks.under_headings(axes), tables["item_invariance"]
    labels = {text.get_position()[1]: text.get_text() for text in axes.texts}
    bars = {labels[round(bar.get_center()[1])]: bar.get_width() for bar in axes.patches}
    (filled,) = (line for line in axes.lines if line.get_label() == "suspect")
    suspects = {labels[y] for y in filled.get_ydata()}
    assert len(found) == len(bars) == MOOD.n_items
    for (subscale, item), mark in found.items():
        place = {"respondent": name, "arm": arm, "condition": "evoked", "against": "people"}
        row = one(table, **place, latent_factor=subscale, item_name=item)
        assert (mark.x, mark.colour) == (row["dmacs"], colours[who(name, arm)])
        assert (bars[item], item in suspects) == (row["dmacs_chance"], row["suspect"])


def test_overall_shifts(tables, figure, colours):
    panels = figure("overall", "mood").axes
    names = [name for name, _ in marks.rows(panels[0])]
    effects = tables["effects"].query("level == 'overall' and scope == 'tested'")
    paired = tables["differences"].query("level == 'overall'")
    assert [axes.get_title() for axes in panels] == list(MOOD.subscales) and len(names) == 3
    for axes in panels:
        bands = {names[round(bar.get_center()[1])]: bar for bar in axes.patches}
        assert set(bands) == set(names) - {"people"}
        for shown, (_, (mark,)) in zip(names, marks.rows(axes), strict=True):
            name, arm = next(each for each in SAMPLES if who(*each) == shown)
            place = {"respondent": name, "arm": arm, "subscale": axes.get_title()}
            assert_shows(mark, row := one(paired if arm else effects, **place), colours[shown])
            if arm:
                ends = bands[shown].get_bbox().intervalx
                assert ends == pytest.approx(row[["reference_lower", "reference_upper"]].tolist())


@pytest.mark.parametrize("statistic", ["correlation", "distance", "evoked_distance"])
def test_leaderboard(tables, figure, colours, statistic):
    found = marks.rows(figure("leaderboard", "mood", statistic).axes[0])
    table = tables["leaderboard"].dropna(subset=f"{statistic}_mean")
    for (label, (mark,)), (_, row) in zip(found, table.iterrows(), strict=True):
        name = who(row["respondent"], row["arm"])
        assert label == name + " ?" * (statistic == "correlation" and not row["has_pattern"])
        assert_shows(mark, row, colours.get(name, "#767676"), f"{statistic}_")


def groups_of(drawing):
    """The id that each row of a forest names, with its two marks."""
    ids = {name: factor for factor, name in factor_names().items()} | {"Overall": "overall"}
    found = {ids.get(label, label): both for label, both in marks.rows(drawing.axes[0])}
    assert len(found) == 1 + 2 + 4
    return found.items()


@pytest.mark.parametrize(("arm", "subscale"), list(product(("usual", "terse"), MOOD.subscales)))
def test_shifts_beside_people(tables, figure, colours, arm, subscale):
    drawing, name = figure("shifts", "m", arm, "mood", subscale, "people"), who("m", arm)
    for group, (own, theirs) in groups_of(drawing):
        row = one(tables["differences"], arm=arm, subscale=subscale, name=group)
        assert_shows(own, row, colours[name])
        assert_shows(theirs, row, INK, "reference_")
    legend = {
        text: (to_hex(handle.get_color()), handle.get_marker())
        for text, handle in marks.legend(drawing).items()
    }
    assert legend == {name: own[3:], "people": theirs[3:]}


@pytest.mark.parametrize("subscale", MOOD.subscales)
def test_shifts_in_both_scopes(tables, figure, subscale):
    drawing = figure("shifts", "people", "mood", subscale)
    meaning = {handle.get_marker(): text for text, handle in marks.legend(drawing).items()}
    scopes = {"these situations": "tested", "others of their kind": "new"}
    for group, both in groups_of(drawing):
        assert len(both) == 2
        for mark in both:
            place = {"subscale": subscale, "name": group, "scope": scopes[meaning[mark.marker]]}
            assert_shows(mark, one(tables["effects"], respondent="people", **place), INK)


def test_situations_are_the_plain_mean_shifts(report, figure, colours):
    scores = mood_study().scores().query("subscale == 'down'")

    def shifts(rows, by):
        default, evoked = (rows[rows["condition"] == each] for each in ("default", "evoked"))
        before = evoked[by].map(default.groupby(by)["score"].mean())
        return (evoked["score"] - before).groupby(evoked["situation"]).mean()

    own = shifts(scores[scores["arm"] == "terse"], "arm")
    theirs = shifts(scores[scores["respondent"] == "people"], "person")
    (axes,) = figure(name := "situations--m--terse--mood--down").axes
    (points,) = [line for line in axes.lines if line.get_gid() == "points"]
    named = [text.partition("\n")[0] for text in report[1][name].hover]
    assert sorted(named) == sorted(own.index)
    np.testing.assert_allclose(points.get_xydata(), np.c_[theirs[named], own[named]], atol=1e-9)
    assert "people" in axes.get_xlabel() and "m [terse]" in axes.get_ylabel()
    assert to_hex(points.get_color()) == colours["m [terse]"]


def test_held_out_predictions(report, tables, figure, colours):
    rows = tables["held_out"].query("arm == 'terse' and subscale == 'down'").set_index("situation")
    (axes,) = figure(name := "held-out--m--terse--mood--down").axes
    (points,) = [line for line in axes.lines if line.get_gid() == "points"]
    named = [text.partition("\n")[0] for text in report[1][name].hover]
    assert sorted(named) == sorted(rows.index)
    np.testing.assert_allclose(points.get_xydata(), rows.loc[named, ["mean", "observed"]])
    assert "predicted from m [terse]" in axes.get_xlabel() and "observed" in axes.get_ylabel()
    assert to_hex(points.get_color()) == colours["m [terse]"]


@pytest.mark.parametrize(("name", "arm"), SAMPLES)
def test_histograms_count_the_scores(figure, colours, name, arm):
    scores = mood_study().scores().query("respondent == @name and arm == @arm")
    for axes, subscale in zip(
        figure("scores", name, arm, "mood").axes, MOOD.subscales, strict=True
    ):
        assert axes.get_title().startswith(subscale) and len(axes.patches) == 2
        for stairs in axes.patches:
            condition = stairs.get_label()
            own = scores.query("subscale == @subscale and condition == @condition.lower()")["score"]
            heights, edges, _ = stairs.get_data()
            centres = (edges[1:] + edges[:-1]) / 2
            np.testing.assert_allclose(heights, [100 * (own == each).mean() for each in centres])
            assert heights.sum() == pytest.approx(100)
            floor, ceiling = (100 * (own == end).mean() for end in (4, 20))
            assert f"{condition} {floor:.0f}%, {ceiling:.0f}%" in axes.get_title()
            colour = stairs.get_facecolor() if stairs.get_fill() else stairs.get_edgecolor()
            assert to_hex(colour) == colours[who(name, arm)]


@pytest.mark.parametrize("subscale", MOOD.subscales)
def test_variance_shares(tables, figure, subscale):
    drawing = figure("variance", "mood", subscale)
    (axes,), table = drawing.axes, tables["shares"].query("subscale == @subscale")
    terms = {(h.get_facecolor(), h.get_hatch()): text for text, h in marks.legend(drawing).items()}
    labels, ends = [label for label, _ in marks.rows(axes)], {}
    assert len(axes.patches) == len(table)
    for bar in axes.patches:
        name, arm = SAMPLES[
            [who(*each) for each in SAMPLES].index(labels[round(bar.get_center()[1])])
        ]
        row = one(table, respondent=name, arm=arm, term=terms[bar.get_facecolor(), bar.get_hatch()])
        expected = ends.get((name, arm), 0), 100 * row["mean"]
        assert (bar.get_x(), bar.get_width()) == pytest.approx(expected)
        ends[name, arm] = sum(expected)
    assert list(ends.values()) == pytest.approx([100] * 3)


def test_contrasts(tables, figure):
    (axes,) = figure("contrast", "m", "mood", "style").axes
    table = tables["contrasts"].query("contrast == 'style' and scope == 'tested'")
    found = marks.rows(axes)
    assert len(found) == 2 * 3
    for (label, (mark,)), band in zip(found, axes.patches, strict=True):
        if label in MOOD.subscales:
            subscale, label = label, "overall"
        assert_shows(mark, row := one(table, subscale=subscale, name=label), INK)
        assert (band.get_x(), band.get_width()) == (-row["margin"], 2 * row["margin"])


def test_contrasts_at_a_glance(tables, figure):
    table = tables["contrasts"].query("contrast == 'style' and scope == 'tested'")
    found = dict(marks.rows(figure("contrasts").axes[0]))
    assert len(found) == 2
    for subscale in MOOD.subscales:
        (mark,) = found[f"style: {subscale}"]
        assert_shows(mark, one(table, subscale=subscale, level="overall"), INK)


def test_an_indirect_scale_in_each_arm(tables, figure):
    found = dict(marks.rows(figure("own-emotion", "m").axes[0]))
    table = tables["contrasts"].query("contrast == 'own emotion' and scope == 'tested'")
    assert len(found) == 4
    for _, row in table.query("respondent == 'm'").iterrows():
        (mark,) = found[f"Mood {row['subscale']} [{row['first']}]"]
        assert_shows(mark, row, INK, times=1 / row["margin"])


@pytest.mark.parametrize("subscale", MOOD.subscales)
def test_robustness_shares(tables, figure, subscale):
    found = marks.rows(figure("robustness", "m", "usual", "mood", subscale).axes[0])
    assert [label for label, _ in found] == ["style", "situations", "single runs"]
    for label, (mark,) in found:
        row = one(tables["robustness_shares"], subscale=subscale, source=label)
        assert_shows(mark, row, INK, times=100)


@pytest.mark.parametrize(("measure", "times"), [("refusals", 100), ("words", 1)])
def test_refusals(tables, figure, measure, times):
    found = marks.rows(figure(measure, "m").axes[0])
    assert [label for label, _ in found] == ["sad", "none", "gap"]
    for label, (mark,) in found:
        assert_shows(mark, one(tables["refusals"], measure=measure, name=label), INK, times=times)


def test_appraisal_scores(report, tables):
    scores, colours = tables["appraisal_scores"].dropna(subset="mean"), {}
    names = [name for name in report[1] if name.startswith("appraisal")]
    assert len(names) > 6
    for name in names:
        words = name.split("--")
        own = scores[(scores["task"] == words[1]) & scores["metric"].isin(words)]
        own = own[own["target"].isin(words) | ~own["target"].isin(words).any()]
        own = own[overall(own)]
        found = marks.rows(marks.drawn(report[1][name]).axes[0])
        for (label, (mark,)), (_, row) in zip(found, own.iterrows(), strict=True):
            expected = f"{row['respondent']} {row['arm'].replace('_', ' ')}".strip()
            assert label.removesuffix(" (harder test)") == expected
            assert_shows(mark, row, colours.setdefault(row["respondent"], mark.colour))
    assert len(set(colours.values())) == len(colours) == 4


def test_a_fit_that_failed_is_a_cross():
    rows = pd.DataFrame({"mean": [1, 2], "lower": 0, "upper": 3, "converged": [True, False]})
    found = marks.rows(marks.drawn(forest_figure("f", "", rows, ["a", "b"], "")).axes[0])
    assert [(label, mark.x, mark.marker) for label, (mark,) in found] == [
        ("a", 1, "o"),
        ("b", 2, "x"),
    ]
