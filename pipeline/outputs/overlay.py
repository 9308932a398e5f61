"""Draws states on the frame they belong to."""

from collections.abc import Sequence

import cv2
import numpy as np

from mien.pipeline.messages.legend import FLAG_STYLES
from mien.pipeline.messages.wire import Map
from mien.stages.image import Image

FLAG_COLOURS = {
    flag: tuple(bytes.fromhex(style.colour[1:])[::-1]) for flag, style in FLAG_STYLES.items()
}  # BGR
WHITE, POINT_COLOUR = (255, 255, 255), (233, 200, 86)
FRACTION_BITS = 4
FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_states(image: Image, states: Sequence[Map], size: tuple[int, int]) -> np.ndarray:
    """A BGR picture of `size` (width, height), with the frame fitted into its top left corner."""
    zoom = min(size[0] / image.shape[1], size[1] / image.shape[0])
    zoom = 1 if abs(zoom - 1) < 0.01 else zoom  # padding to an even size is no reason to resample
    fitted = (image if zoom == 1 else cv2.resize(image, None, fx=zoom, fy=zoom))[: size[1], : size[0]]
    canvas = np.zeros((size[1], size[0], 3), np.uint8)
    canvas[: fitted.shape[0], : fitted.shape[1]] = np.atleast_3d(fitted)
    unit = max(1.0, min(size) / 480)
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
        if face and face["found"]:
            radius = round(1.2 * unit * (1 << FRACTION_BITS))
            for point in _fixed_point((np.array(face["points"]) + 0.5) * zoom - 0.5):
                cv2.circle(canvas, point, radius, POINT_COLOUR, -1, cv2.LINE_AA, FRACTION_BITS)
    _write_lines(canvas, lines, unit)
    return canvas


def _fixed_point(points: np.ndarray) -> list[list[int]]:
    return np.rint(points * (1 << FRACTION_BITS)).astype(int).tolist()


def _describe(name: str, estimate: Map) -> tuple[str, tuple[int, ...]]:
    rate = "" if estimate["frequency_hz"] is None else f", {estimate['frequency_hz']:.1f} Hz"
    return f"{name}: {estimate['flag']}{rate}", FLAG_COLOURS[estimate["flag"]]


def _write_lines(canvas: np.ndarray, lines: list[tuple[str, tuple[int, ...]]], unit: float) -> None:
    scale, step, margin = 0.45 * unit, round(17 * unit), round(6 * unit)
    for row, (text, colour) in enumerate(lines):
        width = cv2.getTextSize(text, FONT, scale, 1)[0][0]
        canvas[row * step : (row + 1) * step, : width + 2 * margin] //= 3
        cv2.putText(
            canvas, text, (margin, (row + 1) * step - margin + 2), FONT, scale, colour, 1, cv2.LINE_AA
        )
