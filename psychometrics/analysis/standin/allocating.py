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

    of_effects: np.ndarray
    of_line: np.ndarray
    """These two add up to the covariance of the situations' true shifts."""
    person: float
    """The variance of a person's shift, given their Default."""
    default: float
    """Divided by the number of people, it is the variance of an error that all shifts share."""
    excess: float = 0.0
    """Divided by the number of people, it is the share by which unknown SDs widen an interval."""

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
        of_effects, left_over = np.zeros([len(situations)] * 2), 0.0
        of_line = of_effects + reach**2
        for level in ("emotion", "factor", "text_id"):
            names = situations[level].to_numpy(object)
            left_over += variances.get(level.replace("text_id", "situation"), 0)
            # Unlabelled situations may be of any emotion or factor, so each has that variance too.
            if names[0]:
                of_effects += left_over * np.equal.outer(names, names)
                left_over = 0
        if model_shifts is not None:
            standard = (model_shifts - model_shifts.mean()) / model_shifts.std()
            of_line += np.outer(standard, standard) * (reach / 4) ** 2
        return cls(of_effects, of_line, variances["person"], variances["default"])

    def given(self, people: np.ndarray) -> np.ndarray:
        """The covariance once so many people have answered each situation."""
        before = self.of_effects + self.of_line
        return np.linalg.solve(np.eye(len(people)) + before * people / self.person, before)

    def variances(self, people: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Of each target: a row of weights on the situations, which sum to 1."""
        return self.in_full(((targets @ self.given(people)) * targets).sum(1), people.sum())

    def in_full(self, variance: np.ndarray, people: int) -> np.ndarray:
        """With what `given` leaves out."""
        people = max(people, 1)
        return (variance + self.default / people) * (1 + self.excess / people) ** 2


def allocate(
    outlooks: Sequence[Outlook],
    targets: np.ndarray,
    so_far: np.ndarray,
    *,
    variance: float = 0.0,
    most: int = MOST_PEOPLE,
    order: Sequence[int] | None = None,
    fewest_situations: int = 0,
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
            each.in_full(np.vdot(own, targets) / len(targets), people.sum())
            for each, own in zip(outlooks, with_targets, strict=True)
        ]
        worst, opened = int(np.argmax(left)), (people > 0).sum()
        if left[worst] <= variance and opened >= fewest_situations:
            break
        spread = covariances[worst].diagonal() + outlooks[worst].person
        gains, repeats = (with_targets[worst] ** 2).sum(0) / spread, np.maximum(people - 1, 0).sum()
        if opened < fewest_situations:
            gains *= people == 0
        elif repeats < min(_REPEATS, int(_SHARE_OF_REPEATS * people.sum())):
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
