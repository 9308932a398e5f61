"""Carries the boxes of `--reference` from one `follow` command to the next."""

from collections.abc import Sequence

from mien.pipeline.messages.targets import box_of, reference_fields
from mien.pipeline.messages.wire import Map
from mien.stages.image import clip_box


class References:
    """With `keeps_origins`, later commands say where they began too, since a plane's corners are of then."""

    def __init__(self, boxes: Sequence[Sequence[float]], keeps_origins: bool) -> None:
        self.boxes = list(boxes)  # where each was last seen
        self._keeps_origins = keeps_origins
        self._origins: list[list[float]] = []  # as CameraMotion takes them
        self._angles = [0.0] * len(boxes)  # since the last command, which starts each tracker at 0

    def note(self, targets: list[Map]) -> None:
        for index, target in enumerate(targets[: len(self.boxes)]):
            if box := box_of(target):
                self.boxes[index], self._angles[index] = box, target["angle"] or 0.0

    def added_to(self, command: Map, shape: tuple[int, ...]) -> Map:
        if not self.boxes:
            return command
        command = {key: value for key, value in command.items() if key != "origins"}
        command |= reference_fields([list(each) for each in self.boxes])
        if self._origins:
            turned = zip(self._origins, self._angles, strict=True)
            command["origins"] = self._origins = [[x, y, angle - since] for (x, y, angle), since in turned]
        elif self._keeps_origins:
            inside = (map(float, clip_box(box, shape)) for box in self.boxes)
            self._origins = [[x + w / 2, y + h / 2, 0.0] for x, y, w, h in inside]
        self._angles = [0.0] * len(self.boxes)
        return command
