"""A network camera on loopback."""

import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class MjpegCamera(ThreadingHTTPServer):
    """Loops over `pictures`. It sends nothing while `stalled`, and hangs up on all while `dead`."""

    def __init__(self, pictures, fps=30, on_sent=None):
        super().__init__(("127.0.0.1", 0), _Stream)
        self.pictures, self.fps, self.on_sent = pictures, fps, on_sent
        self.stalled = self.dead = False
        self.authorization = None  # the header that clients must send, if any
        self.sent = 0
        self.url = f"http://127.0.0.1:{self.server_port}/video"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.dead = True
        self.shutdown()
        self.server_close()


class _Stream(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        camera = self.server
        if camera.authorization not in (None, self.headers["Authorization"]):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()
        elif not camera.dead:
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(OSError):
                self._send_pictures(camera)

    def _send_pictures(self, camera):
        due = time.monotonic()
        while not camera.dead:
            due = max(due + 1 / camera.fps, time.monotonic())
            time.sleep(max(due - time.monotonic(), 0))
            if not camera.stalled:
                picture = camera.pictures[camera.sent % len(camera.pictures)]
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(picture)}\r\n\r\n"
                if camera.on_sent:
                    camera.on_sent(time.time())
                self.wfile.write(head.encode() + picture + b"\r\n")
                camera.sent += 1

    def log_message(self, *_):
        pass
