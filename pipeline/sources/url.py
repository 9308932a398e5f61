"""Opening a URL with FFmpeg, with every connection that it makes verified."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO

import av

from mien.configs.schema import CaptureConfig
from mien.pipeline.sources.address import safe_name
from mien.pipeline.sources.container import Demuxer, reason_of
from mien.pipeline.sources.trust import check_certificate, tls_options
from mien.stages.errors import InputError

ALL_BUT_PLAYLISTS = ",".join(av.formats_available - {"hls"})
WEB_PROTOCOLS = "http,https,tcp,tls,httpproxy,crypto,data"  # so that a playlist cannot name a local file
IN_MEMORY_BYTES = 32 << 20  # of a download; more goes to disk


class VideoUrl:
    def __init__(self, url: str, settings: CaptureConfig) -> None:
        self.name, self._url, self._settings = safe_name(url), url, settings
        self._tls = tls_options(url, settings.certificate, settings.open_timeout_s)
        self._has_opened = False

    @contextmanager
    def open(
        self, options: dict[str, str], read_timeout_s: float, download: bool = False
    ) -> Iterator[Demuxer]:
        """`download` fetches the whole file first. FFmpeg's errors, also in the body, become InputError."""
        try:
            with ExitStack() as stack:
                if download:
                    file = stack.enter_context(self._download(self._url, 0, {}))
                    container = av.open(file, "r", metadata_errors="ignore")
                else:
                    container = self._connect(options | self._tls, read_timeout_s)
                self._has_opened = True
                yield Demuxer(stack.enter_context(container), self.name)
        except av.FFmpegError as error:
            if isinstance(error, OSError) and not self._has_opened:
                check_certificate(self._url, self._settings.certificate, self._settings.stall_s)
            reason = reason_of(error)
            raise InputError(f"cannot read {self.name}: {reason}; check the address and password") from None

    def _connect(self, options: dict[str, str], read_timeout_s: float) -> av.container.InputContainer:
        patience_s = self._settings.open_timeout_s
        try:
            return av.open(
                self._url,
                options=options | {"format_whitelist": ALL_BUT_PLAYLISTS},
                timeout=(patience_s, read_timeout_s),
                metadata_errors="ignore",
            )
        except av.error.ArgumentError:
            pass  # a playlist, which is silent between segments, and whose parts FFmpeg would not verify
        is_secure = self._url.startswith("https")
        return av.open(
            self._url,
            format="hls",
            options=options | ({"http_persistent": "0", "http_multiple": "0"} if is_secure else {}),
            timeout=patience_s,
            metadata_errors="ignore",
            io_open=self._download if is_secure else None,
        )

    def _download(self, url: str, _flags: int, options: dict[str, str]) -> IO[bytes]:
        wanted = {
            key: value for key, value in options.items() if key in ("offset", "end_offset", "key", "iv")
        }
        wanted |= self._tls | {"protocol_whitelist": WEB_PROTOCOLS, "raw_packet_size": str(1 << 16)}
        file = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115 (the caller closes it)
        with av.open(url, format="data", options=wanted, timeout=self._settings.open_timeout_s) as raw:
            for packet in raw.demux():
                file.write(bytes(packet))
        file.seek(0)
        return file
