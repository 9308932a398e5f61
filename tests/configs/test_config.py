import pytest
from support import scenes

from mien.configs.loading import PRESETS, load_config
from mien.pipeline import track
from mien.stages.errors import InputError


def test_a_file_changes_only_what_it_lists(tmp_path):
    path = tmp_path / "lab.toml"
    path.write_bytes(b'\xef\xbb\xbf[signals.head]\r\nwindow_s = 2\r\n[face]\r\nmodel = "me.npz"\r\n')
    config, default = load_config(path), load_config()
    assert config.signals["head"].window_s == 2
    assert config.signals["head"].channels == default.signals["head"].channels
    assert config.face.model == str(tmp_path / "me.npz")
    assert config.capture == default.capture


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[capture]\nwidht = 3", ["unknown key capture.widht", "width, height"]),
        ("[captur]", ["unknown key captur", "capture, face"]),
        ("[signals.nose]\nchanels = []", ["unknown key signals.nose.chanels", "channels"]),
        ("[signals.nose]\nwindow_s = 2", ["signals.nose.channels is missing"]),
        ('[signals.nose]\nchannels = ["nose"]', ["nose", "pointN_x"]),
        ('[signals."my nose"]\nchannels = ["yaw"]', ["signals.my nose is not allowed", "a letter and then"]),
        ('[capture]\nbackend = "usb"', ["capture.backend = 'usb'", "'v4l2'"]),
        ("[capture]\nfps = -1", ["capture.fps = -1", "greater than or equal to 0"]),
        ("[capture]\nfps = nan", ["capture.fps", "finite"]),
        ('[record]\nlossless = "yes"', ["record.lossless", "boolean"]),
        ('camera = "a/b"', ["camera", '"/"']),
        ("capture = 3", ["capture = 3"]),
        ("[capture", ["not TOML", "end of document"]),
        ("a = " + "[" * 5000, ["not TOML"]),
        ("#" * (2 << 20), ["too large"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_fault_names_itself_and_what_is_allowed(tmp_path, text, words):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError) as caught:
        load_config(tmp_path / "bad.toml")
    assert all(word in str(caught.value) for word in ["bad.toml", *words]), caught.value


@pytest.mark.parametrize("name", PRESETS)
def test_presets_differ_from_the_defaults_and_run(name):
    assert load_config(name) != load_config()
    enabled = [signal for signal, settings in load_config(name).signals.items() if settings.enabled]
    assert list(next(track(scenes.face_pairs(2), config=name))["dynamics"]) == enabled
