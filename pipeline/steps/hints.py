"""Tells the user why no face is found."""

from collections.abc import Callable

from mien.pipeline.messages.notices import log

NO_FACE = (
    "no face was found in %s. If the picture is on its side or upside down, try --rotate 90, 180 or 270. "
    "A face must be lit, about 40 pixels wide or more, and not too close to fit in the picture. "
    "To follow anything else, give --box X,Y,W,H"
)
TOO_CLOSE = (
    "a face in %s is too close to be measured: it is larger than the picture. "
    "Move it back from the camera, or zoom out, until the brows and the chin show"
)
CHECK_EVERY = 30  # frames without a face


class FaceHints:
    """Each hint is given once in a run."""

    def __init__(self, source_name: str) -> None:
        self._source_name = source_name
        self._faceless = 0  # frames in a row
        self._has_found = self._was_too_close = False

    def note(self, is_found: bool, is_too_close: Callable[[], bool]) -> None:
        self._has_found |= is_found
        self._faceless = 0 if is_found else self._faceless + 1
        if self._faceless % CHECK_EVERY == 1 and not self._was_too_close and is_too_close():
            self._was_too_close = True
            log.warning(TOO_CLOSE, self._source_name)

    def finish(self) -> None:
        if self._faceless and not (self._has_found or self._was_too_close):
            log.warning(NO_FACE, self._source_name)
