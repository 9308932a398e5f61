"""What web servers hold: files, live streams that come in segments, and certificates."""

import shutil
import subprocess

import numpy as np
import pytest
from support import films, scenes
from support.films import assert_true_to, number_on, read
from support.processes import until
from support.web import Files, make_certificate, serving

from mien.stages.errors import InputError

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
needs_openssl = pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((f"clip.{suffix}", {}) for suffix in ("ts", "avi", "mkv", "flv", "h264", "mp4")),
        ("index_first.mp4", {"movflags": "faststart"}),
        ("fragments.mp4", {"movflags": "frag_keyframe+empty_moov"}),
        ("ended.m3u8", {"hls_time": "1", "hls_list_size": "0"}),
    ],
)
def test_a_file_behind_a_url_is_read_once_and_whole(name, options, tmp_path, caplog):
    films.write(tmp_path / name, 300, encoder={"crf": "5"}, **options)  # more than FFmpeg's buffers hold
    with serving(tmp_path) as address:
        assert_true_to(read(f"{address}/{name}")[0], range(300))
        assert_true_to(read(f"{address}/{name}", start=4.495)[0], range(270, 300))
    assert not caplog.text


def test_a_download_that_breaks_off_is_cut_short(tmp_path):
    class Breaking(Files):
        def copyfile(self, source, to):
            to.write(source.read()[:-30_000])

    films.write(tmp_path / "clip.ts", 300)
    with serving(tmp_path, Breaking) as address:
        frames, source = read(f"{address}/clip.ts")
    assert 100 < len(frames) < 300 and source.state == "cut_short"


def test_a_snapshot_is_a_camera_and_many_pictures_are_a_file(tmp_path):
    (tmp_path / "now.jpg").write_bytes(scenes.jpeg(films.picture(0)))
    films.write(tmp_path / "clip.mjpeg", 30, "mjpeg")
    with serving(tmp_path) as address, films.opened(f"{address}/now.jpg") as source:
        frames = filter(None, source)
        for number in range(3):
            assert source.is_live and films.number_on(next(frames).pixels) == number
            (tmp_path / "next.jpg").write_bytes(scenes.jpeg(films.picture(number + 1)))
            (tmp_path / "next.jpg").replace(tmp_path / "now.jpg")
        assert_true_to(read(f"{address}/clip.mjpeg", fps=60)[0], range(30))


def broadcast(path, *output):
    """FFmpeg's command to send a film at its own pace."""
    return ["ffmpeg", "-nostdin", "-v", "quiet", "-re", "-i", path, "-c", "copy", *output]


def assert_followed(source, count):
    """Most frames come, at their own times, and the source is never lost."""
    frames = []
    for frame in source:
        assert source.is_live and source.state != "lost"
        frames += [frame] if frame else []
        if len(frames) == count:
            break
    numbers = np.array([number_on(each.pixels) for each in frames])
    assert (np.diff(numbers) > 0).all() and np.median(np.diff(numbers)) == 1
    assert [each.t for each in frames] == pytest.approx((numbers - numbers[0]) / films.RATE, abs=0.002)


@needs_ffmpeg
@pytest.mark.parametrize(
    "output",
    [
        "-f mp4 -movflags frag_keyframe+empty_moov",
        "-f mp4 -movflags frag_keyframe",
        "-f mpegts",
        "-f matroska -live 1 -cluster_time_limit 0",
        "-f flv",
    ],
)
def test_a_response_without_end_is_live(output, tmp_path):
    class Endless(Files):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            subprocess.run(
                broadcast(film, *output.split(), "-flush_packets", "1", "-"), stdout=self.connection
            )

    film = films.write(tmp_path / "film.mp4", 900)
    with serving(tmp_path, Endless) as address, films.opened(f"{address}/live") as source:
        assert_followed(source, 70)


@needs_ffmpeg
@pytest.mark.parametrize("is_secure", [False, pytest.param(True, marks=needs_openssl)])
def test_a_live_playlist_is_played_through(is_secure, tmp_path, start):
    own = make_certificate(tmp_path / "own.pem", "DNS:camera") if is_secure else None
    film = films.write(tmp_path / "film.mp4", 900)
    start(*broadcast(film, "-hls_time", "2", "-hls_flags", "temp_file", "live.m3u8"), program=[])
    until((tmp_path / "live.m3u8").exists)
    with (
        serving(tmp_path, certificate=own) as address,
        films.opened(f"{address}/live.m3u8", {"certificate": str(own or "")}) as source,
    ):
        assert_followed(source, 200)


def test_a_playlist_that_has_stopped_is_lost_and_not_played_again(tmp_path):
    class Counting(Files):
        def do_GET(self):
            asked.append(self.path)
            super().do_GET()

    asked, numbers = [], []
    films.write(tmp_path / "live.m3u8", 40, hls_flags="omit_endlist", hls_time="0.3")
    with (
        serving(tmp_path, Counting) as address,
        films.opened(f"{address}/live.m3u8", {"stall_s": 0.5, "open_timeout_s": 2}) as source,
    ):
        for frame in source:
            numbers += [number_on(frame.pixels)] if frame else []
            if asked.count("/live1.ts") == 3:
                break
        assert source.state == "lost" and (np.diff(numbers) > 0).all()


@needs_openssl
class TestCertificates:
    @pytest.fixture
    def folder(self, tmp_path):
        films.write(tmp_path / "clip.mp4", 30)
        return tmp_path

    def test_an_unknown_one_is_refused_until_it_is_named(self, folder):
        own, other = (make_certificate(folder / f"{name}.pem", "DNS:camera") for name in ("own", "other"))
        with serving(folder, certificate=own) as address:
            for capture in {}, {"certificate": str(other)}:
                with pytest.raises(
                    InputError, match=r"certificate of .* is not trusted.*capture\.certificate"
                ):
                    read(f"{address}/clip.mp4", capture)
            assert_true_to(read(f"{address}/clip.mp4", {"certificate": str(own)})[0], range(30))

    @pytest.mark.parametrize("as_system", [False, True])
    def test_an_authority_vouches_only_for_the_right_name(self, as_system, folder, monkeypatch):
        authority = make_certificate(folder / "authority.pem", "DNS:authority")
        capture = {} if as_system else {"certificate": str(authority)}
        if as_system:
            monkeypatch.setenv("SSL_CERT_FILE", str(authority))
        with serving(
            folder, certificate=make_certificate(folder / "a.pem", "IP:127.0.0.1", authority)
        ) as address:
            assert len(read(f"{address}/clip.mp4", capture)[0]) == 30
        with (
            serving(
                folder, certificate=make_certificate(folder / "b.pem", "DNS:elsewhere", authority)
            ) as address,
            pytest.raises(InputError, match="not trusted"),
        ):
            read(f"{address}/clip.mp4", capture)

    def test_a_redirect_does_not_lead_to_an_unknown_one(self, folder):
        class Redirect(Files):
            def do_GET(self):
                self.send_response(302)
                self.send_header("Location", f"{secure}/clip.mp4")
                self.end_headers()

        own = make_certificate(folder / "own.pem", "IP:127.0.0.1")
        with serving(folder, certificate=own) as secure, serving(folder, Redirect) as plain:
            with pytest.raises(InputError):
                read(plain)
            assert len(read(plain, {"certificate": str(own)})[0]) == 30

    def test_nor_does_a_playlist(self, folder):
        films.write(folder / "a.ts")
        own, other = (make_certificate(folder / f"{name}.pem", "IP:127.0.0.1") for name in ("own", "other"))
        with serving(folder, certificate=own) as trusted, serving(folder, certificate=other) as unknown:
            for name, host in ("good", trusted), ("bad", unknown):
                lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:2", "#EXTINF:2,", f"{host}/a.ts", "#EXT-X-ENDLIST"]
                (folder / f"{name}.m3u8").write_text("\n".join(lines))
            assert_true_to(read(f"{trusted}/good.m3u8", {"certificate": str(own)})[0], range(120))
            with pytest.raises(InputError):
                read(f"{trusted}/bad.m3u8", {"certificate": str(own)})
