"""Of an image file, only the picture leaves a run."""

from io import BytesIO

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader
from PIL import Image, PngImagePlugin
from support import scenes
from support.processes import mien, untimed

from mien.pipeline import track
from mien.pipeline.messages.jpeg_metadata import without_metadata
from mien.pipeline.recording.reader import Recording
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


def messages_in(path):
    with path.open("rb") as file:
        return [each.data for *_, each in make_reader(file).iter_messages()]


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
        stored = messages_in(tmp_path / name)
        assert sum(b"JFIF" in each for each in stored) == 4 and not any(SECRET in each for each in stored)


def image_file(image, kind):
    if kind == "jpg":
        return (twice := photograph(image))[: len(twice) // 2]
    exif, text, file = Image.Exif(), PngImagePlugin.PngInfo(), BytesIO()
    exif[0x013B] = SECRET.decode()
    text.add_text("Author", SECRET.decode())
    Image.fromarray(image[..., ::-1]).save(file, kind, exif=exif, pnginfo=text)
    assert SECRET in file.getvalue()
    return file.getvalue()


@pytest.mark.parametrize(
    ("kind", "source"),
    [
        *((kind, source) for kind in ("jpg", "png", "tiff") for source in ("folder", "v.mov")),
        ("webp", "folder"),
        ("jpg", "v.mjpeg"),
    ],
)
def test_image_files_lose_their_metadata_also_inside_a_video(kind, source, tmp_path):
    (folder := tmp_path / "folder").mkdir()
    for number, (_, image) in enumerate(scenes.object_pairs(4)):
        (folder / f"{number}.{kind}").write_bytes(image_file(image, kind))
    if source != "folder":  # as `ffmpeg -c copy` makes it
        with av.open(folder / f"%d.{kind}") as files, av.open(tmp_path / source, "w") as video:
            stream = video.add_stream_from_template(files.streams.video[0])
            for packet in filter(lambda each: each.size, files.demux()):
                packet.stream = stream
                video.mux(packet)
        assert SECRET in (tmp_path / source).read_bytes()
    states = untimed(track(tmp_path / source, boxes=[scenes.BOX], fps=30, record=tmp_path / "r.mcap"))
    stored = messages_in(tmp_path / "r.mcap")
    assert not any(SECRET in each for each in stored)
    assert sum(b"JFIF" in each for each in stored) == (4 if kind == "jpg" else 0)
    assert len(states) == 4 and untimed(track(tmp_path / "r.mcap")) == states


def test_motion_jpeg_of_limited_range_is_still_stored_as_it_is(tmp_path):
    with av.open(tmp_path / "v.avi", "w") as video:
        stream = video.add_stream("mjpeg", 30, {"strict": "-1"}, width=320, height=240, pix_fmt="yuv420p")
        for _, image in scenes.object_pairs(3):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
    assert b"CS=ITU601" in (tmp_path / "v.avi").read_bytes()
    list(track(tmp_path / "v.avi", boxes=[scenes.BOX], record=tmp_path / "r.mcap"))
    assert (
        sum(bool(each.frame and each.frame.coded) for each in Recording(tmp_path / "r.mcap").packets()) == 3
    )
