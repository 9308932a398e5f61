"""The dynamics stage, fed with state maps."""

import math
import subprocess
import sys

import msgpack
import numpy as np
import pytest
from pydantic import ValidationError

from mien.configs import DEFAULTS
from mien.configs.loading import load_config
from mien.configs.signals import DynamicsConfig, SignalConfig
from mien.pipeline.steps.signals import Dynamics
from mien.stages.errors import InputError
from mien.stages.lds import Estimate, SlidingLDS

MEASURES = ["yaw", "pitch", "roll", "eye_left", "eye_right", "mouth", "brows"]


def stage(points=68, modes=10, **signals):
    tables = {name: SignalConfig(**table) for name, table in (signals or DEFAULTS["signals"]).items()}
    return Dynamics(DynamicsConfig(**DEFAULTS["dynamics"]), tables, points, modes)


def state(frame, x=0.0, track=0, target_found=True, face_found=True, **measures):
    target = {"x": x, "y": 20.0, "w": 40.0, "h": 60.0}
    face = dict.fromkeys(MEASURES, 0.0) | measures
    face |= {"points": [[x + i, 0.0] for i in range(68)], "appearance": [float(i) for i in range(10)]}
    return {
        "frame": frame,
        "t": frame / 30,
        "track": track,
        "target": {"found": target_found} | (target if target_found else dict.fromkeys(target)),
        "face": {"found": face_found} | (face if face_found else dict.fromkeys(face)),
    }


def feed(dynamics, frames, **fields):
    return [dynamics.update(state(frame, **fields)) for frame in frames][-1]


def test_default_signals_are_plain_maps_with_fixed_keys():
    dynamics = stage()
    assert list(dynamics.channels) == ["target", "head", "mouth", "eyes", "appearance"]
    for frame in range(130):
        result = dynamics.update(state(frame, yaw=9 * math.sin(frame * 0.4), face_found=frame != 5))
        assert msgpack.unpackb(msgpack.packb([result, dynamics.models()])) == [result, dynamics.models()]
        assert all(tuple(result[name]) == Estimate._fields for name in dynamics.channels)
    assert [estimate["flag"] for estimate in result.values()] == ["stable", "marginal", *["stable"] * 3]
    assert result["target"]["state"] == [20.0, 50.0]
    assert result["head"]["frequency_hz"] == pytest.approx(0.4 * 30 / (2 * math.pi), rel=1e-4)


def test_signals_do_not_disturb_each_other():
    dynamics, alone = stage(), SlidingLDS(1, noise_floor=DEFAULTS["signals"]["mouth"]["noise_floor"])
    for frame, (x, yaw, mouth) in enumerate(np.random.default_rng(0).normal(size=(200, 3)).tolist()):
        result = dynamics.update(state(frame, x, yaw=yaw, mouth=mouth))
        assert result["mouth"] == alone.update(mouth, frame / 30)._asdict()


def test_the_model_is_enough_to_step_the_signal_on():
    dynamics = stage()
    assert dynamics.models() == dict.fromkeys(dynamics.channels)
    for frame in range(130):
        result = dynamics.update(state(frame, x=9 * math.sin(frame * 0.4)))
    model = dynamics.models()["target"]
    assert (model["channels"], model["units"]) == (["centre_x", "centre_y"], ["px", "px"])
    assert (model["lags"], model["dt_s"], model["horizon_s"]) == ([0], pytest.approx(1 / 30), 0.1)
    following = np.array(model["F"]) @ model["x"] + model["g"]
    np.testing.assert_allclose(following[:2], [20 + 9 * math.sin(130 * 0.4), 50], atol=1e-2)
    assert np.hypot(*model["eigenvalues"].values()).max() == pytest.approx(result["target"]["radius"])
    assert model["gershgorin"]["centres"] == np.diag(model["F"]).tolist()
    assert model["gershgorin"]["bound"] == pytest.approx(np.abs(model["F"]).sum(axis=1).max())


@pytest.mark.parametrize(
    ("cause", "first", "wait"), [("track", 100, 59), ("loss", 108, 11), ("gap", 108, 11)]
)
def test_a_break_restarts_the_window_and_never_shows_as_a_jump(cause, first, wait):
    dynamics = stage()
    feed(dynamics, range(100))
    if cause == "loss":
        lost = feed(dynamics, range(100, 108), target_found=False, face_found=False)
        assert all(estimate == Estimate(reason="lost")._asdict() for estimate in lost.values())
        assert not any(dynamics.models().values())
    moved = {"x": 300.0, "track": int(cause == "track")}
    assert feed(dynamics, range(first, first + wait), **moved)["target"]["reason"] == "filling"
    target = feed(dynamics, [first + wait], **moved)["target"]
    assert (target["b"], target["flag"], target["amplitude"]) == (first, "stable", 0)


@pytest.mark.parametrize("lost", [1, 7])
def test_a_short_loss_is_bridged(lost):
    dynamics = stage()
    for frame in range(400):
        found = frame % 54 < 54 - lost
        head = dynamics.update(state(frame, yaw=9 * math.sin(frame * 0.4), face_found=found))["head"]
        if frame >= 60:
            assert (head["flag"], head["state"] is not None) == ("marginal", found)
            assert head["frequency_hz"] == pytest.approx(12 / math.tau, rel=1e-3)


def test_a_lost_face_or_an_unknown_measure_leaves_other_signals_alone():
    dynamics = stage()
    feed(dynamics, range(10))
    feed(dynamics, range(10, 20), face_found=False)
    result = feed(dynamics, range(20, 100), yaw=None)
    assert [result[name]["b"] for name in ("target", "mouth", "head")] == [0, 20, None]


def test_users_define_signals():
    dynamics = stage(
        nose={"channels": ["point30_x", "point0_y", "appearance7", "width"], "window_s": 1, "horizon_s": 0},
        off={"channels": ["point999_x"], "enabled": False},
    )
    nose = feed(dynamics, range(100), x=5.0)["nose"]
    assert list(dynamics.channels) == ["nose"]
    assert (nose["b"], nose["state"]) == (70, [35.0, 0.0, 7.0, 40.0])
    assert dynamics.models()["nose"]["horizon_s"] == 0


def test_box_runs_leave_out_face_signals():
    assert list(stage(None, None).update(state(0) | {"face": None})) == ["target"]
    assert stage(None, None, head={"channels": ["yaw"]}).update(state(0) | {"face": None}) == {}


@pytest.mark.parametrize(
    ("channel", "message"), [("point68_x", "landmark 68.*has 68"), ("appearance10", "component 10.*has 10")]
)
def test_a_channel_that_the_model_lacks_is_refused(channel, message):
    with pytest.raises(InputError, match=f"signals.mine .*{message}"):
        stage(mine={"channels": [channel]})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"channels": ["nose"]}, "unknown channel 'nose'; use centre_x.*pointN_x"),
        ({"channels": ["yaw", "yaw"]}, "twice"),
        ({"channels": []}, "at least 1"),
        ({"channels": ["yaw"], "window_s": 0}, "window_s"),
    ],
)
def test_a_bad_signal_names_its_fault(table, message):
    with pytest.raises(ValidationError, match=message):
        SignalConfig(**table)


def test_checking_signals_does_not_load_numpy():
    code = "import sys, mien.configs.signals; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_tremor_preset_reads_tremor_through_voluntary_motion():
    config = load_config("tremor")
    dynamics = Dynamics(config.dynamics, config.signals, 68, 10)
    for frame in range(300):
        tremor = 0.5 * math.sin(2 * math.pi * 6 * frame / 30) * (frame >= 150)
        result = dynamics.update(state(frame, x=20 * math.sin(frame / 15) + tremor))
        if frame == 149:
            assert result["target"]["flag"] == "stable"
    assert list(result) == ["target", "head"]
    assert result["target"]["flag"] == "marginal"
    assert [result["target"]["frequency_hz"], result["target"]["amplitude"]] == pytest.approx(
        [6, 0.5], rel=0.02
    )


def test_the_tremor_preset_gives_no_number_at_half_the_frame_rate():
    config = load_config("tremor")
    dynamics = Dynamics(config.dynamics, config.signals, None, None)
    for frame in [*range(100), *range(100, 400, 2)]:
        target = dynamics.update(state(frame, x=math.sin(math.tau * 9 * frame / 30)))["target"]
        assert target["frequency_hz"] in (None, pytest.approx(9, rel=0.03))
    assert target["reason"] == "aliasing"
