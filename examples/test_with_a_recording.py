import os
import subprocess
import sys

from mien.pipeline import subscribe

RECORDING = os.environ.get("RECORDING", "trial.mcap")
ENDPOINT = os.environ.get("ENDPOINT", "tcp://127.0.0.1:9900")


def test_my_subscriber_sees_the_target():
    replay = ["replay", RECORDING, "--publish", ENDPOINT, "--wait-for", "1", "--speed", "0"]
    with subprocess.Popen([sys.executable, "-m", "mien.pipeline", *replay]):
        states = [state for _, state in subscribe(ENDPOINT, "state", timeout_s=30)]  # your subscriber here
    assert states[-1]["target"]["found"]
