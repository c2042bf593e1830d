"""Fonts for a PNG, whose text is set here and not by the viewer."""

import logging
from contextlib import suppress

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

BUILT_IN = "DejaVu Sans"


def supply_fonts(figure: Figure) -> None:
    """Give each text the installed fonts that hold the letters which matplotlib's own lacks."""
    texts = figure.findobj(Text)
    letters = {letter for text in texts for letter in text.get_text() if letter.isprintable()}
    lacking = _lacking(FT2Font(font_manager.findfont(BUILT_IN)), letters)
    if not lacking:
        return
    families = [BUILT_IN]
    # Asked afresh, since matplotlib's cached list misses fonts that were installed after it.
    for path in sorted(font_manager.findSystemFonts(), key=_plainest_first):
        with suppress(RuntimeError, OSError):  # Not every font file is one that it can scale.
            font = FT2Font(path)
            if (rest := _lacking(font, lacking)) != lacking:
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                lacking = rest
        if not lacking:
            break
    for text in texts:
        if not text.get_text().isascii():
            text.set_fontfamily(families)
    if lacking:
        logging.getLogger(__name__).warning(
            "No font on this machine has %s, so the PNG shows boxes there. Install one, such as "
            "Noto Sans, or write an .svg file, whose text is set by the viewer.",
            " ".join(sorted(lacking)[:10]),
        )


def _lacking(font: FT2Font, letters: set[str]) -> set[str]:
    return {letter for letter in letters if not font.get_char_index(ord(letter))}


def _plainest_first(path: str) -> tuple[bool, bool, str]:
    return "sans" not in path.lower(), "regular" not in path.lower(), path
