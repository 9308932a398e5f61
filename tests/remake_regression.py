"""Records the regression fixture afresh. Run it after a change that is meant to alter results."""

import tempfile
from pathlib import Path

import numpy as np
from support import scenes

from mien.pipeline import track

with tempfile.TemporaryDirectory() as folder:
    # JPEG files are recorded as they are, which keeps the fixture small.
    for number, (_, image) in enumerate(scenes.face_pairs(60)):
        shown = np.zeros_like(image) if 42 <= number < 48 else image
        Path(folder, f"{number}.jpg").write_bytes(scenes.jpeg(shown, quality=70))
    recording = Path(__file__).with_name("fixtures") / "regression.mcap"
    states = list(track(folder, config={"dynamics": {"window_s": 2}}, record=recording, force=True))
print(f"wrote {len(states)} frames to {recording}")
