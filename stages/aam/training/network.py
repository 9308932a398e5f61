"""Learns one level of a cascade from descriptors: its small layers by Adam, and its linear map by ridge."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import solve

from mien.stages.aam.landmarks.cascade import UNITS, Cascade, paired
from mien.stages.aam.landmarks.features import DESCRIPTOR
from mien.stages.kernels.jit import kernel

BYTE_SCALE = 48  # descriptors are kept as bytes, in units of 1 / BYTE_SCALE
BATCH = 128
RATE, DECAY = 3e-3, 0.6
LOCAL_SHARE = 6.0  # weight of each patch's auxiliary loss, against overfitting
DROPOUT = 0.15  # of whole patches


@kernel
def _adam(weights: np.ndarray, slope: np.ndarray, moments: np.ndarray, rate: float, decay: float) -> None:
    """One step of Adam with decoupled weight decay (Loshchilov and Hutter), on flat arrays."""
    keep, pace = np.float32(1 - rate * decay), np.float32(rate)
    for i in range(len(weights)):
        moments[0, i] += np.float32(0.1) * (slope[i] - moments[0, i])
        moments[1, i] += np.float32(0.01) * (slope[i] * slope[i] + np.float32(1e-20) - moments[1, i])
        weights[i] = keep * weights[i] - pace * moments[0, i] / (np.sqrt(moments[1, i]) + np.float32(1e-8))


@kernel
def _gather(descriptors: np.ndarray, rows: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """These examples as centred floats, patch by patch."""
    batch = np.empty((len(centre), len(rows), DESCRIPTOR), np.float32)
    for j in range(len(rows)):
        for patch in range(len(centre)):
            source, middle, out = descriptors[rows[j], patch], centre[patch], batch[patch, j]
            for i in range(len(out)):
                out[i] = np.float32(source[i]) * np.float32(1 / BYTE_SCALE) - middle[i]
    return batch


class Parameter:
    """Weights that Adam updates, at `pace` times the common learning rate."""

    def __init__(self, value: np.ndarray, pace: float = 1.0, decay: float = DECAY) -> None:
        self.value, self._pace, self._decay = value.astype(np.float32), pace, decay
        self._moments = np.zeros((2, value.size), np.float32)

    def descend(self, slope: np.ndarray, rate: float) -> None:
        _adam(self.value.reshape(-1), slope.reshape(-1), self._moments, rate * self._pace, self._decay)


def robust_slope(predicted: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The gradient of a loss that grows as the distance between points, not as its square."""
    error = (predicted - wanted).view(np.complex64)
    return (error / (np.abs(error) + np.float32(0.3))).view(np.float32)


def logistic_slope(predicted: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(predicted / 2)) / 2 - wanted


class LevelTrainer:
    """Trains one level. `descriptors` are bytes of shape (examples, patches, DESCRIPTOR).

    `confidences` (examples, patches, 1) weights each patch.
    """

    def __init__(
        self, descriptors: np.ndarray, confidences: np.ndarray, outputs: int, rng: np.random.Generator
    ) -> None:
        patches = descriptors.shape[1]
        self._descriptors, self._confidences, self._rng = descriptors, confidences, rng
        self._centre = descriptors[:4000].mean(axis=0, dtype=np.float32) / BYTE_SCALE
        self._weights = Parameter(rng.normal(0, 0.08, (patches, DESCRIPTOR, UNITS)), 3)
        self._bias = Parameter(np.zeros((patches, 1, UNITS)), 3)
        self._local = Parameter(rng.normal(0, 0.1, (patches, UNITS, 2)))
        self._head = Parameter(np.zeros((patches * UNITS, outputs)), 0.15)
        self.offset = Parameter(np.zeros(outputs))

    @property
    def head(self) -> np.ndarray:
        return self._head.value

    def units(self, descriptors: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inputs of these examples by patch, and their units by example."""
        inputs = _gather(descriptors, rows, self._centre)
        units = np.empty((len(rows), len(inputs), UNITS), np.float32)
        np.matmul(inputs, self._weights.value, out=units.transpose(1, 0, 2))
        units += self._bias.value[:, 0]
        return inputs, np.maximum(units, 0, out=units)

    def learn(
        self, wanted: np.ndarray, local: np.ndarray, slope_of: Callable[..., np.ndarray], epochs: int
    ) -> None:
        """Minimise the outputs' loss, and that of each patch alone on its two `local` outputs."""
        count, patches = self._descriptors.shape[:2]
        steps = epochs * count // BATCH
        for step in range(steps):
            rate = RATE * min((step + 1) / 30, 1.5 * (1 - step / steps), 1)
            rows = self._rng.integers(count, size=BATCH)
            inputs, units = self.units(self._descriptors, rows)
            kept = (
                (self._rng.random((BATCH, patches, 1)) > DROPOUT)
                / np.float32(1 - DROPOUT)
                * self._confidences[rows]
            )
            seen = (units * kept).reshape(BATCH, -1)
            slope = slope_of(seen @ self.head + self.offset.value, wanted[rows])
            back = (slope @ self.head.T).reshape(units.shape)
            back *= kept
            by_patch = units.transpose(1, 0, 2)
            own = slope_of(by_patch @ self._local.value, local[rows].transpose(1, 0, 2).copy())
            own *= LOCAL_SHARE * self._confidences[rows].transpose(1, 0, 2)
            back += (own @ self._local.value.transpose(0, 2, 1).copy()).transpose(1, 0, 2)
            self._local.descend(by_patch.transpose(0, 2, 1) @ own, rate)
            back *= units > 0
            self._head.descend(seen.T @ slope, rate)
            self.offset.descend(slope.sum(axis=0), rate)
            self._weights.descend(inputs.transpose(0, 2, 1) @ back.transpose(1, 0, 2), rate)
            self._bias.descend(back.sum(axis=0), rate)

    def all_units(self, descriptors: np.ndarray, confidences: np.ndarray) -> np.ndarray:
        out = np.empty((len(descriptors), len(self.head)), np.float32)
        for rows in np.array_split(np.arange(len(out)), len(out) // BATCH + 1):
            out[rows] = (self.units(descriptors, rows)[1] * confidences[rows]).reshape(len(rows), -1)
        return out

    def level(
        self, anchors: np.ndarray, octave: int, head: np.ndarray, shape_weights: np.ndarray, bias: np.ndarray
    ) -> Cascade:
        """A cascade of this one level, with `head` (units, K) and `shape_weights` (2n, K) on top."""
        patch_weights, patch_scale = to_bytes(self._weights.value, axis=1)
        centring = np.einsum("pi,piu->pu", self._centre, patch_weights * patch_scale)
        unit_weights, unit_scale = to_bytes(head, axis=0)
        return Cascade(
            np.array([[0, len(anchors), octave]], np.int64),
            anchors,
            paired(patch_weights),
            patch_scale[:, 0],
            self._bias.value[:, 0] - centring,
            unit_weights.T.reshape(-1, len(anchors), UNITS).copy(),
            unit_scale,
            shape_weights.T[None].astype(np.float32, order="C"),
            bias[None].astype(np.float32),
        )


def to_bytes(weights: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    scale = (np.abs(weights).max(axis=axis, keepdims=True) / 127 + 1e-12).astype(np.float32)
    return np.rint(weights / scale).astype(np.int8, order="C"), scale


def ridge(
    inputs: np.ndarray,
    wanted: np.ndarray,
    penalty: np.ndarray,
    weights: np.ndarray,
    pull: np.ndarray | float = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """Weighted least squares with a penalty matrix for each example. Overwrites `inputs`.

    `pull` is added to the right side of the normal equations.
    """
    share = (weights / weights.sum()).astype(np.float32)
    centre, middle = share @ inputs, share @ wanted
    inputs -= centre
    inputs *= np.sqrt(share)[:, None]
    product = inputs.T @ ((wanted - middle) * np.sqrt(share)[:, None]).astype(np.float32)
    solution = solve((inputs.T @ inputs).astype(float) + penalty, product + pull, assume_a="pos")
    return solution, middle - centre @ solution


def steady_ridge(
    inputs: np.ndarray,
    wanted: np.ndarray,
    weights: np.ndarray,
    twins: np.ndarray,
    noise_moves: np.ndarray,
    penalty: float,
    steadiness: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Ridge regression with a penalty on the corrected result's response to noise. Overwrites `inputs`.

    `twins` are the first inputs again with more noise, which moved the uncorrected result by `noise_moves`.
    """
    flicker, share = twins - inputs[: len(twins)], steadiness / len(twins)
    flicker *= np.sqrt(weights[: len(twins), None] / weights.mean(), dtype=np.float32)
    noise_moves = noise_moves * np.sqrt(weights[: len(twins), None] / weights.mean())
    penalties = penalty * np.eye(inputs.shape[1]) + share * (flicker.T @ flicker)
    return ridge(inputs, wanted, penalties, weights, -share * (flicker.T @ noise_moves.astype(np.float32)))


def joined(first: Cascade, second: Cascade) -> Cascade:
    shift = len(first.anchors)
    second = second._replace(levels=second.levels + np.array([shift, shift, 0]))
    fields = zip(Cascade._fields, first, second, strict=True)
    return Cascade(*(np.concatenate([a, b], axis=int(name == "unit_weights")) for name, a, b in fields))


def empty_cascade(points: int) -> Cascade:
    """No levels yet: it leaves a shape where it is."""
    floats = (np.zeros((0, *shape), np.float32) for shape in ((UNITS,), (2 * points,), (2 * points,) * 2))
    by_unit, by_output, by_shape = floats
    return Cascade(
        np.zeros((0, 3), np.int64),
        np.zeros((0, 2), np.int64),
        np.zeros((0, DESCRIPTOR, UNITS), np.int8),
        by_unit,
        by_unit,
        np.zeros((2 * points, 0, UNITS), np.int8),
        by_output,
        by_shape,
        by_output,
    )
