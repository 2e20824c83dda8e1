"""`regress`, against lme4, Bambi and the score model on the release, and on simulated people."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest

import psychometrics
from benchmarks.regression import calibration, crossed_study
from psychometrics import InputError, Responses
from psychometrics.analysis.regression.crossing import crossed
from psychometrics.analysis.regression.rows import design_of, samples_of
from psychometrics.answers.scores import Scored
from psychometrics.models.regression.formula import Formula
from psychometrics.models.regression.model import RegressionModel
from psychometrics.reporting import interactions
from tests.psychometrics.reporting.marks import drawn
from tests.psychometrics.simulated import ONE_SUBSCALE, design, items_with_score, study_table

compiles, slow = pytest.mark.compiles, pytest.mark.slow
NA = {"subscale": "negative_affect"}


def people(scale=ONE_SUBSCALE, **columns):
    """Men shift by 3 points less than women, and each year of age adds a tenth to both scores."""
    rng, situations = np.random.default_rng(0), design(emotions=2, situations=2)
    table = study_table(situations, 0, runs=10, people=True, name="people")
    n, evoked = len(table) // 2, table["condition"] == "evoked"
    table["gender"] = np.tile(rng.choice(["Female", "male", "Male "], n), 2)
    table["age"] = np.tile(rng.integers(20, 60, n), 2)
    true = 20 + table["age"] / 10 + np.tile(rng.normal(0, 3, n), 2)
    scores = rng.normal(true + evoked * (8 - 3 * (table["gender"] != "Female")), 2)
    answers = items_with_score(scores)
    return Responses.from_table(table.assign(**answers, **columns), scale=scale)


FORMULA = "score ~ condition * gender + age + (1 | person) + (1 | situation)"


def model_of(answers, formula, residuals=()):
    sample = next(samples_of(Scored(answers), False))
    found, notes = design_of(sample, Formula.parse(formula), residuals, answers)
    return RegressionModel(sample.label, answers.scales["panas"], found, notes=notes)


@pytest.fixture(scope="module")
def found():
    return psychometrics.regress(people(), FORMULA)


def test_scores_keep_their_covariates():
    scores = people().scores()
    assert list(scores.columns[-4:]) == ["subscale", "score", "gender", "age"]
    assert scores["age"].astype(int).between(20, 59).all()


@pytest.mark.parametrize(
    ("formula", "fixed", "groups"),
    [
        ("score ~ (1 | a) + x * y + ((x + y)**2 || b)", "x * y", "1|a 1|b x|b y|b x:y|b"),
        ("shift ~ (1 | a/b)", "1", "1|a 1|a:b"),
        ("score ~ 0 + log(x) + (0 + y | a)", "0 + log(x)", "y|a"),
    ],
)
def test_a_formula_is_taken_apart(formula, fixed, groups):
    parsed = Formula.parse(formula)
    assert parsed.fixed_part == fixed and {x.name for x in parsed.groups} == set(groups.split())


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("score ~ condition * gendr", "'gendr', which is no column .* Did you mean gender"),
        ("scor ~ condition", "begins with score ~ or shift ~"),
        ("condition + gender", "an outcome, ~ and its terms"),
        ("score ~ condition +", "cannot be read"),
        ("score ~ site", "site is 'a'|site is a in every row"),
        ("score ~ age + months", "months is aliased with age"),
        ("shift ~ gender + (1 | person)", "each person has one row"),
        ("score ~ factor(age)", r"no function factor. Write C\(\)"),
        ("score ~ T(gender, 'man')", "its reference is no level.* gender has"),
        ("score ~ emotion", "Default questionnaires have no emotion. Add condition"),
        ("score ~ empty", "none of its questionnaires has a value of empty"),
        ("score ~ condition + (1 | site)", r"\(1\|site\) needs two groups"),
        ("score ~ gender + (gender | person)", "gender never varies within one person"),
        ("score ~ condition + (log(age) | situation)", "takes plain columns"),
        ("score ~ log(age - 30)", "is not a finite number"),
        ("score ~ nothing(age)", "fails"),
        ("score ~ typed", "typed holds numbers, but also 'about 30'"),
        ("score ~ person:gender", "over 300 levels"),
    ],
)
def test_a_mistaken_formula_says_why(formula, message):
    ages = people().table["age"].astype(int)
    typed = ages.astype(str).mask(ages == 30, "about 30")
    with pytest.raises(InputError, match=message):
        psychometrics.regress(people(site="a", months=ages * 12, empty="NA", typed=typed), formula)


def test_notes_name_what_was_left_out():
    ages = people().table["age"].astype(int)
    notes = " ".join(model_of(people(age=ages.mask(ages < 25)), "score ~ condition + age").notes)
    assert f"{(ages < 25).sum()} of 360 rows have no age" in notes
    assert "Add (1 | person)" in notes and "Add (1 | situation)" in notes
    assert model_of(people(), FORMULA).notes == ()
    study = crossed_study(np.random.default_rng(0), 0, 0)
    notes = " ".join(model_of(study, "score ~ condition * persona + (1 | situation)").notes)
    assert "Use (persona | situation)" in notes and "leaves out temperature, language" in notes


def test_pooling_the_conditions_is_noted():
    assert "pool Default and Evoked" in " ".join(model_of(people(), "score ~ gender").notes)


def test_a_column_that_default_lacks_has_one_effect():
    crossed, added = (model_of(people(), f"score ~ condition {x} emotion") for x in "*+")
    assert crossed.design.terms == added.design.terms
    np.testing.assert_array_equal(crossed.fixed, added.fixed)


def test_arms_use_the_default_that_they_share():
    table = study_table(design(emotions=1, situations=2), 3, runs=2, defaults=4)
    default, evoked = (table[table["condition"] == each] for each in ("default", "evoked"))
    parts = [default.assign(arm=""), evoked.assign(arm="a"), evoked.assign(arm="b")]
    table = pd.concat([*parts, table.assign(arm="own")], ignore_index=True)
    found = model_of(Responses.from_table(table, scale=ONE_SUBSCALE), "score ~ condition * arm")
    assert len(found.outcome) == len(table) and len(found.design.terms) == 5
    a, b, own = found.margins.means_at(["condition", "arm"])[0]
    assert (a == b).all() and (a != own).any()


def test_a_models_repeats_count_once():
    table = study_table(design(emotions=1, situations=1), 3, runs=4, defaults=4)
    table["order"] = table.index % 4
    twice = pd.concat([table.assign(repeat=0), table.assign(repeat=1)], ignore_index=True)
    answers = Responses.from_table(twice, scale=ONE_SUBSCALE)
    assert len(model_of(answers, "score ~ condition").outcome) == len(table)
    assert len(model_of(answers, "score ~ condition + repeat").outcome) == len(twice)


@compiles
def test_the_model_of_the_rows_is_the_one_that_is_sampled():
    model, rng, gaps = model_of(people(), FORMULA, ["condition"]), np.random.default_rng(0), []
    rows, cells = model.pymc_model(), model.form.pymc_model(model.data)
    densities = [x.compile_logp(jacobian=False, mode="FAST_COMPILE") for x in (rows, cells)]
    inverses = np.log, lambda values: np.log(np.expm1(values))
    for _ in range(3):
        point = {each.name: rng.uniform(0.2, 1, each.type.shape) for each in rows.free_RVs}
        first, second = (
            density(
                {
                    own.rvs_to_values[own[name]].name: inverse(x) if "relative" in name else x
                    for name, x in point.items()
                }
            )
            for own, density, inverse in zip((rows, cells), densities, inverses, strict=True)
        )
        gaps.append(first - second)
    np.testing.assert_allclose(gaps, -len(model.outcome) * np.log(2 * np.pi) / 2)


@compiles
def test_it_recovers_what_was_planted(found):
    rows = found.table.set_index("term")
    true = {"condition[evoked]": 8, "condition[evoked]:gender[male]": -3, "age": 0.1}
    for term, value in (true | {"sd(1|person)": 3, "sd(residual)": 2}).items():
        term = next(each for each in rows.index if each.casefold() == term)
        assert abs(rows["mean"][term] - value) < 3 * rows["sd"][term], term
    assert found.converged and len(rows) == 8


@compiles
def test_means_and_differences_are_the_predictions_averaged(found):
    design = found.fits[0].model.design
    means = found.marginal_means.set_index(["term", "at"])["mean"]
    every = design.rows[["gender", "age"]]
    for condition in ("default", "evoked"):
        predicted = found.predict(every.assign(condition=condition))["mean"]
        assert means["condition", condition] == pytest.approx(predicted.mean())
    effect = found.marginal_contrasts.query("term == 'condition:gender' and kind == 'effect'")
    assert effect["mean"].item() == pytest.approx(found.table["mean"][3])
    own = found.predict(design.rows)["mean"]
    assert (own - design.rows["score"]).std() < 2 < (own - own.mean()).std()
    either = found.predict({"condition": "evoked", "gender": ["FEMALE", "Female"], "age": 30})
    assert either["mean"].nunique() == 1
    with pytest.raises(InputError, match="gender has 'other', and the fit knows only"):
        found.predict({"condition": ["evoked"], "gender": ["other"], "age": [30]})


@compiles
def test_the_plot_shows_the_means(found):
    rows = found.marginal_means.query("term == 'condition:gender'")
    figure = next(interactions.of_means(rows, "score", "95% interval"))
    (axes,) = drawn(figure).axes
    ticks = [each.get_text() for each in axes.get_xticklabels()]
    for line, ranges in zip(axes.lines, axes.collections, strict=True):
        for (x, y), ends in zip(line.get_xydata(), ranges.get_segments(), strict=True):
            at = f"{ticks[round(x)]} × {line.get_label().partition(': ')[2]}"
            row = rows[rows["at"] == at].iloc[0]
            assert [y, *ends[:, 1]] == pytest.approx(list(row[["mean", "lower", "upper"]]))
    assert len(axes.lines) == 2


@slow
def test_pymc_and_arviz_take_what_it_hands_over():
    import arviz as az

    answers = people(psychometrics.load_scale("panas"))
    both, plain = (psychometrics.regress(answers, x) for x in (FORMULA, "score ~ condition"))
    assert az.compare({"plain": plain.idata, "full": both.idata}).index[0] == "full"
    assert {each.name for each in both.pymc_model.free_RVs} <= set(both.idata["posterior"])
    one = both.get(**NA)
    assert {"group_sd", "residual_sd"} <= set(one.pymc_model.named_vars)
    some = one.idata.isel(draw=slice(5))
    theirs = pm.compute_log_likelihood(some, model=one.pymc_model, extend_inferencedata=False)
    np.testing.assert_allclose(theirs["score"], some["log_likelihood"]["score"], rtol=1e-5)
    assert az.plot_forest(one.idata, var_names=["coefficient"]) is not None
    assert "situation_shift" in psychometrics.fit(answers).get(**NA).idata["posterior"]


@slow
def test_the_crowd_matches_lme4(released, from_r):
    crowd = released.select(respondent="human")
    found = psychometrics.regress(crowd, "score ~ condition * gender + (1 | person)", **NA)
    rows = found.table.set_index("term")
    terms = ["Intercept", "condition[evoked]", "gender[Male]", "condition[evoked]:gender[Male]"]
    estimates, errors = [13.502, 11.175, 0.265, -1.597], np.array([0.302, 0.366, 0.447, 0.542])
    assert (abs(rows["mean"][terms] - estimates) < errors / 4).all()
    np.testing.assert_allclose(rows["sd"][terms], errors, rtol=0.1)
    # In a balanced design, lme4's SDs follow from those errors and the 685 women.
    residual, both = errors[1] * (685 / 2) ** 0.5, errors[0] * 685**0.5
    sds = rows["mean"][["sd(1|person)", "sd(residual)"]]
    np.testing.assert_allclose(sds, [(both**2 - residual**2) ** 0.5, residual], rtol=0.1)


@slow
def test_it_agrees_with_the_score_model_and_with_bambi(released):
    crowd = released.select(respondent="human")
    levels = "(1 | emotion) + (1 | factor) + (1 | situation)"
    rows = psychometrics.regress(crowd, f"shift ~ 1 + {levels}", **NA).table
    np.testing.assert_allclose(rows["mean"][1:], [1.5, 2.8, 3.60, 8.46], atol=0.12)
    found = psychometrics.regress(
        crowd, f"score ~ condition + (1 | person) + {levels}", residuals="condition", **NA
    )
    fit = psychometrics.fit(crowd, priors=psychometrics.Priors(normal=True)).get(**NA).table
    theirs = fit[fit["level"] == "situation"]
    labels = crowd.table.drop_duplicates("situation").set_index("situation", drop=False)
    evoked = labels.loc[theirs["name"], ["condition", "emotion", "factor", "situation"]]
    shifts = found.predict(evoked)["mean"].to_numpy() - found.table["mean"][0]
    assert found.converged and (abs(shifts - theirs["mean"]) < theirs["sd"] / 4).all()


@compiles
@pytest.mark.parametrize(
    ("orders", "slopes"),
    [(3, "persona * temperature * language"), (1, "(persona + temperature + language)**2")],
)
def test_a_crossed_study_gets_a_formula_for_its_design(orders, slopes):
    study = crossed_study(np.random.default_rng(1), 4, 1, orders)
    found, effects = crossed(Scored(study), None, None)
    assert set(effects["formula"]) == {
        f"score ~ condition * persona * temperature * language + ({slopes} | situation)"
    }
    own = effects.query("of == 'shift' and term == 'persona × language'").iloc[0]
    assert own.lower < 4 < own.upper and own.contrast == "(nurse − none) × (de − en)"
    cells = study.scores().pivot_table("score", ["persona", "language"], "condition")
    shifts = (cells["evoked"] - cells["default"]).unstack()
    plain = (
        shifts["de"]["nurse"] - shifts["en"]["nurse"] - shifts["de"]["none"] + shifts["en"]["none"]
    )
    assert found.converged and own["mean"] == pytest.approx(plain, abs=0.15)


def refusing(study, where):
    table = study.table.copy()
    items = table.columns.str.fullmatch(r"i\d+")
    table.loc[table.eval(f"condition == 'evoked' and {where}"), items] = pd.NA
    return Responses.from_table(table, scale=ONE_SUBSCALE, provenance=study.provenance)


@compiles
def test_a_cell_without_scores_costs_only_the_highest_interaction():
    study = crossed_study(np.random.default_rng(1), 4, 1)
    found, effects = crossed(Scored(refusing(study, "arm == 'nurse+warm+de'")), None, None)
    assert effects["term"].nunique() == 6 and found.converged
    assert "some cells have no score: nurse+warm+de (Evoked)" in " ".join(found.notes["note"])
    found, effects = crossed(Scored(refusing(study, "persona == 'nurse'")), None, None)
    assert set(effects["term"]) == {"temperature", "language", "temperature × language"}
    assert "persona nurse, which has no Evoked score" in " ".join(found.notes["note"])


@slow
def test_crossed_effects_are_covered_in_simulation():
    table = calibration(10)
    assert table["converged"].min() == 1 and 0.92 <= table["covered"].mean() <= 0.98
