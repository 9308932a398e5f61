"""A batch's --events and --summary, and the worked example."""

import io
import subprocess
import sys
from itertools import islice
from pathlib import Path

import cv2
import pandas as pd
import pytest
from support import scenes
from support.processes import mien, refusal

from mien.pipeline.sources.demo_scene import demo_frames
from mien.stages.aam import Model

EXAMPLE = Path(__file__).parents[3] / "examples" / "blink_rates.py"
BATCH = ["--out", "results", "--summary", "results/summary.csv", "--events", "events.csv", "--jobs", 1]


@pytest.fixture
def study(tmp_path):
    """Two seconds each: with the demo's first blink, and without."""
    faces = [image[80:400:2, 160:480:2].copy() for _, image in islice(demo_frames(Model.load()), 100)]
    for name, images in ("ann/rest", faces[:60]), ("=bo/rest", faces[:60]), ("ann/read", faces[40:]):
        (path := tmp_path / "study" / f"{name}.mp4").parent.mkdir(parents=True, exist_ok=True)
        scenes.write_video(path, [(at / 30, image) for at, image in enumerate(images)])
    return tmp_path


def test_from_a_folder_of_videos_to_a_plot_of_blink_rate_by_trial(study):
    def tables():
        return [(study / name).read_bytes() for name in ("results/summary.csv", "events.csv")]

    mien("batch", "study", *BATCH, cwd=study)
    said = subprocess.check_output(
        [sys.executable, EXAMPLE, "results/summary.csv", "b.png"], cwd=study, text=True
    )
    assert pd.read_csv(io.StringIO(said), index_col="trial")["mean"].to_dict() == pytest.approx(
        {"read": 0, "rest": 30}
    )
    assert cv2.imread(str(study / "b.png")).std() > 10
    assert pd.read_csv(study / "events.csv").query("kind == 'blink'").file.tolist() == [
        "'=bo/rest.mp4",
        "ann/rest.mp4",
    ]

    whole = tables()
    (study / "results" / ".mien-parts" / "ann" / "read.part").unlink()
    assert "1 done, 2 already finished" in mien("batch", "study", *BATCH, cwd=study).stderr
    assert "would lose the rows of" in refusal("batch", "study/ann", *BATCH, cwd=study)
    assert "other settings" in mien("batch", "study", *BATCH, "--frames", 3, cwd=study, expect=1).stderr
    assert tables() == whole
    (study / "events.csv").write_text("my notes")
    assert "events.csv exists" in refusal("batch", "study", *BATCH, cwd=study)
    clash = ["--out", "results", "--events", "results/ann/rest.jsonl", "--force"]
    assert "one input's output" in refusal("batch", "study", *clash, cwd=study)
