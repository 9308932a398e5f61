"""Flags and predictions on real video."""

import numpy as np

from mien.pipeline import track


def test_a_walking_head_gets_a_steady_flag_and_a_useful_prediction(data):
    states = track(data / "tracking/David/video.mp4", boxes=[(128, 79, 64, 78)])
    estimates = [state["dynamics"]["target"] for state in states]
    flags = np.array([estimate["flag"] for estimate in estimates])
    assert np.mean(flags == "marginal") > 0.6
    assert np.mean(flags[1:] != flags[:-1]) < 0.03

    pairs = zip(estimates, estimates[3:], strict=False)  # the horizon is three frames
    known = [(now, later["state"]) for now, later in pairs if now["prediction"] and later["state"]]
    predicted, held = (
        np.mean([np.linalg.norm(np.subtract(now[key], truth)) for now, truth in known])
        for key in ("prediction", "state")
    )
    assert predicted < 0.95 * held
