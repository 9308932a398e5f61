"""A trained model, and the face that it finds."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mien.stages.aam import storage
from mien.stages.aam.appearance import Appearance
from mien.stages.aam.cascade import Cascade
from mien.stages.aam.fitting import CLOSE, Pose, catch, conclude, pose_of, regress, to_frame
from mien.stages.aam.measures import MeasureWeights, measure
from mien.stages.aam.portrait import GREY, Portrait, paint
from mien.stages.errors import InputError
from mien.stages.face_measures import DERIVED, IBUG_POINTS, LEARNED, MEASURES
from mien.stages.image import Box, Image

DEFAULT_MODEL = Path(__file__).with_name("default.npz")
SETTLED = 0.06  # a fit that ends further than this from its start, in face widths, is run again
MOST_RUNS = 3  # a fit that still moves then is wandering
HOPELESS = 0.02  # a confidence from which another run does not recover


@dataclass(frozen=True, eq=False)
class Face:
    """One face in one frame. A measure that the model's markup cannot give is None."""

    points: np.ndarray  # (n, 2), 0-based pixels
    confidence: float
    appearance: np.ndarray  # d, in standard deviations of the training faces
    pose: Pose = field(repr=False)
    residual: np.ndarray = field(repr=False)  # the grey levels that d leaves unexplained
    measures: dict[str, float | None]  # each is an attribute too

    def __getattr__(self, name: str) -> float | None:
        if name not in MEASURES:
            raise AttributeError(f"a face has no {name!r}")
        return self.measures[name]

    @property
    def box(self) -> Box:
        """The smallest upright box round the points."""
        (left, top), (right, bottom) = self.points.min(axis=0).tolist(), self.points.max(axis=0).tolist()
        return left, top, right - left, bottom - top


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    appearance: Appearance
    wide: Cascade  # finds the pose from far off
    close: Cascade  # finds the points
    judge: Cascade  # scores the patches of a finished fit
    measures: MeasureWeights
    portrait: Portrait
    trust: np.ndarray  # (3,): log odds of a good fit, from 1, the log residual and the judge's score
    placement: np.ndarray  # (2,) complex: the mean shape's pose relative to the detector's proposal
    typical: np.ndarray  # (4, D): the usual d, from 1, yaw, pitch and mouth

    @classmethod
    def load(cls, path: str | Path = DEFAULT_MODEL) -> "Model":
        return cls(**storage.read(Path(path)))

    def save(self, path: str | Path) -> None:
        storage.write(Path(path), vars(self))

    def catch(self, image: Image, pose: Pose) -> Pose:
        """A pose that `fit` can start from, given one off by up to a third of the face and 35 degrees."""
        return catch(image, self.appearance.mean_shape, self.wide, pose)

    def fit(self, image: Image, start: Pose) -> Face:
        """The best face near a pose, however poor. `image` must come from `as_image`."""
        mean = self.appearance.mean_shape
        bias, of_residual, of_score = self.trust.tolist()
        for _ in range(MOST_RUNS):
            view, maps, flat, shape = regress(image, mean, self.close, *start, *CLOSE)
            d, residual, misfit, score = conclude(self.appearance, self.judge, view, maps, flat, shape)
            confidence = (1 + math.tanh((bias + of_residual * misfit + of_score * score) / 2)) / 2
            points = to_frame(shape, start, CLOSE)
            pose = pose_of(mean, points)
            moved = max(abs(pose.centre - start.centre), abs(pose.scale - start.scale)) / abs(pose.scale)
            if moved < SETTLED or confidence < HOPELESS:
                break
            start = pose
        values = zip(
            LEARNED, measure(self.measures, points).tolist(), self.measures.known.tolist(), strict=True
        )
        measures = dict.fromkeys(MEASURES) | {name: value for name, value, known in values if known}
        pairs = points.view(float).reshape(-1, 2)
        if len(pairs) == IBUG_POINTS:
            measures |= {name: float(of_points(pairs)) for name, of_points in DERIVED.items()}
        return Face(pairs, confidence, d, pose, residual, measures)

    def appearance_at(self, yaw: float = 0, pitch: float = 0, mouth: float | None = None) -> np.ndarray:
        """The parameters d of a typical face at this pose, in degrees. The mouth is shut unless given."""
        return np.array([1, yaw, pitch, mouth or 0]) @ self.typical

    def render(
        self, d: np.ndarray, canvas: np.ndarray, centre: tuple[float, float], width: float, roll: float = 0
    ) -> np.ndarray:
        """Draw the face of d (D.3) into a uint8 grey or BGR canvas, and return its points.

        `centre` is the mean of the points, `width` the mean shape's width, and `roll` degrees clockwise.
        """
        d, portrait = np.asarray(d, float), self.portrait
        pixels = canvas[:, :, None] if canvas.ndim == 2 else canvas
        if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] not in (1, 3):
            raise InputError(
                f"a canvas must be uint8 grey or BGR, not {canvas.dtype} of shape {canvas.shape}"
            )
        if d.shape != (len(portrait.modes),):
            raise InputError(f"d must hold {len(portrait.modes)} numbers, but its shape is {d.shape}")
        shape = self.appearance.mean_shape + d @ self.appearance.shape_modes
        mesh = complex(*centre) + portrait.mesh(shape) * width * np.exp(1j * np.radians(roll))
        if not np.abs(mesh).max() < 1e7:
            raise InputError("d, centre, width and roll must be finite, and within ten million pixels")
        grey = portrait.layers[GREY] + (d.astype(np.float32) @ portrait.modes).reshape(
            portrait.layers[GREY].shape
        )
        paint(portrait, grey, mesh, pixels)
        return mesh[: len(shape)].view(float).reshape(-1, 2)
