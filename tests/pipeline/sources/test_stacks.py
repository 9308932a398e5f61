"""TIFF stacks: their pages, their times, and their pixels as ImageJ shows them."""

import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps
from support import films
from support.films import assert_true_to, read

from mien.stages.errors import InputError

GREY = np.array([films.picture(number)[..., 0] for number in range(6)])


def write_stack(path, numbers, **options):
    first, *rest = (Image.fromarray(films.picture(number)[..., 0]) for number in numbers)
    first.save(path, save_all=True, append_images=rest, **options)
    return path


@pytest.mark.parametrize("kind", ["colour", "grey", "12 bits"])
def test_every_page_of_a_stack_is_a_frame(kind, tmp_path, caplog):
    pages = [films.picture(number)[..., : 3 if kind == "colour" else 1] for number in range(12)]
    cv2.imwritemulti(
        str(tmp_path / "a.tif"), [each * np.uint16(16) if kind == "12 bits" else each for each in pages]
    )
    frames, source = read(tmp_path / "a.tif", fps=60)
    assert_true_to(frames, range(12))
    assert all(np.array_equal(each.pixels, pages[each.number]) for each in frames)
    assert source.total == 12 and not caplog.text
    assert_true_to(read(tmp_path / "a.tif", start=0.1, end=0.2)[0], range(3, 6), rate=30)
    assert "--fps" in caplog.text


def test_stacks_in_a_folder_follow_on(tmp_path):
    write_stack(tmp_path / "part1.tif", range(5))
    write_stack(tmp_path / "part2.tif", [5])
    write_stack(tmp_path / "part3.tif", range(6, 9))
    assert_true_to(read(tmp_path, fps=60)[0], range(9))


def test_imagej_states_a_stacks_rate_and_its_channels(tmp_path):
    path = write_stack(tmp_path / "a.tif", range(6), description="ImageJ=1.54\nimages=6\nfinterval=0.005\n")
    assert_true_to(read(path)[0], range(6), rate=200)
    with pytest.raises(InputError, match="several channels"):
        read(write_stack(path, range(6), description="ImageJ=1.54\nimages=6\nchannels=2\n"))


def ome(sizes, samples=1):
    channel = f'<Channel ID="Channel:0:0" SamplesPerPixel="{samples}"/>'
    return f'<?xml version="1.0"?><OME><Image><Pixels Type="uint8" {sizes}>{channel}</Pixels></Image></OME>'


@pytest.mark.parametrize(
    ("description", "rate"),
    [
        ("ImageJ=1.54\nfinterval=5.0E-4\n", 2000),  # as Java prints anything under 0.001
        ("ImageJ=1.54\nfinterval=5\ntunit=msec\n", 200),
        ("ImageJ=1.54\nfinterval=250\ntunit=\\u00B5s\n", 4000),
        ("ImageJ=1.54\nfinterval=0.5\ntunit=min\n", 1 / 30),
        (ome('SizeC="1" SizeZ="1" SizeT="6" TimeIncrement="0.01"'), 100),
        (ome('SizeC="3" SizeZ="1" SizeT="6" TimeIncrement="2" TimeIncrementUnit="µs"', 3).encode(), 500_000),
    ],
    ids=lambda value: f"{value:g}" if isinstance(value, int | float) else "",
)
def test_a_stated_interval_is_read_in_any_notation_and_unit(description, rate, tmp_path, caplog):
    frames, _ = read(write_stack(tmp_path / "part1.tif", range(6), description=description))
    assert_true_to(frames, range(6), rate=rate, within_s=1e-12)
    write_stack(tmp_path / "part2.tif", range(6, 9), description=description)
    assert_true_to(read(tmp_path)[0], range(9), rate=rate, within_s=1e-12)
    assert not caplog.text


@pytest.mark.parametrize("sizes", ['SizeC="2" SizeZ="1" SizeT="3"', 'SizeC="1" SizeZ="2" SizeT="3"'])
def test_an_ome_stack_with_several_pages_at_each_time_is_refused(sizes, tmp_path):
    with pytest.raises(InputError, match="several channels or slices"):
        read(write_stack(tmp_path / "a.ome.tif", range(6), description=ome(sizes)))


@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
def test_a_stack_that_is_cut_says_so(compression, tmp_path):
    path = write_stack(tmp_path / "a.tif", range(10), compression=compression)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 55 // 100])
    frames, source = read(path, fps=60)
    assert_true_to(frames, range(5))
    assert source.state == "cut_short" and source.damage


def test_a_missing_stack_ends_the_folder_since_its_length_is_unknown(tmp_path):
    for part in 1, 2, 4:
        write_stack(tmp_path / f"part{part}.tif", range(3 * part - 3, 3 * part))
    frames, source = read(tmp_path, fps=60)
    assert_true_to(frames, range(6))
    assert "before part4.tif" in source.damage


def test_measured_times_come_before_the_interval_that_was_asked_for(tmp_path):
    times_ms = [310.0, 335.5, 361.0, 420.0, 446.0, 470.0]
    planes = {"DeltaT": times_ms, "DeltaTUnit": ["ms"] * 6}
    metadata = {"axes": "TYX", "TimeIncrement": 0.01, "Plane": planes}
    tifffile.imwrite(path := tmp_path / "a.ome.tif", GREY, metadata=metadata)
    assert [each.t for each in read(path)[0]] == pytest.approx((np.array(times_ms) - 310) / 1000)
    assert [each.number for each in read(path, start=0.1)[0]] == [3, 4, 5]
    assert_true_to(read(path, fps=60)[0], range(6))


def test_several_positions_in_one_file_are_refused(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        for pages in GREY, ~GREY:
            file.write(pages, metadata={"axes": "TYX"})
    with pytest.raises(InputError, match="2 positions"):
        read(tmp_path / "a.ome.tif")


def test_each_position_may_have_a_file_of_its_own(tmp_path):
    def image(position):
        block = (
            f'<TiffData FirstT="0"><UUID FileName="Pos{position}.ome.tif">urn:{position}</UUID></TiffData>'
        )
        planes = "".join(f'<Plane TheT="{n}" DeltaT="{n * (position + 1) + position}"/>' for n in range(6))
        return f'<Image><Pixels SizeT="6">{block}{planes}</Pixels></Image>'

    for position in 0, 1:
        xml = f'<?xml version="1.0"?><OME UUID="urn:{position}">{image(0)}{image(1)}</OME>'
        write_stack(tmp_path / f"Pos{position}.ome.tif", range(6), description=xml)
    assert_true_to(read(tmp_path / "Pos1.ome.tif")[0], range(6), rate=0.5)
    with pytest.raises(InputError, match="2 positions"):
        read(tmp_path)


def test_an_array_with_channels_at_each_time_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", GREY.reshape(3, 2, 96, 160), photometric="minisblack")
    with pytest.raises(InputError, match="several channels"):
        read(tmp_path / "a.tif")


def with_one(value, pages):
    pages[2, 50, 50] = value
    return pages


DEEP = {
    "counts": GREY.astype(np.float32) * 16,
    "offset": GREY.astype(np.uint16) + 32768,
    "small offset": GREY.astype(np.uint16) * 2 + 3000,
    "hot pixel": with_one(65535, GREY.astype(np.uint16) * 4),
    "dead pixel": with_one(0, GREY.astype(np.uint16) + 20000),
    "signed": GREY.astype(np.int16) * 8 - 1500,
    "32 bits": GREY.astype(np.uint32) * 1000 + 3_000_000,
    "kelvin": GREY / 50 + 293,
    "tiny": with_one(np.nan, GREY * np.float32(1e-7)),
}


@pytest.mark.parametrize("kind", DEEP)
def test_deep_pages_keep_their_contrast_and_one_scale(kind, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", DEEP[kind], byteorder=">")
    pixels = np.array([each.pixels[..., 0] for each in read(tmp_path / "a.tif", fps=60)[0]])
    gain, black = np.polyfit(GREY.ravel(), pixels.ravel(), 1)
    assert gain > 0.45 and (np.abs(pixels - black - gain * GREY) > 1).sum() <= 1


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "YCbCr"])
@pytest.mark.parametrize("compression", [None, "tiff_lzw", "packbits", "tiff_adobe_deflate", "special"])
def test_each_kind_of_page_is_read_as_pillow_reads_it(mode, compression, tmp_path):
    if compression == "special":
        compression = {"1": "group4", "L": "jpeg", "RGB": "jpeg", "YCbCr": "jpeg"}.get(mode)
    page = Image.fromarray(films.picture(1)).convert(mode)
    page.save(tmp_path / "a.tif", save_all=True, append_images=[page], compression=compression)
    frames, _ = read(tmp_path / "a.tif", fps=60)
    error = np.abs(frames[1].pixels[..., ::-1] - np.asarray(page.convert("RGB"), int))
    assert error.mean() < (5 if compression == "jpeg" else 1)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_page_is_turned_upright(orientation, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", GREY[1], extratags=[(274, "H", 1, orientation)])
    page = Image.fromarray(GREY[1])
    page.getexif()[274] = orientation
    assert np.array_equal(read(tmp_path)[0][0].pixels[..., 0], ImageOps.exif_transpose(page))


def test_pages_that_only_follow_the_first_are_read_as_in_imagejs_files_over_4_gb(tmp_path):
    path, pages = tmp_path / "a.tif", GREY.astype(np.uint16) * 256
    tifffile.imwrite(path, pages, imagej=True, truncate=True, byteorder=">", metadata={"axes": "TYX"})
    frames, source = read(path, fps=60)
    assert np.array_equal([each.pixels[..., 0] for each in frames], GREY) and source.damage is None
    path.write_bytes(path.read_bytes()[: -pages[0].nbytes - 1000])
    frames, source = read(path, fps=60)
    assert len(frames) == 4 and "cut short" in source.damage


def test_damage_gives_frames_or_one_clear_error_and_prints_nothing(tmp_path, capfd):
    whole = write_stack(tmp_path / "a.tif", range(4), compression="tiff_lzw").read_bytes()
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        tags = [page.offset + byte for page in file.pages for byte in range(120)]
    rng, refused = np.random.default_rng(0), 0
    for _ in range(300):
        data = np.frombuffer(whole, np.uint8).copy()
        data[rng.choice([4, 5, *tags], 3) % len(data)] = rng.integers(0, 256, 3)
        (tmp_path / "a.tif").write_bytes(data)
        try:
            read(tmp_path / "a.tif", fps=60)
        except InputError:
            refused += 1
    assert 0 < refused < 300 and not capfd.readouterr().err


IMAGEJ = Path("/usr/share/java/ij.jar")


@pytest.mark.skipif(not (IMAGEJ.exists() and shutil.which("javac")), reason="needs ImageJ and a JDK")
def test_imagejs_own_files_look_as_they_do_in_imagej(tmp_path):
    program = Path(__file__).parents[2] / "support" / "WriteStacks.java"
    subprocess.run(["java", "-Djava.awt.headless=true", "-cp", IMAGEJ, program], cwd=tmp_path, check=True)
    paths = list(tmp_path.glob("*.tif"))
    assert len(paths) == 12
    for path in paths:
        frames, _ = read(path)
        shown = cv2.imread(str(path.with_suffix(".png"))).astype(int)
        assert [each.t for each in frames] == pytest.approx(np.arange(6) / 100)
        assert np.abs(frames[2].pixels - shown).max() <= 2, path.name
