"""The picture that a player shows."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image
from support import films, scenes
from support.films import read

from mien.stages.errors import InputError
from mien.stages.image import decode_image


def differ(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(int) - b).mean()


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_display_matrix_turns_and_mirrors(degrees, mirror, tmp_path):
    path = films.write(
        tmp_path / "phone.mp4", 3, prepare=lambda stream: stream.set_display_rotation(degrees, mirror)
    )
    turned = np.rot90(films.picture(2), degrees // 90)  # anticlockwise, and mirrored after that
    assert differ(read(path)[0][2].pixels, turned[:, ::-1] if mirror else turned) < 8


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "avi"])
@pytest.mark.parametrize(("aspect", "width"), [(Fraction(3, 2), 240), (Fraction(4, 5), 128)])
def test_pixels_are_made_square(aspect, width, suffix, tmp_path):
    def stretch(stream):
        stream.codec_context.sample_aspect_ratio = aspect

    frames, _ = read(films.write(tmp_path / f"a.{suffix}", 3, prepare=stretch))
    assert differ(frames[0].pixels, cv2.resize(films.picture(0), (width, 96))) < 8


def test_a_containers_aspect_overrules_the_codecs_and_comes_before_the_turn(tmp_path):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(1)
        stream.set_display_rotation(90)

    path = films.write(tmp_path / "a.mp4", 3, prepare=prepare)
    path.write_bytes(path.read_bytes().replace(b"pasp\0\0\0\1", b"pasp\0\0\0\2"))
    assert read(path)[0][0].pixels.shape == (320, 96, 3)


@pytest.mark.parametrize("is_full", [False, True])
@pytest.mark.parametrize(
    ("space", "red", "blue"), [(1, 0.2126, 0.0722), (6, 0.299, 0.114), (9, 0.2627, 0.0593)]
)
@pytest.mark.parametrize("bits", [8, 10])
def test_colours_follow_the_streams_matrix_and_range(space, red, blue, is_full, bits, tmp_path):
    b, g, r = colour = np.array([40, 200, 90])
    y = (red * r + (1 - red - blue) * g + blue * b) / 255
    u, v = (b / 255 - y) / (2 - 2 * blue), (r / 255 - y) / (2 - 2 * red)
    values = (
        (255 * y, 128 + 255 * u, 128 + 255 * v) if is_full else (16 + 219 * y, 128 + 224 * u, 128 + 224 * v)
    )
    frame = av.VideoFrame(64, 64, "yuv420p" if bits == 8 else "yuv420p10le")
    for plane, value in zip(frame.planes, values, strict=True):
        np.frombuffer(plane, f"u{(bits + 7) // 8}")[:] = round(value * 2 ** (bits - 8))
    frame.colorspace, frame.color_range = space, 1 + is_full
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("ffv1", 30, width=64, height=64, pix_fmt=frame.format.name)
        stream.codec_context.colorspace, stream.codec_context.color_range = space, 1 + is_full
        container.mux(stream.encode(frame) + stream.encode(None))
    assert read(tmp_path / "a.mkv")[0][0].pixels[32, 32] == pytest.approx(colour, abs=3)


def test_ten_bits_in_sixteen_keep_their_contrast(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("ffv1", 30, width=32, height=32, pix_fmt="gray16le")
        frame = av.VideoFrame.from_ndarray(np.arange(1024, dtype=np.uint16).reshape(32, 32), "gray16le")
        container.mux(stream.encode(frame) + stream.encode(None))
    assert len(np.unique(read(tmp_path / "a.mkv")[0][0].pixels)) == 256


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_any_source_is_turned_clockwise(degrees, tmp_path, camera):
    camera.pictures = [scenes.jpeg(films.picture(0)), b"\xff\xd8 and no more"]
    (tmp_path / "0.jpg").write_bytes(camera.pictures[0])
    for spec in films.write(tmp_path / "a.mp4", 3), tmp_path, [(0, films.picture(0))], camera.url:
        with films.opened(spec, rotate=degrees) as source:
            frame = next(filter(None, source))
        assert differ(frame.pixels, np.rot90(films.picture(0), -degrees // 90)) < 8
        assert frame.encoded is None  # or the unturned bytes would be recorded


def padded_as_webcams_do(data):
    scan = data.index(b"\xff\xda")
    yield data[:-2] + bytes(range(1, 30)) + data[-2:]
    yield data[:scan] + bytes(3) + data[scan:]
    yield data + bytes(100)
    yield data[: data.index(b"\xff\xc4")] + data[scan:]  # Motion JPEG leaves the standard tables out


@pytest.mark.parametrize("grey", [False, True])
def test_a_webcams_jpeg_decodes_as_opencv_does_and_in_silence(grey, capfd):
    data = scenes.jpeg(films.picture(5)[..., 0] if grey else films.picture(5))
    expected = np.atleast_3d(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR))
    for each in data, *padded_as_webcams_do(data):
        assert np.array_equal(decode_image(each, "it"), expected)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photograph_is_turned_upright(orientation, tmp_path):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(films.picture(5)).save(tmp_path / "a.jpg", exif=exif)
    assert np.array_equal(read(tmp_path)[0][0].pixels, cv2.imread(str(tmp_path / "a.jpg")))


def test_half_a_jpeg_is_refused_and_a_huge_one_by_its_header():
    data = scenes.jpeg(films.picture(5))
    with pytest.raises(InputError, match="not an image"):
        decode_image(data[: len(data) // 2], "it")
    size = data.index(b"\xff\xc0") + 5
    with pytest.raises(InputError, match="60000 x 60000"):
        decode_image(data[:size] + 2 * (60000).to_bytes(2) + data[size + 4 :], "it")


def test_interlaced_fields_keep_their_own_colours(tmp_path):
    noise = np.random.default_rng(3).integers(0, 256, (360, 640, 3), np.uint8)
    with av.open(tmp_path / "v.mp4", "w") as file:
        stream = file.add_stream("libx264", rate=30, width=640, height=360, options={"x264-params": "tff=1"})
        file.mux([*stream.encode(av.VideoFrame.from_ndarray(noise, "bgr24")), *stream.encode(None)])
    with av.open(tmp_path / "v.mp4") as file:
        picture = next(file.decode())
    assert picture.interlaced_frame
    frames, _ = films.read(tmp_path / "v.mp4")
    np.testing.assert_array_equal(frames[0].pixels, picture.to_ndarray(format="bgr24"))


def flat_video(path, values, space, colour_range):
    frame = av.VideoFrame(64, 64, "yuv420p")
    for plane, value in zip(frame.planes, values, strict=True):
        np.frombuffer(plane, np.uint8)[:] = round(value)
    frame.colorspace, frame.color_range = space, colour_range
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, {"crf": "1"}, width=64, height=64)
        stream.codec_context.colorspace, stream.codec_context.color_range = space, colour_range
        container.mux(stream.encode(frame) + stream.encode(None))
    return path


@pytest.mark.parametrize("is_full", [False, True])
def test_ycgco_is_converted(is_full, tmp_path):
    colour = np.array([40, 200, 90])
    b, g, r = colour if is_full else 16 + colour * 219 / 255
    values = g / 2 + (r + b) / 4, 128 + g / 2 - (r + b) / 4, 128 + (r - b) / 2
    frames, _ = read(flat_video(tmp_path / "a.mp4", values, 8, 1 + is_full))
    assert frames[0].pixels[32, 32] == pytest.approx(colour, abs=2)


def test_colours_that_cannot_be_converted_are_named(tmp_path):
    with pytest.raises(InputError, match="coded as ICtCp"):
        read(flat_video(tmp_path / "a.mp4", (100, 128, 128), 14, 1))
