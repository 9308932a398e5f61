"""A batch's --events and --summary."""

from itertools import islice

import pandas as pd
import pytest
from support import scenes
from support.processes import mien, refusal

from mien.pipeline.sources.demo_scene import demo_frames
from mien.stages.aam import Model

BATCH = ["--out", "results", "--summary", "results/summary.csv", "--events", "events.csv", "--jobs", 1]


@pytest.fixture
def study(tmp_path):
    """Two seconds each: with the demo's first blink, and without."""
    faces = [image[80:400:2, 160:480:2].copy() for _, image in islice(demo_frames(Model.load()), 100)]
    for name, images in ("ann/rest", faces[:60]), ("=bo/rest", faces[:60]), ("ann/read", faces[40:]):
        (path := tmp_path / "study" / f"{name}.mp4").parent.mkdir(parents=True, exist_ok=True)
        scenes.write_video(path, [(at / 30, image) for at, image in enumerate(images)])
    return tmp_path


def test_a_batch_joins_its_tables_and_loses_no_row_when_run_again(study):
    def tables():
        return [(study / name).read_bytes() for name in ("results/summary.csv", "events.csv")]

    mien("batch", "study", *BATCH, cwd=study)
    summary = pd.read_csv(study / "results/summary.csv", index_col="file")
    assert summary.blink_per_min.to_dict() == pytest.approx(
        {"'=bo/rest.mp4": 30, "ann/read.mp4": 0, "ann/rest.mp4": 30}
    )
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
