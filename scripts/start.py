"""Set mien up in an environment of its own, then run it. Needs only Python 3.11 or later.

python scripts/start.py demo      or any other `mien` command
python scripts/start.py test      the tests, in parallel; further arguments go to pytest
"""

import hashlib
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
SOURCES = ("configs", "pipeline", "stages")
# A file's tests share fixtures, so they stay on one worker. Each worker may run a browser, hence the cap.
PARALLEL = ("--numprocesses=logical", "--maxprocesses=4", "--dist=loadfile")


def fingerprint() -> str:
    files = [ROOT / "pyproject.toml", ROOT / "requirements.lock"]
    files += (path for folder in SOURCES for path in (ROOT / folder).rglob("*") if path.is_file())
    digest = hashlib.sha256()
    for path in sorted(path for path in files if "__pycache__" not in path.parts):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def install(for_tests: bool) -> None:
    """A copy rather than an editable install, which needs symbolic links that Windows checkouts lack."""
    stamp = ENVIRONMENT / ("installed-for-tests" if for_tests else "installed")
    if stamp.exists() and stamp.read_text() == fingerprint():
        return
    print(f"Installing mien into {ENVIRONMENT}", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    project = ".[dev]" if for_tests else "."
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.call([*pip, "--constraint", "requirements.lock", project], cwd=ROOT, stdout=sys.stderr):
        sys.exit("The install failed; pip's reason is above.")
    for each in {stamp, ENVIRONMENT / "installed"}:
        each.write_text(fingerprint())


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 (this script is the one thing that older Pythons may run)
        sys.exit("mien needs Python 3.11 or later.")
    for_tests = arguments[:1] == ["test"]
    install(for_tests)
    if for_tests:
        return subprocess.call([PYTHON, "-m", "pytest", *PARALLEL, *arguments[1:]], cwd=ROOT)
    mien = PYTHON.with_name("mien.exe" if os.name == "nt" else "mien")
    if os.name != "nt":
        os.execv(mien, [mien, *arguments])
    with subprocess.Popen([mien, *arguments]) as process:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches mien too, which then ends its files
        return process.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
