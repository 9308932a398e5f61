"""A trained model: what it fits, and what it draws."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mien.stages.aam.appearance.combined import Appearance
from mien.stages.aam.appearance.portrait import GREY, Portrait, paint
from mien.stages.aam.files import storage
from mien.stages.aam.fitting.fitter import NetworkFitter
from mien.stages.aam.fitting.format1 import Format1Fitter
from mien.stages.aam.fitting.interface import Fits
from mien.stages.errors import InputError

DEFAULT_MODEL = Path(__file__).with_name("default.npz")


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    fitter: NetworkFitter | Format1Fitter
    portrait: Portrait
    typical: np.ndarray  # (4, D): the usual d, from 1, yaw, pitch and mouth
    commit: str = ""  # of mien's source, where scripts/train_default_model.py made the model

    @classmethod
    def load(cls, path: str | Path = DEFAULT_MODEL) -> "Model":
        return cls(*storage.read(Path(path)))

    def save(self, path: str | Path) -> None:
        storage.write(Path(path), self.fitter, self.portrait, self.typical, self.commit)

    @property
    def fits(self) -> Fits:
        fitter = self.fitter
        return fitter.adapted() if isinstance(fitter, Format1Fitter) else Fits(fitter.fit, fitter.fit)

    @property
    def appearance(self) -> Appearance:
        """The AAM of the points that it publishes."""
        fitter = self.fitter
        return fitter.appearance if isinstance(fitter, Format1Fitter) else fitter.appearance or fitter.matched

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
