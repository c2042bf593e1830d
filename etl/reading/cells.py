"""What one cell's text says."""

import math
import re
import unicodedata
from enum import Enum
from functools import lru_cache

from plantroom.etl.reading.dates import parse_clock, parse_stamp
from plantroom.etl.reading.grid import Mark


class Kind(Enum):
    """The sorts of cell."""

    BLANK = "blank"
    NUMBER = "number"
    #: ON, OFF and their like.
    SWITCH = "switch"
    #: A date, a time of day, or both.
    TIME = "time"
    #: What a logger or a spreadsheet writes in place of a value.
    STATUS = "status"
    WORD = "word"


VALUES = (Kind.NUMBER, Kind.SWITCH, Kind.TIME)
#: What a cell may hold and still be empty. Spreadsheets leave stray separators behind.
FILLER = " \t\n,;\0\x1f\xa0\u3000"
PLAIN_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
#: 1.234 as text may mean 1234. A stored number of this shape is shown with one more zero.
POINT_OR_THOUSANDS = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"

_PLAIN = re.compile(PLAIN_NUMBER)
_POINT_ONLY = re.compile(r"-?[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,})")
_ISO_TIME = re.compile(r"20\d\d-[01]\d-[0-3]\d[ T][0-2]\d:\d\d(?::\d\d)?")
_SWITCHES = {
    **dict.fromkeys(("on", "true", "yes", "run", "running", "open", "active", "enabled"), 1.0),
    **dict.fromkeys(
        ("off", "false", "no", "stop", "stopped", "closed", "inactive", "disabled"), 0.0
    ),
}
_STATUS = re.compile(
    r"[-–—_.*?#/]+|#[a-z/0 _]+[!?]?|\?\?+.*|[-+]?(?:nan|inf|infinity|∞)|-?1\.#.*|\\n"
    r"|[(<\[{]?(?:n[./]?a\.?|nat|null|nil|none|missing|unknown|undefined|invalid|err(?:or)?"
    r"|bad(?: .*)?|fail(?:ed|ure)?|fault|offline|down|stale|timeout|i/o timeout|overflow"
    r"|no ?(?:data|value|sample|result|reading|response)|data ?loss|comm?s? .*|sensor .*"
    r"|not (?:available|connected)|out of .*|(?:over|under) ?range|scan off|shutdown"
    r"|pt created|calc failed|configure|intf shut|unreliable)[)>\]}]?"
)
_UNITS = (
    r"%(?: ?rh)?|°? ?[cf]|°|deg(?:rees)?\.? ?[cf]?|k|[km]?w|[km]?wh|kva?r?|kva|[km]?v|m?a|k?hz"
    r"|rpm|[hkm]?pa|m?bar|psi[adg]?|in ?(?:hg|wc|h2o)|[mck]?m|ft|k?g|l|gal|gpm|cfm|lpm|rt|tr|tons?"
    r"|k?btu|m[23]|ms|s|sec|min|h|hrs?|ppm|db|k?n|nm|mph|volts?|amps?|[$€£¥]"
)
_UNIT = re.compile(rf"(?:{_UNITS})(?:/(?:{_UNITS})(?:\^?2)?)?")
_WITH_UNIT = re.compile(r"([$€£¥]?) ?([-+−(]?[\d.,' ]*\d\)?)\s*(\D.{0,15})?")
_BRACKETED = re.compile(r"[(\[].*[)\]]")
_GROUPED = {
    ".": re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(?:[.' ]\d{3})+(?:,\d*)?"),
}


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().lower()


def _number(text: str, decimal: Mark) -> float | None:
    if _GROUPED[decimal].fullmatch(text):
        text = re.sub(r"[,' ]" if decimal == "." else r"[.' ]", "", text)
    elif decimal == "," and "." in text:
        return None
    text = text.replace(decimal, ".")
    return float(text) if _PLAIN.fullmatch(text) else None


def readings(text: str) -> tuple[float | None, float | None]:
    """Return a cell's number if the decimal mark is a point, and if it is a comma."""
    if _POINT_ONLY.fullmatch(text):
        return float(text), None
    text = _plain(text).replace("−", "-").replace("–", "-").replace("’", "'").lstrip("'")
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    elif text.endswith("-"):
        text = f"-{text[:-1]}"
    return _number(text, "."), _number(text, ",")


@lru_cache(maxsize=1 << 16)
def parse_number(text: str, decimal: Mark) -> float:
    """Return a cell's value, or NaN. ``decimal`` settles only what could be read both ways."""
    point, comma = readings(text)
    for value in (point, comma) if decimal == "." else (comma, point):
        if value is not None:
            return value
    return _SWITCHES.get(_plain(text), math.nan)


def split_unit(text: str) -> tuple[str, str]:
    """Return ``12.5 kW`` as its number and its unit. Other cells have no unit."""
    if (match := _WITH_UNIT.fullmatch(text)) and bool(match[1]) != bool(match[3]):
        unit = match[1] or match[3]
        # Niagara appends a status to each value, and only "ok" vouches for it.
        bare = _plain(unit).removesuffix("{ok}").strip()
        if not bare or _UNIT.fullmatch(bare):
            return match[2], unit
    return text, ""


def is_unit(text: str) -> bool:
    """Tell whether a cell below a header gives the column's unit."""
    text = _plain(text)
    return bool(_UNIT.fullmatch(text) or _BRACKETED.fullmatch(text)) or text in (
        "-",
        "unit",
        "units",
    )


@lru_cache(maxsize=1 << 12)
def kind_of(text: str) -> Kind:
    """Classify a stripped cell."""
    if _PLAIN.fullmatch(text):
        return Kind.NUMBER
    if _ISO_TIME.fullmatch(text):
        return Kind.TIME
    if not text.strip(FILLER):
        return Kind.BLANK
    if len(text) > 64:
        return Kind.WORD
    plain = _plain(text)
    if plain in _SWITCHES:
        return Kind.SWITCH
    if _STATUS.fullmatch(plain):
        return Kind.STATUS
    if not any(map(str.isdigit, plain)):
        return Kind.WORD
    if readings(split_unit(text)[0]) != (None, None):
        return Kind.NUMBER
    return Kind.TIME if parse_stamp(text) or parse_clock(text) else Kind.WORD
