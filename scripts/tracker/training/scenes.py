"""Three windows on one target: one from long ago, and two that are close in time."""

import cv2
import numba
import numpy as np

from tracker.training import solids, sprites, textures

SIDE = 96  # of a window; less than the tracker's, which saves time
TARGET = 33.0  # pixels, as in the tracker's window
VIEWS = 3
ABSENT_SHARE = 0.2  # of the last views, in which the target is gone or something else is in its place
PART_SHARE = 0.25  # of the targets, which are a part of a picture and have no outline of their own


@numba.njit(fastmath=True)
def _paste(canvas, sprite, box, mirrored, gain, offset):
    """Lays the sprite over the box (left, top, right, bottom), with its colours changed."""
    side = len(sprite)
    for row in range(max(int(box[1]), 0), min(int(box[3]) + 1, SIDE)):
        v = (row + 0.5 - box[1]) / (box[3] - box[1]) * side - 0.5
        for column in range(max(int(box[0]), 0), min(int(box[2]) + 1, SIDE)):
            u = (column + 0.5 - box[0]) / (box[2] - box[0]) * side - 0.5
            u = side - 1 - u if mirrored else u
            blue = green = red = opacity = 0.0
            for y in range(max(int(np.floor(v)), 0), min(int(np.floor(v)) + 2, side)):
                for x in range(max(int(np.floor(u)), 0), min(int(np.floor(u)) + 2, side)):
                    share = (1 - abs(v - y)) * (1 - abs(u - x))
                    blue, green = blue + share * sprite[y, x, 0], green + share * sprite[y, x, 1]
                    red, opacity = red + share * sprite[y, x, 2], opacity + share * sprite[y, x, 3] / 255
            for i, own in enumerate((blue, green, red)):
                value = canvas[row, column, i] * (1 - opacity) + own * gain + offset[i] * opacity
                canvas[row, column, i] = min(max(value, 0), 255)


def _boxes(centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([centres - sizes / 2, centres + sizes / 2], axis=-1)


class Scenes:
    def __init__(self, pictures: np.ndarray, portraits: int, things: np.ndarray) -> None:
        self._pictures, self._portraits, self._things = pictures, portraits, things

    def batch(self, count: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Windows (count, VIEWS, SIDE, SIDE, 3), the target's four sides in each, and whether it is there."""
        random = self._random = np.random.default_rng(seed)
        windows = np.empty((count, VIEWS, SIDE, SIDE, 3), np.uint8)
        shapes = random.normal(0, 0.1, (count, 1, 1)) * (1, -1) + random.normal(0, 0.13, (count, 1, 1))
        changes = random.normal(0, 0.1, (count, VIEWS, 1)) + random.normal(0, 0.1, (count, VIEWS, 2))
        centres = SIDE / 2 + random.triangular(-34, 0, 34, (count, VIEWS, 2))
        boxes = _boxes(centres, TARGET * np.exp(shapes + changes))
        present = random.random((count, VIEWS)) > (0, 0, ABSENT_SHARE)
        for views, own, is_there in zip(windows, boxes, present[:, -1], strict=True):
            if random.random() < PART_SHARE:
                self._part(views, own, is_there)
            else:
                self._thing(views, own, is_there)
            self._degrade(views)
        return windows, boxes.astype(np.float32), present

    def _cut(self, view: np.ndarray, picture: int, source: np.ndarray, box: np.ndarray, slant: float) -> None:
        """Fills the view so that `source` (x, y, w, h about its centre) lands on the box."""
        turn, shear = self._random.normal(0, slant, 2)
        linear = np.array([[1, shear / 2 - turn], [turn, 1]]) * source[2:] / (box[2:] - box[:2])
        matrix = np.c_[linear, source[:2] - 0.5 - linear @ ((box[:2] + box[2:]) / 2 - 0.5)]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cv2.warpAffine(self._pictures[picture], matrix, (SIDE, SIDE), view, flags, cv2.BORDER_REFLECT)

    def _source(self) -> np.ndarray:
        random = self._random
        return np.r_[random.uniform(0.15, 0.85, 2) * textures.SIDE, np.exp(random.normal(3.7, 0.35, 2))]

    def _part(self, views: np.ndarray, boxes: np.ndarray, is_there: bool) -> None:
        random = self._random
        for _ in range(10):  # nobody tracks a blank patch
            picture, source = random.integers(len(self._pictures)), self._source()
            x, y = source[:2].astype(int)
            if self._pictures[picture, y - 16 : y + 16 : 3, x - 16 : x + 16 : 3, 1].std() > 15:
                break
        if picture < self._portraits and random.random() < 0.7:
            face = 2 * np.array(solids.FACE) * np.exp(random.normal(0, 0.12, 2))
            source = textures.SIDE * np.r_[random.normal(0.5, 0.015, 2), face]
        for view, box in zip(views, boxes, strict=True):
            self._cut(view, picture, source, box, 0.08)
            self._pass_by(view, box, 0.6)
        if not is_there:
            self._cover(views[-1], boxes[-1])

    def _cover(self, view: np.ndarray, box: np.ndarray) -> None:
        random, cover = self._random, np.empty_like(view)
        self._cut(cover, random.integers(len(self._pictures)), self._source(), box, 0.1)
        left, top, right, bottom = (box + random.exponential(8, 4) * (-1, -1, 1, 1)).clip(0).astype(int)
        share = random.choice([0.1, 1])  # of its contrast
        view[top:bottom, left:right] = share * cover[top:bottom, left:right] + (1 - share) * cover[0, 0]

    def _thing(self, views: np.ndarray, boxes: np.ndarray, is_there: bool) -> None:
        random, things = self._random, self._things
        picture, source = random.integers(len(self._pictures)), self._source()
        own, mirrored, near = (
            random.integers(len(things)),
            random.random() < 0.5,
            random.integers(sprites.VIEWS - 1),
        )
        steps = (near + random.integers(2, sprites.VIEWS)) % sprites.VIEWS, near, near + 1
        # People draw boxes loosely, or leave limbs out, but in the same way throughout.
        margins = random.normal(-0.02, random.choice([0.02, 0.04, 0.08]), 4) * (-1, -1, 1, 1)
        shifts = random.normal(0, 1, (VIEWS, 2)) * np.c_[[30, 0, random.choice([1, 4, 12])]]
        others = random.integers(len(things), size=random.integers(5))
        places = _boxes(
            random.uniform(-48, 48, (len(others), 2)), np.exp(random.normal(3.4, 0.4, (len(others), 2)))
        )
        gain, camouflage = random.uniform(0.5, 1.1), random.choice([0, 0.3, 0.6, 0.9])
        sprite = things[own, near, ::4, ::4].sum((0, 1))
        colour = 255 * sprite[:3] / max(sprite[3], 1)
        offset, has_turned = None, random.random() < 0.15
        for k in 1, 2, 0:
            view, box = views[k], boxes[k]
            if k == 0 and random.random() < 0.4:
                picture, others = random.integers(len(self._pictures)), others[:0]
            self._cut(view, picture, source - np.r_[shifts[k] * source[2:] / TARGET, 0, 0], box, 0.02)
            if offset is None:
                offset = (1 - gain) * colour + camouflage * (view[::8, ::8].mean((0, 1)) - colour)
            for other, place in zip(others, places, strict=False):
                moved = place + np.tile((box[:2] + box[2:]) / 2 + shifts[k] + random.normal(0, 2, 2), 2)
                _paste(view, things[other, steps[k]], moved, False, gain, offset)
            light = np.exp(random.normal(0, 0.05 if k else 0.2))
            outline = box + margins * np.tile(box[2:] - box[:2], 2)
            thing = own if is_there or k < 2 else random.integers(len(things))
            if thing == own or random.random() < 0.6:
                is_mirrored = mirrored ^ (k == 0 and has_turned)
                _paste(view, things[thing, steps[k]], outline, is_mirrored, gain * light, offset * light)
            elif random.random() < 0.5:
                self._cover(view, box)
            self._pass_by(view, box, 0.3)

    def _pass_by(self, view: np.ndarray, box: np.ndarray, chance: float) -> None:
        """Something that is in this view alone, beside the target or over part of it."""
        random = self._random
        if random.random() < chance:
            way, size = random.uniform(0, 7), np.exp(random.normal(3.4, 0.3, 2))
            centre = (box[:2] + box[2:]) / 2 + random.uniform(18, 50) * np.array([np.cos(way), np.sin(way)])
            thing = self._things[random.integers(len(self._things)), 0]
            _paste(view, thing, _boxes(centre, size), False, 1.0, np.zeros(3))

    def _degrade(self, views: np.ndarray) -> None:
        """As a small target's pixels are enlarged, as a fast one is smeared, and as video is compressed."""
        random = self._random
        sigmas = np.exp(
            random.normal(-0.55, 0.4) + random.normal(0, 0.3, 2) + random.normal(0, 0.15, (VIEWS, 2))
        )
        sigmas[0] *= np.exp(random.normal(0, 0.45))  # it was nearer then, or further
        sigmas += (random.random((VIEWS, 2)) < 0.06) * random.uniform(0, 2.5, (VIEWS, 2))
        for view, (across, down) in zip(views, sigmas, strict=True):
            cv2.GaussianBlur(view, (0, 0), across, view, down)
            if random.random() < 0.3:
                quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(30, 90))]
                view[:] = cv2.imdecode(cv2.imencode(".jpg", view, quality)[1], cv2.IMREAD_COLOR)
