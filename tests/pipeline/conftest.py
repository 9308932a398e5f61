import pytest
from support import scenes
from support.mjpeg import MjpegCamera
from support.processes import MIEN, Process, Watcher, free_endpoint, mien

from mien.pipeline import track
from mien.pipeline.net.keys import Key


@pytest.fixture(scope="session", autouse=True)
def compiled():
    """Fills the kernels' cache, so that no child process has to compile, or to say so."""
    list(track(scenes.face_pairs(2)))


@pytest.fixture(scope="session")
def object_video(tmp_path_factory):
    return scenes.write_video(tmp_path_factory.mktemp("video") / "object.mp4", scenes.object_pairs(120))


@pytest.fixture(scope="session")
def face_video(tmp_path_factory):
    return scenes.write_video(tmp_path_factory.mktemp("video") / "face.mp4", scenes.face_pairs(100))


@pytest.fixture(scope="session")
def face_recording(face_video, tmp_path_factory):
    path = tmp_path_factory.mktemp("recording") / "face.mcap"
    mien("run", face_video, "--record", path)
    return path


@pytest.fixture
def camera():
    """Shows the swaying square; 20 frames are one whole sway."""
    server = MjpegCamera([scenes.jpeg(image) for _, image in scenes.object_pairs(20)])
    yield server
    server.close()


@pytest.fixture
def face_camera(camera):
    camera.pictures = [scenes.jpeg(image) for _, image in scenes.face_pairs(20)]
    return camera


@pytest.fixture
def key(tmp_path):
    Key.generate().save(tmp_path / "lab.key")
    return tmp_path / "lab.key"


@pytest.fixture
def start(tmp_path):
    """Starts a `mien` command in the background, and kills it after the test."""
    started = []

    def start(*arguments, program=MIEN, **options):
        started.append(Process([*program, *arguments], cwd=tmp_path, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def watched(start):
    """Starts a command that publishes once its watcher is there."""

    def watched(*arguments):
        endpoint = free_endpoint()
        dashboard = () if "--dashboard" in arguments else ("--no-dashboard",)
        process = start(*arguments, "--publish", endpoint, "--wait-for", 1, *dashboard)
        process.endpoint = endpoint
        return process, Watcher(endpoint)

    return watched
