"""The key that opens a run's pixels and commands.

A key is one CURVE secret that both ends hold. Each end uses its key pair as its identity and admits no other.
"""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import zmq

from mien.stages.errors import InputError

KEY_LENGTH = 40  # characters of Z85


@dataclass(frozen=True)
class Key:
    secret: bytes = field(repr=False)

    @classmethod
    def generate(cls) -> Self:
        return cls(zmq.curve_keypair()[1])

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            with Path(path).open(encoding="utf-8-sig") as file:
                secret = file.read(4096).strip().encode("ascii")
            if len(secret) == KEY_LENGTH and zmq.curve_public(secret):
                return cls(secret)
        except OSError as error:
            raise InputError(f"cannot read the key {path}: {error.strerror}; `mien keys` makes one") from None
        except (ValueError, zmq.ZMQError):
            pass
        raise InputError(f"{path} is not a key; `mien keys` makes one")

    def save(self, path: Path) -> None:
        """Write a new file that only its owner can read."""
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(self.secret + b"\n")

    @property
    def public(self) -> bytes:
        return zmq.curve_public(self.secret)

    def unlock(self, client: zmq.Socket) -> None:
        client.curve_secretkey = self.secret
        client.curve_publickey = client.curve_serverkey = self.public
