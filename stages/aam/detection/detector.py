"""Proposes places where a face may be."""

import cmath
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mien.stages.aam.detection.proposal import (
    CELL,
    FACE,
    WINDOW,
    Peak,
    Scanner,
    cells_of,
    default_scanner,
    scan,
)
from mien.stages.aam.detection.tiling import Tile
from mien.stages.aam.pose import Pose
from mien.stages.errors import InputError
from mien.stages.image import Image, as_image
from mien.stages.kernels.sampling import cut_view

# A proposal is worth a fit from LEAST_SCORE, and almost surely a face from STRONG_SCORE.
LEAST_SCORE, STRONG_SCORE = 2.5, 8.0  # log odds
FAINT_SCORE = 0.0  # replaces LEAST_SCORE in a thorough search, which is made only once
YUNET_LEAST, YUNET_STRONG = 0.6, 0.9
# The face's width as a share of w + h of YuNet's box, and its centre in face widths below the box's.
YUNET_WIDTH, YUNET_DROP = 0.42, 0.1
SPARSE_PITCH, SAMPLES = 10, 3  # from this pitch on, a view pixel is averaged from only 3 x 3 samples


class Proposal(NamedTuple):
    score: float
    pose: Pose  # of the default model's mean shape


class FaceDetector:
    """The proposal network that ships with mien, or YuNet from a file."""

    def __init__(
        self,
        yunet: str | Path | None = None,
        least_score: float = LEAST_SCORE,
        scanner: Scanner | None = None,
    ) -> None:
        """`scanner` replaces the network that ships."""
        self._least_score, self._scanner = least_score, scanner
        self.strong_score = STRONG_SCORE if yunet is None else YUNET_STRONG
        self._yunet = None if yunet is None else _load_yunet(Path(yunet))

    def propose(
        self, image: Image, tiles: list[Tile], nudge: complex = 0j, thorough: bool = False
    ) -> list[Proposal]:
        """Proposals, the likeliest first. `nudge` shifts the tiles, in view pixels."""
        proposals, least = [], min(self._least_score, FAINT_SCORE) if thorough else self._least_score
        for centre, pitch, height, width in tiles:
            centre += nudge * pitch
            cut = cut_view if thorough or pitch < SPARSE_PITCH else _cut_sparsely
            view = cut(image, centre, complex(pitch), height, width)
            corner = centre - pitch * complex(width - 1, height - 1) / 2
            found = (
                _by_network(self._scanner or default_scanner(), view, least)
                if self._yunet is None
                else _by_yunet(self._yunet, view)
            )
            proposals += [
                Proposal(score, Pose(corner + pitch * at, pitch * size)) for score, (at, size) in found
            ]
        return sorted(proposals, key=lambda proposal: -proposal.score)


def _cut_sparsely(image: Image, centre: complex, step: complex, height: int, width: int) -> np.ndarray:
    """As `cut_view`, from a few samples for each pixel. Else every coarse view would read the whole frame."""
    size, gap = (SAMPLES * width, SAMPLES * height), step.real / SAMPLES
    middle = complex(size[0] - 1, size[1] - 1) / 2
    corner = centre - gap * middle
    matrix = np.array([[gap, 0, corner.real], [0, gap, corner.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    samples = cv2.warpAffine(image, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cut_view(as_image(samples), middle, complex(SAMPLES), height, width)


def _by_network(scanner: Scanner, view: np.ndarray, least_score: float) -> list[Proposal]:
    middle = (CELL * WINDOW - 1) / 2 * (1 + 1j)
    proposals = []
    for peak in map(Peak._make, scan(scanner, cells_of(view), least_score).tolist()):
        centre = middle + CELL * complex(peak.column, peak.row) + FACE * complex(peak.x, peak.y)
        proposals.append(Proposal(peak.score, Pose(centre, cmath.rect(FACE * 2**peak.size, peak.angle))))
    return proposals


def _by_yunet(network: cv2.FaceDetectorYN, view: np.ndarray) -> list[Proposal]:
    network.setInputSize((view.shape[1], view.shape[0]))
    faces = network.detect(cv2.cvtColor(view.astype(np.uint8), cv2.COLOR_GRAY2BGR))[1]
    proposals = []
    for x, y, w, h, right_x, right_y, left_x, left_y, *_, score in [] if faces is None else faces.tolist():
        tilt = cmath.phase(complex(left_x - right_x, left_y - right_y))
        scale = cmath.rect(max(YUNET_WIDTH * (w + h), 1), tilt)
        proposals.append(
            Proposal(score, Pose(complex(x + w / 2, y + h / 2) + 1j * YUNET_DROP * scale, scale))
        )
    return proposals


def _load_yunet(path: Path) -> cv2.FaceDetectorYN:
    try:
        weights = np.frombuffer(path.read_bytes(), np.uint8)
        network = cv2.FaceDetectorYN.create("onnx", weights, np.empty(0, np.uint8), (64, 64), YUNET_LEAST)
        network.detect(np.zeros((64, 64, 3), np.uint8))
    except OSError as error:
        raise InputError(f"cannot read the YuNet file {path}: {error.strerror}") from None
    except cv2.error:
        raise InputError(f"{path} is not a YuNet face detector in ONNX form") from None
    return network
