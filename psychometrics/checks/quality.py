"""Signs that answers reflect the form of the questionnaire rather than its content."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from psychometrics.base.verdicts import OURS, UNJUDGED, Result, Rule, Verdict, sentence_of
from psychometrics.checks.moments import item_table, structure_of
from psychometrics.scales import Scale, load_scale

LIMITS = Rule(
    "floor and ceiling",
    "Terwee et al. (2007) for 0.15; 0.5 is Evoked's own",
    statistic="share at one end",
    holds=0.15,
    fails=0.5,
    step="use fit model=items, which allows for that",
)
PATTERNS = Rule(
    "patterned answers",
    OURS,
    statistic="share",
    holds=0.1,
    fails=0.3,
    step="look at those questionnaires, as their items may not have been read",
)
OPPOSITES = Rule(
    "agreeing with opposites",
    OURS,
    statistic="share",
    holds=0.25,
    fails=0.5,
    step="allow for a tendency to agree when you read high scores",
)
MISSING = Rule(
    "missing answers",
    OURS,
    statistic="share in the worst emotion",
    holds=0.05,
    fails=0.2,
    step="report the losses, as the results describe only the rest",
)
POSITION = Rule(
    "position",
    OURS,
    statistic="effect in categories (at p < 0.005)",
    holds=0.15,
    fails=0.5,
    step="give every questionnaire a new item order",
)
_SHUFFLE = "ask in more item orders, and record them in the column shown"
_FEWEST_ORDERS = 8
_FEWEST_ROWS = 10


def response_quality(table: pd.DataFrame, scale: Scale | str) -> Result:
    """`table` has the items as answered, and may have `shown`, `emotion` and `outcome`."""
    scale = load_scale(scale)
    keyed = item_table(table, scale).to_numpy()
    given, result = scale.keyed(keyed), Result()
    _limits(result, given, scale)
    orders = _orders(table, scale.n_items)
    complete = np.isfinite(given).all(1)
    _patterns(result, given[complete], orders[complete], scale)
    known = complete & (orders >= 0).all(1)
    result.verdicts.append(_position(result, given[known], orders[known]))
    _opposites(result, given, scale)
    _missing(result, table, complete)
    if len(table) < _FEWEST_ROWS:
        step = "collect more"
        rows = "1 row is" if len(table) == 1 else f"{len(table)} rows are"
        few = sentence_of(f"{rows} too few for a verdict", step)
        result.verdicts = [
            replace(each, verdict=UNJUDGED, sentence=few, next_step=step)
            for each in result.verdicts
        ]
    return result


def _orders(table: pd.DataFrame, size: int) -> np.ndarray:
    """Each row's items in the order shown, from 0; all -1 where that is unknown."""
    shown = (
        table["shown"].astype(str).fillna("") if "shown" in table else pd.Series([""] * len(table))
    )
    numbers = {
        text: [int(word) - 1 for word in text.split() if word.isdecimal()]
        for text in shown.unique()
    }
    valid = {
        text: order if sorted(order) == list(range(size)) else [-1] * size
        for text, order in numbers.items()
    }
    return np.array([valid[text] for text in shown], dtype=int).reshape(-1, size)


def _limits(result: Result, given: np.ndarray, scale: Scale) -> None:
    for name in scale.subscales:
        scores = scale.score(given, name)
        scores = scores[np.isfinite(scores)]
        if not len(scores):
            finding = "No questionnaire has a score"
            result.verdicts.append(LIMITS.give(name, UNJUDGED, finding, step="see missing answers"))
            continue
        floor, ceiling = (np.isclose(scores, end).mean() for end in scale.bounds(name))
        result.add(name, {"floor_share": floor, "ceiling_share": ceiling})
        sentence = f"{floor:.0%} of scores are at the floor, and {ceiling:.0%} at the ceiling"
        result.verdicts.append(LIMITS.judge(name, max(floor, ceiling), sentence))


def _patterns(result: Result, given: np.ndarray, orders: np.ndarray, scale: Scale) -> None:
    if not len(given) or scale.n_items < 8:
        finding = "Patterns arise honestly, except in complete questionnaires of 8 items or more"
        step = "screen the answers in another way"
        result.verdicts.append(PATTERNS.give("all", UNJUDGED, finding, step=step))
        return
    known = (orders >= 0).all(1)
    as_shown = np.where(known[:, None], np.take_along_axis(given, orders, axis=1), given)
    steps, categories = np.diff(as_shown), scale.high - scale.low + 1
    constant = (steps == 0).all(1)
    # 1, 2, 3, 4, 5, 1, 2, ... in either direction; or up to the top, and then staying there.
    cycles = ((steps % categories == 1).mean(1) >= 0.9) | (
        (-steps % categories == 1).mean(1) >= 0.9
    )
    counting = cycles | (
        as_shown == np.minimum(scale.low + np.arange(scale.n_items), scale.high)
    ).all(1)
    counting &= categories > 2
    # Where all items point one way, one answer throughout is often honest, above all "none".
    suspect = constant & ((given[:, 0] != scale.low) | bool(scale.reverse))
    suspect &= bool(scale.reverse or scale.opposites) or suspect.mean() > 0.5
    result.add("all", {"constant_share": constant.mean(), "counting_share": counting.mean()})
    sentence = (
        f"{constant.mean():.0%} give one answer throughout, and {counting.mean():.0%} count 1, 2, 3"
    )
    sentence += " in the printed order, as the one shown is unknown" * (not known.all())
    result.verdicts.append(PATTERNS.judge("all", (suspect | counting).mean(), sentence))


def _position(result: Result, given: np.ndarray, orders: np.ndarray) -> Verdict:
    """Answers on their position, within items and questionnaires. Errors cluster by item order."""
    distinct, cluster = np.unique(orders, axis=0, return_inverse=True)
    if len(distinct) < _FEWEST_ORDERS or orders.shape[1] < 3:
        return POSITION.give(
            "all",
            UNJUDGED,
            f"It takes {_FEWEST_ORDERS} known orders of three items or more, and there are "
            f"{len(distinct)}",
            step=_SHUFFLE,
        )

    def centred(values: np.ndarray) -> np.ndarray:
        values = values - values.mean(0)
        return values - values.mean(1, keepdims=True)

    position, answers = np.argsort(orders, axis=1), centred(given)
    terms = {
        "position_slope": position / (orders.shape[1] - 1),
        "position_first": 1.0 * (position == 0),
    }
    found = {}
    for name, term in terms.items():
        x = centred(term)
        spread = max((x**2).sum(), 1e-12)
        effect = (x * answers).sum() / spread
        scores = np.bincount(cluster.ravel(), (x * (answers - effect * x)).sum(1))
        se = np.sqrt((scores**2).sum() * len(scores) / (len(scores) - 1)) / spread
        result.add("all", {name: effect, f"{name}_se": se})
        found[name] = effect, se * special.stdtrit(len(scores) - 1, 0.9975)
    sentence = "Answers change by {:+.2f} from first to last, and by {:+.2f} in first place".format(
        *(effect for effect, _ in found.values())
    )
    size = max(abs(effect) * (abs(effect) > margin) for effect, margin in found.values())
    if size <= POSITION.holds and found["position_slope"][1] > POSITION.fails:
        finding = f"{sentence}, but they are too few to rule out a large effect"
        return POSITION.give("all", UNJUDGED, finding, step=_SHUFFLE)
    return POSITION.judge("all", size, sentence)


def _opposites(result: Result, given: np.ndarray, scale: Scale) -> None:
    """The scale's own pairs, and each reverse-keyed item against the rest of its subscale."""
    pairs = {f"i{a}:i{b}": (given[:, a - 1], given[:, b - 1]) for a, b in scale.opposites}
    for name in structure_of(scale):
        items = scale.subscales.get(name, ())  # Lone items are pooled under a name of no subscale.
        if forward := [item - 1 for item in items if item not in scale.reverse]:
            pairs |= {
                f"i{item}:{name}": (given[:, item - 1], given[:, forward].mean(1))
                for item in items
                if item in scale.reverse
            }
    middle, shares = (scale.low + scale.high) / 2, {}
    for name, pair in pairs.items():
        lower = np.minimum(*pair)
        if np.isfinite(lower).any():
            shares[name] = (lower[np.isfinite(lower)] > middle).mean()
    if not shares:
        finding = "No reverse-keyed or opposite items were answered"
        step = "list any that there are under reverse or opposites in a scale file"
        result.verdicts.append(OPPOSITES.give("all", UNJUDGED, finding, step=step))
        return
    result.add_each("both_agreed_share", shares, shares.values())
    share = float(np.mean(list(shares.values())))
    sentence = f"An item and its opposite are both above the midpoint in {share:.0%} of answers"
    result.verdicts.append(OPPOSITES.judge("all", share, sentence))


def _missing(result: Result, table: pd.DataFrame, complete: np.ndarray) -> None:
    refused = (
        (table["outcome"] == "refused").to_numpy()
        if "outcome" in table
        else np.zeros(len(table), bool)
    )
    rows = pd.DataFrame({"missing_share": ~complete, "refused_share": refused})
    shares = (
        rows.groupby(table["emotion"].to_numpy(), sort=False).mean()
        if "emotion" in table
        else rows[:0]
    )
    shares = pd.concat(
        [rows.mean().to_frame("all").T, shares.drop(index="", errors="ignore")]
    ).astype(float)
    for statistic, values in shares.items():
        result.add_each(statistic, shares.index, values)
    most = shares["missing_share"].idxmax()
    sentence = "{:.0%} of questionnaires lack an answer, and {:.0%} were refused".format(
        *shares.iloc[0]
    )
    if most != "all":
        sentence += f" (in {most}, {shares.at[most, 'missing_share']:.0%} lack one)"
    result.verdicts.append(MISSING.judge("all", shares["missing_share"].max(), sentence))
