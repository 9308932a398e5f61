"""A camera on this host, through OpenCV."""

import time
from queue import SimpleQueue

import cv2
import numpy as np

from mien.configs.schema import USUAL_FPS, CaptureConfig
from mien.pipeline.messages.notices import PASSING, log
from mien.pipeline.sources.live import Connection, Shot
from mien.stages.errors import InputError
from mien.stages.image import ImageReader

# In order of preference.
BACKENDS = {
    "v4l2": cv2.CAP_V4L2,
    "msmf": cv2.CAP_MSMF,
    "dshow": cv2.CAP_DSHOW,
    "avfoundation": cv2.CAP_AVFOUNDATION,
}
MJPG = int.from_bytes(b"MJPG", "little")
REPEAT_PAUSE_S = 0.002  # a dead camera returns at once, which would otherwise spin a core


def backend_of(settings: CaptureConfig) -> str:
    """The one that is asked for, or the first that this OpenCV has."""
    # Not `getCameraBackends`, which also lists those that a wheel was built without.
    present = [name for name, code in BACKENDS.items() if cv2.videoio_registry.hasBackend(code)]
    if not present:
        raise InputError("this build of OpenCV reads no cameras; install mien in an environment of its own")
    if settings.backend not in ("auto", *present):
        raise InputError(
            f"this build of OpenCV has no {settings.backend} backend; "
            f"set capture.backend to auto or {' or '.join(present)}"
        )
    return present[0] if settings.backend == "auto" else settings.backend


def await_permission() -> None:
    """On macOS. OpenCV would ask too, but gives up while the prompt still shows."""
    import AVFoundation

    device, video = AVFoundation.AVCaptureDevice, AVFoundation.AVMediaTypeVideo
    status = device.authorizationStatusForMediaType_(video)
    is_granted = status == AVFoundation.AVAuthorizationStatusAuthorized
    if status == AVFoundation.AVAuthorizationStatusNotDetermined:
        log.warning(
            "macOS is asking whether this program may use the camera; waiting for your answer", extra=PASSING
        )
        answers: SimpleQueue[bool] = SimpleQueue()
        # The handler runs on a queue of the system's, so this thread needs no run loop.
        device.requestAccessForMediaType_completionHandler_(video, lambda granted: answers.put(granted))
        is_granted = answers.get()
    if not is_granted:
        raise InputError(
            "macOS refuses the Camera permission; grant it to your terminal or editor in "
            "System Settings > Privacy & Security > Camera, then start that program again"
        )


def camera_shots(device: int | str, settings: CaptureConfig) -> Connection:
    backend = backend_of(settings)
    camera = cv2.VideoCapture(device, BACKENDS[backend])
    try:
        if not camera.isOpened():
            raise InputError(
                f"cannot open camera {device}; `mien cameras` lists those present, another program may "
                "hold it, and `mien demo` needs none"
            )
        mode, gives_jpeg = _choose_mode(camera, backend, settings)
        reader, fresh = ImageReader(), time.monotonic()
        previous: np.ndarray = np.empty(0)
        while time.monotonic() - fresh < (settings.stall_s if previous.size else settings.open_timeout_s):
            delivered, array = camera.read()
            # Only V4L2 passes on the driver's time of capture.
            stamp = camera.get(cv2.CAP_PROP_POS_MSEC) / 1000 if backend == "v4l2" else None
            # Some drivers repeat the last frame for ever once the camera is unplugged.
            if not delivered or np.array_equal(array, previous):
                time.sleep(REPEAT_PAUSE_S)
                continue
            previous, fresh = array, time.monotonic()
            if gives_jpeg:
                yield Shot(mode, encoded=array.tobytes(), stamp=stamp)
            else:
                yield Shot(mode, reader.convert(array), stamp=stamp)
    except cv2.error as error:
        raise InputError(f"camera {device} failed: {error.err}") from None
    finally:
        camera.release()


def _choose_mode(camera: cv2.VideoCapture, backend: str, settings: CaptureConfig) -> tuple[str, bool]:
    """Ask for the configured mode. Returns the one granted, and whether frames come as JPEG bytes."""
    # Uncompressed modes are slow over USB. V4L2 takes the format before the size and DirectShow after the
    # rate. To MSMF this property means the format of its own output, and AVFoundation has none.
    if backend == "v4l2":
        camera.set(cv2.CAP_PROP_FOURCC, MJPG)
    camera.set(cv2.CAP_PROP_FRAME_WIDTH, settings.width)
    camera.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.height)
    camera.set(cv2.CAP_PROP_FPS, settings.fps or USUAL_FPS)
    if backend == "dshow":
        camera.set(cv2.CAP_PROP_FOURCC, MJPG)
    code = int(camera.get(cv2.CAP_PROP_FOURCC)) & 0xFFFFFFFF
    gives_jpeg = backend == "v4l2" and code == MJPG and camera.set(cv2.CAP_PROP_CONVERT_RGB, 0)
    letters = code.to_bytes(4, "little").strip()
    pixel_format = f" {letters.decode()}" if letters.isalnum() else ""
    return f"{backend}{pixel_format} at {camera.get(cv2.CAP_PROP_FPS):g} fps", gives_jpeg
