"""Users' text, such as a marker in Chinese, in fonts that have its characters."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

from mien.pipeline.messages.notices import log


@contextmanager
def fonts_for(figure: Figure) -> Iterator[None]:
    """Falls back on other installed fonts, and gives one warning for all the characters that none has."""
    texts = figure.findobj(Text)
    wanted = {each for text in texts for each in text.get_text() if each.isprintable()}
    missing = _lacking(font_manager.findfont(font_manager.FontProperties()), wanted)
    fallbacks = []
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: (font.name, font.fname)):
        # Matplotlib's Last Resort font has a placeholder for every character.
        is_candidate = font.style == "normal" and not font.name.replace(" ", "").startswith("LastResort")
        if missing and is_candidate and (rest := _lacking(font.fname, missing)) != missing:
            fallbacks.append(font.name)
            missing = rest
    for text in texts if fallbacks else ():
        text.set_fontfamily([*text.get_fontfamily(), *fallbacks])
    if missing:
        log.warning("no installed font has %.40s, so the figure shows boxes there", "".join(sorted(missing)))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+|Matplotlib currently does not support")
        yield


def _lacking(path: str, characters: set[str]) -> set[str]:
    with suppress(OSError, RuntimeError):  # the font has been removed since Matplotlib listed it
        font = font_manager.get_font(path)
        return {each for each in characters if not font.get_char_index(ord(each))}
    return characters
