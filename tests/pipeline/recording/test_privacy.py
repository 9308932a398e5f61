"""Of a JPEG file, only the picture leaves a run."""

from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader
from PIL import Image
from support import scenes
from support.processes import mien

from mien.pipeline import track
from mien.pipeline.messages.jpeg_metadata import without_metadata
from mien.stages.image import decode_image

SECRET = b"Jane Roe"


def photograph(image, orientation=1, mode="RGB", **options):
    """With the name in EXIF, its GPS part, XMP, a comment and a profile, and in a second picture after it."""
    exif, file = Image.Exif(), BytesIO()
    exif[0x013B], exif[0x0112] = SECRET.decode(), orientation
    exif.get_ifd(0x8825)[0x1C] = SECRET
    tags = {"exif": exif, "xmp": SECRET, "comment": SECRET, "icc_profile": SECRET}
    Image.fromarray(image[..., ::-1]).convert(mode).save(file, "JPEG", **tags, **options)
    assert file.getvalue().count(SECRET) == 5
    return file.getvalue() * 2


@given(
    st.integers(1, 8),
    st.sampled_from(["RGB", "L", "CMYK"]),
    st.sampled_from(
        [{}, {"progressive": True}, {"restart_marker_blocks": 2}, {"subsampling": 0}, {"keep_rgb": True}]
    ),
)
def test_the_pixels_stay_and_nothing_else(orientation, mode, options):
    jpeg = photograph(scenes.object_frame(0)[70:131, 110:200], orientation, mode, **options)
    bare = without_metadata(jpeg)
    assert SECRET not in bare and (b"Exif" in bare) == (orientation > 1) and without_metadata(bare) == bare
    np.testing.assert_array_equal(decode_image(bare, ""), decode_image(jpeg, ""))


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_folder_is_recorded_and_exported_without_its_metadata(orientation, tmp_path):
    for number, (_, image) in enumerate(scenes.object_pairs(4)):
        (tmp_path / f"{number}.jpg").write_bytes(photograph(image, orientation))
    list(track(tmp_path, boxes=[scenes.BOX], fps=30, record=tmp_path / "r.mcap"))
    assert "exactly" in mien("replay", "r.mcap", "--verify", cwd=tmp_path).stderr
    mien("export", "r.mcap", "--out", "f.mcap", cwd=tmp_path)
    for name in ("r.mcap", "f.mcap"):
        with (tmp_path / name).open("rb") as file:
            stored = [each.data for *_, each in make_reader(file).iter_messages()]
        assert sum(b"JFIF" in each for each in stored) == 4 and not any(SECRET in each for each in stored)
