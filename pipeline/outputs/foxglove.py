"""A recording in the schemas that Foxglove's viewer shows as they are."""

from collections.abc import Sequence
from typing import IO, Any

import orjson
from foxglove_schemas_protobuf.Color_pb2 import Color
from foxglove_schemas_protobuf.CompressedImage_pb2 import CompressedImage
from foxglove_schemas_protobuf.ImageAnnotations_pb2 import ImageAnnotations
from foxglove_schemas_protobuf.Log_pb2 import Log
from foxglove_schemas_protobuf.PointsAnnotation_pb2 import PointsAnnotation
from mcap.writer import Writer
from mcap_protobuf.schema import register_schema

from mien.pipeline.messages.packet import Packet
from mien.pipeline.outputs.table import Table
from mien.pipeline.outputs.text import events_in

JPEG_QUALITY = 90
BOX_COLOUR = Color(r=1, g=1, b=1, a=1)
POINT_COLOUR = Color(r=0.34, g=0.78, b=0.91, a=1)
LABEL_BACKGROUND = Color(r=0, g=0, b=0, a=0.6)
HIDDEN_OPACITY = 0.25
LINE_PX, POINT_PX, LABEL_PX = 1.5, 3, 14


def _plain(value: object) -> object:
    """A number or a string."""
    if isinstance(value, list):
        return ", ".join(value)
    return int(value) if isinstance(value, bool) else value


class FoxgloveFile:
    """A frame's picture and annotations share one time, by which the viewer pairs them."""

    def __init__(self, file: IO[bytes], camera: str, table: Table) -> None:
        self._camera, self._table = camera, table
        self._columns = list(self._table.columns())
        self._mcap = Writer(file)
        self._mcap.start()
        self._channels: dict[str, int] = {}
        self._origin: float | None = None  # the wall clock at t = 0

    def write(self, packet: Packet) -> None:
        if frame := packet.frame:
            self._origin = self._origin or frame.unix_time - frame.t
            if frame.has_picture:
                picture = CompressedImage(
                    frame_id=self._camera, format="jpeg", data=frame.as_jpeg(JPEG_QUALITY)
                )
                self._add("image", frame.t, picture)
            self._add("annotations", frame.t, self._annotations(packet.states, frame.t))
            for state in packet.states:
                self._add_signals(state)
        for event in events_in(packet):
            details = (
                f"{key}={value}" for key, value in event.items() if key not in ("v", "camera", "t", "kind")
            )
            self._add(
                "events", event["t"], Log(level=Log.INFO, name=event["kind"], message=" ".join(details))
            )

    def close(self) -> None:
        self._mcap.finish()

    def _annotations(self, states: Sequence[dict[str, Any]], t: float) -> ImageAnnotations:
        drawn = ImageAnnotations()
        for state in states:
            target, face = state["target"], state["face"]
            if target["found"]:
                x, y, w, h = (target[name] for name in "xywh")
                box = drawn.points.add(
                    type=PointsAnnotation.LINE_LOOP, outline_color=BOX_COLOUR, thickness=LINE_PX
                )
                for corner in ((x, y), (x + w, y), (x + w, y + h), (x, y + h)):
                    box.points.add(x=corner[0], y=corner[1])
                label = drawn.texts.add(
                    text=f"slot {state['slot']}", font_size=LABEL_PX, text_color=BOX_COLOUR
                )
                label.position.x, label.position.y = x, max(y, LABEL_PX)
                label.background_color.CopyFrom(LABEL_BACKGROUND)
            if face and face["found"]:
                dots = drawn.points.add(
                    type=PointsAnnotation.POINTS, outline_color=POINT_COLOUR, thickness=POINT_PX
                )
                for (x, y), seen in zip(
                    face["points"], face.get("visible") or [1] * len(face["points"]), strict=True
                ):
                    # Foxglove counts from the first pixel's corner, and landmarks from its centre.
                    dots.points.add(x=x + 0.5, y=y + 0.5)
                    dots.outline_colors.append(POINT_COLOUR)
                    dots.outline_colors[-1].a = max(seen, HIDDEN_OPACITY)
        for part in (*drawn.points, *drawn.texts):
            part.timestamp.FromNanoseconds(self._stamp(t))
        return drawn

    def _add(self, topic: str, t: float, message: Any) -> None:
        if topic not in self._channels:
            self._register(topic, "protobuf", register_schema(self._mcap, type(message)))
        stamp = self._stamp(t)
        message.timestamp.FromNanoseconds(stamp)
        self._mcap.add_message(self._channels[topic], stamp, message.SerializeToString(), stamp)

    def _add_signals(self, state: dict[str, Any]) -> None:
        """The viewer's JSON schemas have no null, so nil is left out."""
        topic, stamp = f"slot{state['slot']:02d}", self._stamp(state["t"])
        if topic not in self._channels:
            kinds = {each.name: {"type": "number" if each.is_number else "string"} for each in self._columns}
            schema = orjson.dumps({"type": "object", "properties": kinds})
            self._register(topic, "json", self._mcap.register_schema("mien.Signals", "jsonschema", schema))
        cells = zip(self._columns, self._table.row(state), strict=True)
        values = {column.name: _plain(value) for column, value in cells if value is not None}
        self._mcap.add_message(self._channels[topic], stamp, orjson.dumps(values), stamp)

    def _register(self, topic: str, encoding: str, schema: int) -> None:
        self._channels[topic] = self._mcap.register_channel(f"/{self._camera}/{topic}", encoding, schema)

    def _stamp(self, t: float) -> int:
        return max(0, round((self._origin or 0) * 1e9) + round(t * 1e9))
