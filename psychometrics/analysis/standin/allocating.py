"""Where each further person would narrow the stand-in model's intervals most, given its SDs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

MOST_PEOPLE = 10_000
_REPEATS, _SHARE_OF_REPEATS = 20, 0.25
"""Only a situation's second person shows how much people differ, which every interval needs."""


@dataclass(frozen=True, eq=False)
class Outlook:
    """One subscale before anyone has answered."""

    covariance: np.ndarray
    """Of the situations' true shifts."""
    person: float
    """The variance of a person's shift, given their Default."""
    default: float
    """Divided by the number of people, it is the variance of an error that all shifts share."""

    @classmethod
    def of(
        cls,
        situations: pd.DataFrame,
        variances: Mapping[str, float],
        model_shifts: np.ndarray | None,
        reach: float,
    ) -> "Outlook":
        """`variances` has each level, `person` and `default`. The intercept and the slope are left
        to the people, within about `reach` points."""
        covariance, left_over = np.full([len(situations)] * 2, reach**2, float), 0.0
        for level in ("emotion", "factor", "text_id"):
            names = situations[level].to_numpy(object)
            left_over += variances.get(level.replace("text_id", "situation"), 0)
            # Unlabelled situations may be of any emotion or factor, so each has that variance too.
            if names[0]:
                covariance += left_over * np.equal.outer(names, names)
                left_over = 0
        if model_shifts is not None:
            standard = (model_shifts - model_shifts.mean()) / model_shifts.std()
            covariance += np.outer(standard, standard) * (reach / 4) ** 2
        return cls(covariance, variances["person"], variances["default"])

    def given(self, people: np.ndarray) -> np.ndarray:
        """The covariance once so many people have answered each situation."""
        weights = np.diag(people / self.person)
        return np.linalg.solve(np.eye(len(people)) + self.covariance @ weights, self.covariance)

    def variances(self, people: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Of each target: a row of weights on the situations, which sum to 1."""
        own = ((targets @ self.given(people)) * targets).sum(1)
        return own + self.default / max(people.sum(), 1)


def allocate(
    outlooks: Sequence[Outlook],
    targets: np.ndarray,
    so_far: np.ndarray,
    *,
    variance: float = 0.0,
    most: int = MOST_PEOPLE,
    order: Sequence[int] | None = None,
) -> np.ndarray:
    """People in each situation, once the targets' mean variance is that low or `most` are added.

    Each goes where they most help the subscale that is furthest behind. With an `order`,
    situations get their first person in that order, and no choice of ours biases which have any.
    """
    people = so_far.copy()
    covariances = [each.given(people) for each in outlooks]
    with_targets = [targets @ each for each in covariances]
    unopened = [] if order is None else [row for row in reversed(order) if not people[row]]
    for _ in range(most):
        left = [
            np.vdot(own, targets) / len(targets) + each.default / max(people.sum(), 1)
            for each, own in zip(outlooks, with_targets, strict=True)
        ]
        if left[worst := int(np.argmax(left))] <= variance:
            break
        spread = covariances[worst].diagonal() + outlooks[worst].person
        gains, repeats = (with_targets[worst] ** 2).sum(0) / spread, np.maximum(people - 1, 0).sum()
        if repeats < min(_REPEATS, int(_SHARE_OF_REPEATS * people.sum())):
            gains *= people > 0
        row = int((gains / gains.max()).round(9).argmax())
        if unopened and not people[row]:
            row = unopened.pop()
        people[row] += 1
        for each, covariance, own in zip(outlooks, covariances, with_targets, strict=True):
            gain = covariance[row] / (covariance[row, row] + each.person)
            own -= np.outer(own[:, row], gain)
            covariance -= np.outer(covariance[:, row], gain)
    return people
