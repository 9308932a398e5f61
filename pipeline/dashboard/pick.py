"""What a user picks on a frame of a video, and the `mien run` command that tracks it."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from decimal import ROUND_DOWN, Decimal

from pydantic import BaseModel, ConfigDict, Field

from mien.pipeline.options import Tracking
from mien.stages.errors import InputError


class Pick(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    t: float = Field(ge=0, le=1e12)
    frame: int = 0
    boxes: list[tuple[int, int, int, int]] = []
    faces: list[tuple[int, int]] = []
    references: list[tuple[int, int, int, int]] = []
    corners: list[tuple[float, float]] = []  # of the plane
    size_mm: tuple[float | None, float | None] = (None, None)

    def arguments(self, options: Tracking) -> list[str]:
        """Those to add to `options`. Raises InputError as the run would."""
        plane = [value for pair in (*self.corners, self.size_mm) for value in pair if value is not None]
        if self.corners and len(plane) != 10:
            raise InputError("a plane needs its four corners, and its width and height")
        planes = [plane] if self.corners else []
        places = {"boxes": self.boxes, "face": self.faces, "reference": self.references}
        replace(options, **places, plane=plane if planes else None)  # type: ignore[arg-type]
        # Rounded down, or the run would begin a frame late.
        start = Decimal(repr(self.t)).quantize(Decimal("1e-6"), ROUND_DOWN).normalize()
        arguments = ["--start", f"{start:f}"] if start else []
        groups = {
            "--box": self.boxes,
            "--face": self.faces,
            "--reference": self.references,
            "--plane": planes,
        }
        for flag, group in groups.items():
            for numbers in group:  # type: ignore[attr-defined]
                arguments += [flag, ",".join(f"{each:.10g}" for each in numbers)]
        return arguments


def command_line(arguments: Sequence[str]) -> str:
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)(["mien", "run", *arguments])
