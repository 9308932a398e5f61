"""Draws states on the frame they belong to, with their flags in a caption below it."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from mien.pipeline.messages.legend import FLAG_STYLES
from mien.pipeline.messages.wire import Map
from mien.stages.face_measures import SEEN
from mien.stages.image import Image

# Colours are BGR.
FLAG_COLOURS = {flag: tuple(bytes.fromhex(style.colour[1:])[::-1]) for flag, style in FLAG_STYLES.items()}
WHITE, POINT_COLOUR = (255, 255, 255), (233, 200, 86)
HIDDEN_COLOUR, GAZE_COLOUR = (80, 140, 255), (110, 240, 255)
GAZE_LENGTH = 0.5  # of the face's size, for a look at right angles
FRACTION_BITS = 4
# In the pixels of a picture 480 high.
TEXT_SCALE, CELL_WIDTH, CELL_HEIGHT, MARGIN = 0.42, 200, 17, 5
MOST_CAPTION_ROWS = 16
FONT = cv2.FONT_HERSHEY_SIMPLEX


def caption_height(size: tuple[int, int], states: Sequence[Map]) -> int:
    """Of a caption that holds the flags of these states, under a picture of `size`. It is even."""
    cells = sum(max(len(state["dynamics"]), 1) for state in states)
    rows = min(-(-cells // _columns(size)), MOST_CAPTION_ROWS)
    return 2 * math.ceil((rows * CELL_HEIGHT + MARGIN) * _unit(size) / 2)


def _unit(size: tuple[int, int]) -> float:
    return max(1.0, min(size) / 480)


def _columns(size: tuple[int, int]) -> int:
    return max(1, int(size[0] / (CELL_WIDTH * _unit(size))))


def draw_states(image: Image, states: Sequence[Map], size: tuple[int, int], caption: int) -> np.ndarray:
    """A BGR picture of `size` (width, height) with the frame fitted into it, and `caption` more rows."""
    zoom = min(size[0] / image.shape[1], size[1] / image.shape[0])
    zoom = 1 if abs(zoom - 1) < 0.01 else zoom  # padding to an even size is no reason to resample
    fitted = (image if zoom == 1 else cv2.resize(image, None, fx=zoom, fy=zoom))[: size[1], : size[0]]
    canvas = np.zeros((size[1] + caption, size[0], 3), np.uint8)
    canvas[: fitted.shape[0], : fitted.shape[1]] = np.atleast_3d(fitted)
    unit = _unit(size)
    lines = []
    for state in states:
        target, face = state["target"], state["face"]
        prefix = f"{state['slot']} " if len(states) > 1 else ""
        if target["found"]:
            corner = np.array([target["x"], target["y"]]) * zoom
            ends = _fixed_point(np.array([corner, corner + np.array([target["w"], target["h"]]) * zoom]))
            cv2.rectangle(canvas, ends[0], ends[1], WHITE, round(unit), cv2.LINE_AA, FRACTION_BITS)
            cv2.putText(
                canvas,
                prefix,
                (corner + np.array([3, 14]) * unit).astype(int).tolist(),
                FONT,
                0.45 * unit,
                WHITE,
            )
            lines += [_describe(prefix + name, each) for name, each in state["dynamics"].items()]
        else:
            lines.append((prefix + ("no face" if face else "target lost"), FLAG_COLOURS["unstable"]))
            lines += [("", WHITE)] * (len(state["dynamics"]) - 1)  # so that other slots keep their places
        if face and face["found"]:
            _draw_face(canvas, face, zoom, unit)
    canvas[size[1] :] = 0
    _write_caption(canvas[size[1] :], lines, _columns(size), unit)
    return canvas


def _draw_face(canvas: np.ndarray, face: Map, zoom: float, unit: float) -> None:
    """Dots for the points that are seen, rings for the others, and a line from each iris along the gaze."""
    points, radius = np.array(face["points"]), round(1.2 * unit * (1 << FRACTION_BITS))
    visible = face.get("visible") or [1] * len(points)
    for point, seen in zip(_fixed_point((points + 0.5) * zoom - 0.5), visible, strict=True):
        style = (radius, POINT_COLOUR, -1) if seen >= SEEN else (radius * 3 // 2, HIDDEN_COLOUR, 1)
        cv2.circle(canvas, point, *style, cv2.LINE_AA, FRACTION_BITS)
    if face.get("gaze_yaw") is not None:
        yaw, pitch = np.radians([face["gaze_yaw"], face["gaze_pitch"] or 0])
        sight = (
            GAZE_LENGTH
            * np.ptp(points, axis=0).max()
            * np.array([np.sin(yaw) * np.cos(pitch), -np.sin(pitch)])
        )
        for iris in filter(None, face["iris"]):
            start, end = _fixed_point((np.array([iris, iris + sight]) + 0.5) * zoom - 0.5)
            cv2.line(canvas, start, end, GAZE_COLOUR, round(unit), cv2.LINE_AA, FRACTION_BITS)
            cv2.circle(canvas, start, radius, GAZE_COLOUR, -1, cv2.LINE_AA, FRACTION_BITS)


def _fixed_point(points: np.ndarray) -> list[list[int]]:
    return np.rint(points * (1 << FRACTION_BITS)).astype(int).tolist()


def _describe(name: str, estimate: Map) -> tuple[str, tuple[int, ...]]:
    rate = "" if estimate["frequency_hz"] is None else f", {estimate['frequency_hz']:.1f} Hz"
    return f"{name}: {estimate['flag']}{rate}", FLAG_COLOURS[estimate["flag"]]


def _write_caption(
    caption: np.ndarray, cells: list[tuple[str, tuple[int, ...]]], columns: int, unit: float
) -> None:
    """Down each column in turn. If slots have been added since the video began, the last may not fit."""
    rows, width = int(len(caption) / (CELL_HEIGHT * unit)), caption.shape[1] // columns
    if len(cells) > rows * columns:
        cells[rows * columns - 1 :] = [("and more", WHITE)]
    for place, (text, colour) in enumerate(cells):
        column, row = divmod(place, rows)
        room = caption[:, column * width : (column + 1) * width]
        natural = cv2.getTextSize(text, FONT, TEXT_SCALE * unit, 1)[0][0] + 2 * MARGIN * unit
        start = round(MARGIN * unit), round((row + 1) * CELL_HEIGHT * unit) - 2
        cv2.putText(
            room, text, start, FONT, TEXT_SCALE * unit * min(1, width / natural), colour, 1, cv2.LINE_AA
        )
