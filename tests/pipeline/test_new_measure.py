"""The recipe for a new measure in docs/architecture.md."""

import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from mien.stages import face_measures


def test_a_measure_from_the_points_is_one_row(face_video, tmp_path):
    (tmp_path / "c.toml").write_text("[signals.smile]\nchannels = ['mouth_width']")
    row = '    "mouth_width": Measure("px", lambda points: points[54, 0] - points[48, 0]),\n}\n'
    source = Path(face_measures.__file__).read_text(encoding="utf-8").replace("\n}\n", f"\n{row}", 1)
    (tmp_path / "changed.py").write_text(source)
    code = (
        "import sys, changed; sys.modules['mien.stages.face_measures'] = changed\n"
        "from mien.pipeline import track; from mien.pipeline.messages.schema import State\n"
        "for state in track(sys.argv[1], frames=3, config='c.toml', out='s.csv'): State.model_validate(state)"
    )
    subprocess.run([sys.executable, "-c", code, shutil.copy(face_video, tmp_path)], cwd=tmp_path, check=True)
    table = pd.read_csv(tmp_path / "s.csv")
    assert table.face_mouth_width.tolist() == pytest.approx((table.point54_x - table.point48_x).tolist())
    assert table.smile_state_mouth_width.tolist() == table.face_mouth_width.tolist()
