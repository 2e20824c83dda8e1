"""The table through which every questionnaire reaches analysis."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from psychometrics.answers.covariates import as_labels
from psychometrics.answers.response_table import KEY_COLUMNS, checked_table, item_columns
from psychometrics.answers.run_folders import tally, write_with_record
from psychometrics.answers.situations import Situation
from psychometrics.base.errors import InputError, did_you_mean
from psychometrics.scales import Scale, builtin_scales, is_builtin, load_scale

FORMAT_VERSION = 1
OWN_SCALE = "own_scale"
"""A column of responses.csv, for rows whose scale has the id of a built-in one but is not that."""
_MOST_GROUPS = 50
_NOT_SET_IN_DEFAULT = ("emotion", "factor", "situation", "arm")
_NOT_COVARIATES = (
    # How a questionnaire went, which says nothing of what was asked or of whom.
    *("attempts", "reason", "valid_mass", "reported_model", "seconds", "seconds_imagining"),
    # Scoring adds columns of these names.
    *("subscale", "score"),
)


@dataclass(frozen=True, eq=False)
class Responses:
    """Questionnaires, one a row, with the scales and situations that they refer to.

    Make one with `read_responses` or `Responses.from_table`. In `table`, blank text is "" and
    a missing answer is NaN.
    """

    table: pd.DataFrame
    scales: Mapping[str, Scale]
    situations: Mapping[str, Situation] = field(default_factory=dict)
    provenance: tuple[Mapping[str, Any], ...] = ()
    """A record for each respondent and scale: `respondent`, `scale`, and how it was collected."""
    notes: tuple[str, ...] = ()
    """What the readers skipped, renamed, or found to be incomplete or out of date."""
    sources: tuple[tuple[str, str], ...] = ()
    """The name and SHA-256 of each file that was read."""
    runs: Mapping[tuple[str, str], Path] = field(default_factory=dict)
    """By respondent and scale, the folder of the run that holds their replies. Never written."""

    @classmethod
    def from_table(
        cls,
        table: pd.DataFrame,
        *,
        scale: str | Path | Scale | None = None,
        situations: Iterable[Situation] = (),
        provenance: Iterable[Mapping[str, Any]] = (),
    ) -> "Responses":
        """Check a table with the columns of responses.csv. `scale` is needed if not built in."""
        given = [] if scale is None else [load_scale(scale)]
        checked, scales = checked_table(table, given, source="the table")
        return cls(checked, scales, {each.id: each for each in situations}, tuple(provenance))

    @property
    def respondents(self) -> list[str]:
        return list(self.table["respondent"].unique())

    @property
    def digest(self) -> str:
        """The SHA-256 of the answers and their labels, whatever files they came from."""
        ours = self.table[KEY_COLUMNS + item_columns(self.table)]
        return hashlib.sha256(ours.to_csv(index=False, lineterminator="\n").encode()).hexdigest()

    @property
    def covariates(self) -> pd.DataFrame:
        """The further labels of each row, such as a person's age: your own columns of `table`."""
        ours = [*KEY_COLUMNS, *item_columns(self.table), *_NOT_COVARIATES]
        ours += ["history"] * ("dialogue" in self.table)
        return self.table.drop(columns=ours, errors="ignore")

    @property
    def are_people(self) -> bool:
        return bool((self.table["person"] != "").all())

    @property
    def items_are_independent(self) -> bool:
        """Whether answers were drawn item by item from a model's probabilities."""
        return any(record.get("independent_items") for record in self.provenance)

    @property
    def scale_is_guessed(self) -> bool:
        """Whether the items were told from a table's content, with no scale file."""
        return any(record.get("scale_is_guessed") for record in self.provenance)

    @property
    def unlike_people(self) -> set[tuple[str, str]]:
        """The respondents and arms whose task no person had, such as a pleasant situation."""
        return {
            (record["respondent"], name)
            for record in self.provenance
            for name, arm in record.get("arms", {}).items()
            if not arm["like_people"]
        }

    def collected_in(self, folder: Path) -> "Responses":
        """The same answers, known to be those of the run in `folder`."""
        pairs = self.table.groupby(["respondent", "scale"], sort=False).groups
        return replace(self, runs=dict.fromkeys(pairs, folder.resolve()))

    def select(self, **wanted: object) -> "Responses":
        """The rows with the given values, as in `select(respondent=["human", "gpt-4"])`.

        An emotion, factor, situation or arm comes with the Default rows that it is compared with.
        """
        table = self.table
        for column, values in wanted.items():
            if column not in table:
                raise InputError(f"There is no column {column!r} to select by.")
            chosen = list(values) if pd.api.types.is_list_like(values) else [values]  # type: ignore[call-overload]
            present = table[column].dropna().unique().tolist()
            if absent := [value for value in chosen if value not in present]:
                guess = did_you_mean(absent[0], map(str, present))
                raise InputError(
                    f"No {column} is called {absent[0]!r}.{guess} "
                    f"There are: {', '.join(map(repr, present[:40]))}."
                )
            picked = table[column].isin(chosen)
            if column in _NOT_SET_IN_DEFAULT:
                picked |= _are_defaults_of(table[picked], table)
            table = table[picked]
        return self._with_rows(table)

    def split(self, column: str) -> "Responses":
        """Make a respondent of each group in one of your own columns, such as `human (Female)`.

        Letter case makes no difference. Blanks, `NA` and the like are the group `not given`.
        """
        own = [name for name in self.table if name not in KEY_COLUMNS + item_columns(self.table)]
        if column not in own:
            column = next((name for name in own if name.casefold() == column.casefold()), column)
        if column not in own:
            raise InputError(
                f"There is no column {column!r} to split by.{did_you_mean(column, own)} "
                f"There are: {', '.join(own) or 'none'}."
            )
        old, values = self.table["respondent"], as_labels(self.table[column])
        has_groups = (values != "").groupby(old).transform("any")
        new = old.mask(has_groups, old + " (" + values.replace("", "not given") + ")")
        if new[has_groups].nunique() > _MOST_GROUPS:
            raise InputError(
                f"{column} has over {_MOST_GROUPS} values. Group them in a new column."
            )
        names = new.groupby(old).unique()
        value_of = values.groupby(new).first()
        provenance = tuple(
            {**record, "respondent": name}
            | (_as_a_part(record, column, value_of[name]) if len(groups) > 1 else {})
            for record in self.provenance
            for groups in [names.get(record.get("respondent"), ())]
            for name in groups
        )
        runs = {
            (name, scale): folder
            for (whole, scale), folder in self.runs.items()
            for name in names.get(whole, ())
        }
        table = self.table.assign(respondent=new)
        return replace(self, table=table, provenance=provenance, runs=runs)

    def samples(self) -> Iterator[tuple[str, Scale, str, "Responses"]]:
        """Each respondent, scale and arm with its rows: the unit that is analysed on its own.

        An arm without Default questionnaires of its own uses those that have no arm.
        """
        for respondent, scale, arm, positions in self.sample_positions():
            yield respondent, scale, arm, self.take(positions)

    def sample_positions(self) -> Iterator[tuple[str, Scale, str, pd.Index]]:
        """As `samples`, with the positions of the rows in `table`."""
        table = self.table[["respondent", "scale", "arm", "condition"]].reset_index(drop=True)
        for (respondent, scale), rows in table.groupby(["respondent", "scale"], sort=False):
            common = rows[(rows["arm"] == "") & (rows["condition"] == "default")]
            for arm, own in rows.groupby("arm", sort=False):
                if arm == "" and len(own) == len(common) < len(rows):
                    continue
                if not (own["condition"] == "default").any():
                    own = pd.concat([common, own])
                yield respondent, self.scales[scale], arm, own.index

    def take(self, positions: pd.Index) -> "Responses":
        return self._with_rows(self.table.iloc[positions])

    def scores(self, *, prorate: float = 0.0) -> pd.DataFrame:
        """One row per questionnaire and subscale, with its covariates last.

        `prorate` is as in `Scale.score`.
        """
        from psychometrics.answers.scores import Scored  # It imports this module.

        return Scored(self, prorate).rows[[*KEY_COLUMNS, "subscale", "score", *self.covariates]]

    def write(self, folder: str | Path) -> Path:
        """Write responses.csv and study.json into `folder`, and return the path of the first."""
        study = {
            "format_version": FORMAT_VERSION,
            "scales": [scale.to_dict() for scale in self.scales.values()],
            "situations": [asdict(situation) for situation in self.situations.values()],
            "provenance": list(self.provenance),
            "table": tally(self.table[item_columns(self.table)]),
        }
        path = Path(folder) / "responses.csv"
        whole = self.table.astype(dict.fromkeys(item_columns(self.table), "Int64"))
        ours = builtin_scales()
        if own := [x for x, scale in self.scales.items() if x in ours and not is_builtin(scale)]:
            whole = whole.assign(**{OWN_SCALE: whole["scale"].isin(own).map({True: "yes"})})
        write_with_record(whole, path, study)
        return path

    def _with_rows(self, table: pd.DataFrame) -> "Responses":
        pairs = set(zip(table["respondent"].tolist(), table["scale"].tolist(), strict=True))
        used = {scale for _, scale in pairs}
        return replace(
            self,
            table=table.reset_index(drop=True),
            scales={name: scale for name, scale in self.scales.items() if name in used},
            provenance=tuple(
                record
                for record in self.provenance
                if (record.get("respondent"), record.get("scale")) in pairs
            ),
        )

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return (
            f"<Responses: {len(self):,} questionnaires; respondents {', '.join(self.respondents)}; "
            f"scales {', '.join(self.scales)}>"
        )


def _are_defaults_of(picked: pd.DataFrame, table: pd.DataFrame) -> pd.Series:
    """The Default rows that `samples` would set beside the Evoked ones among `picked`."""

    def among(rows: pd.DataFrame, others: pd.DataFrame, column: str) -> pd.Series:
        keys = (
            pd.MultiIndex.from_frame(each[["respondent", "scale", column]])
            for each in (rows, others)
        )
        return pd.Series(next(keys).isin(next(keys)), rows.index)

    is_default = table["condition"] == "default"
    evoked = picked[picked["condition"] == "evoked"]
    arms = evoked.assign(arm=evoked["arm"].where(among(evoked, table[is_default], "arm"), ""))
    # People who saw other situations take their Default with them; a control group stays.
    is_theirs = among(table, evoked, "person") | ~among(table, table[~is_default], "person")
    return is_default & among(table, arms, "arm") & is_theirs


def require_responses(given: object) -> None:
    if not isinstance(given, Responses):
        raise InputError(
            f"Expected Responses, not {type(given).__name__}. "
            "Use read_responses(path) or Responses.from_table(table)."
        )


def _as_a_part(record: Mapping[str, Any], column: str, value: str) -> dict[str, Any]:
    """What differs from a run's record for one of the groups that the run was split into."""
    if "settings" not in record:
        return {}
    models, own = record.get("reported_models", {}), value.casefold().split(" + ")
    if column == "reported_model":
        models = {name: count for name, count in models.items() if name.casefold() in own}
    return {"split_by": column, "reported_models": models}
