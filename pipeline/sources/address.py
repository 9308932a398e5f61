"""Naming what a user typed without showing a password in it, however it was mistyped."""

import re

HIDDEN = "..."
SCHEME = re.compile(r"[a-z][a-z0-9+]{1,9}(?=://)", re.I)
HOST = re.compile(r"([\w.*-]*|\[[\w:.%]+\])(:[0-9]{1,5})?")
# A scheme, with or without its punctuation; user:password@; or a password as a parameter.
ADDRESS = re.compile(r"(rtsps?|https?|tcp)[:;/\\]|.*://|..+:.*@|.*(\?.*|(pass|pwd)\w*)=", re.I | re.S)


def safe_name(url: str) -> str:
    """Scheme and host alone, since cameras also take passwords in the path and the query."""
    scheme = SCHEME.match(url)
    if not scheme:
        return HIDDEN
    rest = url[scheme.end() + 3 :]
    authority = re.split("[/?#]", rest)[0]
    host = authority.rpartition("@")[2]
    # An unescaped password may have been split, or its "@" forgotten.
    is_clear = rest.count("@") == authority.count("@") and HOST.fullmatch(host)
    return f"{scheme[0]}://{host if is_clear else HIDDEN}"


def is_address(text: str) -> bool:
    """Whether text that names no file was probably meant as a URL."""
    return bool(ADDRESS.match(text))
