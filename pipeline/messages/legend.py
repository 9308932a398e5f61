"""How each flag is shown, in overlays, reports and the dashboard alike."""

from typing import NamedTuple

from mien.stages.estimate import Flag, Reason


class FlagStyle(NamedTuple):
    """A flag has a mark and a height as well, so that colour is never needed."""

    meaning: str
    colour: str
    mark: str
    height: float  # in a strip of past flags, from 0 to 1


FLAG_STYLES: dict[Flag, FlagStyle] = {
    "stable": FlagStyle("at rest, or dying out", "#2fbf84", "▼", 0.25),
    "marginal": FlagStyle("sustained, or drifting", "#e6bf2e", "◆", 0.6),
    "unstable": FlagStyle("growing", "#ff7040", "▲", 1.0),
    "undetermined": FlagStyle("too little to tell", "#a0a9b6", "○", 0.0),
}

REASON_MEANINGS: dict[Reason, str] = {
    "lost": "nothing to measure now",
    "filling": "the window is still filling",
    "gaps": "frames are further apart than max_gap_s",
    "sparse": "too few frames in a window",
    "aliasing": "too few frames a second for max_hz",
    "highpass": "too few frames a second for highpass_hz",
    "no_rate": "the source states no frame rate",
}
