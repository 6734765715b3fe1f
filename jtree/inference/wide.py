"""From wide weights to probabilities."""

from typing import NamedTuple

import numpy as np

from jtree.jit import tight_kernel
from jtree.primitives import at, select
from jtree.semirings import LN2, power_of_two
from jtree.tables import Floats, Ints, read_only


class Shares(NamedTuple):
    """Probabilities, and the same as wide numbers, so that their logs outlive their underflow."""

    values: Floats
    wide: Floats

    def logs(self, part: slice) -> Floats:
        """Natural logs of some of the values."""
        values, (mantissa, exponent) = self.values[part], self.wide[:, part]
        with np.errstate(divide="ignore"):
            return np.where(values > 1e-300, np.log(values), np.log(mantissa) + exponent * LN2)


def shares(weights: Floats, start: Ints) -> Shares:
    """Normalise each run ``start[i]:start[i + 1]`` of wide weights, which are overwritten.

    A batch may follow as a last axis. A run of zeros gives NaN.
    """
    wide = np.ascontiguousarray(weights)
    values, batch = np.empty(wide.shape[1:]), wide.shape[2] if wide.ndim > 2 else 1
    flat = wide.reshape(2, -1)
    _normalise(
        flat[0], flat[1], values.reshape(-1), start, np.empty((2, batch)), work=15 * values.size
    )
    return Shares(read_only(values), wide)


@tight_kernel
def _normalise(
    mantissa: Floats, exponent: Floats, values: Floats, start: Ints, spare: Floats
) -> None:
    batch = spare.shape[1]
    for run in range(len(start) - 1):
        rows = range(start[run] * batch, start[run + 1] * batch, batch)
        for b in range(batch):
            spare[0, b], spare[1, b] = 0.0, -np.inf
        for row in rows:
            for b in range(batch):
                spare[1, b] = select(
                    exponent[at(row + b)] > spare[1, b], exponent[at(row + b)], spare[1, b]
                )
        for row in rows:
            for b in range(batch):
                exponent[at(row + b)] -= spare[1, b]
                spare[0, b] += mantissa[at(row + b)] * power_of_two(exponent[at(row + b)])
        for row in rows:
            for b in range(batch):
                i = at(row + b)
                mantissa[i] /= spare[0, b]
                values[i] = (
                    mantissa[i] * power_of_two(exponent[i] + 64.0) * 2.0**-64
                )  # to subnormals
