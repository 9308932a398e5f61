"""Runs scripts/train_default_model.py with tiny counts on drawn faces, and checks the model.

python tests/tiny_training.py PYTHON_WITH_MEDIAPIPE FOLDER
"""

import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
from support.manifests import AGES, write_manifest

from mien.stages.aam import Model
from mien.stages.aam.detection.proposal import ProposalNetwork, Scanner
from mien.stages.aam.pose import Pose

EACH = 16  # pictures in a set
SETS = {
    "studio": 'traits = ["studio", "into_lens", "neutral"]',
    "wide": AGES,
    "tight": 'traits = ["tight"]',
    "posed": "",
}
shipped, rng = Model.load(), np.random.default_rng(0)


def drawn(side, yaw):
    picture = cv2.resize(rng.integers(40, 200, (6, 6, 3), np.uint8), (side, side))
    d = shipped.appearance_at(yaw, rng.normal(0, 5), rng.uniform(0, 0.15))
    return picture, shipped.render(d + rng.normal(0, 0.4, len(d)), picture, (side / 2, side / 2), 120)


def main(python, folder):
    files = {"ages.csv": ("file,age\n" + "".join(f"{i}.jpg,20-29\n" for i in range(EACH))).encode()}
    for name in SETS:
        for i, yaw in enumerate(np.linspace(-30, 30, EACH).astype(int) // (8 if name == "studio" else 1)):
            pan = f"_{-yaw}" if name == "posed" else ""
            picture, _ = drawn(190 if name == "tight" else 320, yaw)
            files[f"{name}/{i}{pan}.jpg"] = cv2.imencode(".jpg", picture)[1].tobytes()
    script = Path(__file__).parents[1] / "scripts/train_default_model.py"
    command = [
        sys.executable,
        script,
        "--manifest",
        write_manifest(folder, files, SETS),
        "--mediapipe",
        python,
    ]
    for out in ("first", "resumed"):
        subprocess.run(
            [*command, "--cache", folder / "cache", "--out", folder / out, "--effort", "0.005"], check=True
        )
    assert (folder / "first/default.npz").read_bytes() == (folder / "resumed/default.npz").read_bytes()

    model, (picture, points) = Model.load(folder / "first/default.npz"), drawn(320, 10)
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=script.parent, text=True).strip()
    assert model.commit.startswith(head), model.commit
    Scanner.of(ProposalNetwork(**np.load(folder / "first/proposal.npz")))
    # The fit starts 14 px off, so a model that learnt nothing fails.
    evidence = model.fitter.weigh(picture, Pose(170 + 170j, 120 + 0j))
    miss = np.abs(evidence.prediction.points[:68] - points.view(complex)[:, 0]).mean()
    assert miss < 6, miss
    print(f"The tiny model misses a drawn face by {miss:.1f} px")


main(sys.argv[1], Path(sys.argv[2]))
