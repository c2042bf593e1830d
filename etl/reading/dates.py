"""Read one date or one time of day."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Literal

Order = Literal["day", "month"]

SECOND = 1_000_000
MINUTE = 60 * SECOND
DAY = 24 * 60 * MINUTE

_EPOCH = date(1970, 1, 1).toordinal()
# The openings of month names in English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTHS = (
    "jan|jän|ene|gen",
    "feb|fév|fev",
    "mar|mär|mrz|mrt|maa",
    "apr|avr|abr",
    "may|mai|mag|mei",
    "jun|juin|giu",
    "jul|juil|lug",
    "aug|aoû|ago",
    "sep|set",
    "oct|okt|ott|out",
    "nov",
    "dec|dez|déc|dic",
)
_MONTH = re.compile("|".join(f"({each})" for each in _MONTHS))
_WEEKDAY = re.compile(r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?")
_NUMERIC = re.compile(r"(\d{1,4})(?:[-/.年] ?)(\d\d?)(?:[-/.月] ?)(\d{1,4})[.日]?")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")
_DAY, _NAME, _GAP = r"(?P<d>\d\d?)(?:st|nd|rd|th)?", r"(?P<m>[^\W\d]{3,10})", r"[-/., ]"
_YEAR = r"(?P<y>\d{4}|\d\d)"
_NAMED = (
    re.compile(f"{_DAY}{_GAP}*{_NAME}{_GAP}*{_YEAR}"),
    re.compile(f"{_NAME}{_GAP}*{_DAY}{_GAP}+{_YEAR}"),
    re.compile(rf"(?P<y>\d{{4}}){_GAP}*{_NAME}{_GAP}*{_DAY}"),
)
_AFTER_CLOCK = (
    r" ?(?P<half>[ap]\.? ?m\b\.?)? ?"
    r"(?:(?:utc|gmt)? ?(?P<sign>[-+−])(?P<oh>\d\d?):?(?P<om>\d\d)?(?![-/.\d])(?: [a-z]{3,5}\b)?"
    r"|(?P<utc>z|utc)\b|(?:[a-z]{1,4}t|me[s]?z|msk|wib)\b)?"
)
_FRACTION = r"(?:[.,:](?P<f>\d{1,9}))?"
_CLOCK = re.compile(rf"(?P<h>\d\d?)[:.h](?P<m>\d\d)(?:[:.](?P<s>\d\d){_FRACTION})?{_AFTER_CLOCK}")
_COLON_CLOCK = re.compile(rf"(?<!\d)\d\d?:\d\d(?::\d\d{_FRACTION})?{_AFTER_CLOCK}")
_OTHER_CLOCK = re.compile(r"(.{6,}?\d)[ t_]+(\d\d?[.h]\d\d.*|\d\d? ?[ap]m)")
_COMPACT_STAMP = re.compile(r"(\d{8}|\d{4}-\d\d-\d\d)[ t_-]?(\d\d)-?(\d\d)?-?(\d\d)?(z|[-+]\d{4})?")
_WHOLE_HOUR = re.compile(r"^(\d\d?)(?= ?[ap]m$)")


@dataclass(frozen=True)
class Date:
    """Days since 1970 under each reading. None marks a reading that is impossible."""

    day_first: int | None
    month_first: int | None
    #: Whether it was written as two numbers and a year, so that the order matters.
    ordered: bool = False

    @property
    def proves(self) -> Order | None:
        """The only order under which this is a date."""
        if self.day_first is None:
            return "month"
        return "day" if self.month_first is None else None

    @property
    def ambiguous(self) -> bool:
        """Whether the two orders give two dates."""
        return self.proves is None and self.day_first != self.month_first


@dataclass(frozen=True)
class Clock:
    """A time of day in microseconds, with its offset from UTC in minutes where it states one."""

    time: int
    offset: int | None = None


def calendar_date(days: int) -> date:
    """Return the date that lies this many days after 1970 began."""
    return date.fromordinal(days + _EPOCH)


def _days(year: str, month: str | int, day: str) -> int | None:
    number = int(year)
    if len(year) == 2:
        number += 2000 if number < 70 else 1900
    try:
        # Loggers and spreadsheets write years such as 0001 and 1899 for "no date".
        return (
            date(number, int(month), int(day)).toordinal() - _EPOCH
            if 1900 < number < 2200
            else None
        )
    except ValueError:
        return None


def _plain(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    if "午" in text:
        text = re.sub(r"下午 ?([\d:]+)", r"\1 pm", re.sub(r"上午 ?([\d:]+)", r"\1 am", text))
    return text


def _certain(days: int | None) -> Date | None:
    return None if days is None else Date(days, days)


@lru_cache(maxsize=1 << 14)
def parse_date(text: str) -> Date | None:
    """Read a date that stands alone, or that was cut from in front of its time."""
    text = _WEEKDAY.sub("", _plain(text)).removesuffix(" at").strip(" ,_-@'").removesuffix("t")
    if match := _NUMERIC.fullmatch(text) or _COMPACT.fullmatch(text):
        first, second, third = match.groups()
        if len(first) == 4:
            return _certain(_days(first, second, third))
        readings = _days(third, second, first), _days(third, first, second)
        return None if readings == (None, None) else Date(*readings, ordered=True)
    for pattern in _NAMED:
        if (match := pattern.fullmatch(text)) and (month := _MONTH.match(match["m"])):
            return _certain(_days(match["y"], month.lastindex or 0, match["d"]))
    return None


@lru_cache(maxsize=1 << 17)
def parse_clock(text: str) -> Clock | None:
    """Read a time of day. A zone's abbreviation is only a label, since many are shared."""
    if not (match := _CLOCK.fullmatch(_WHOLE_HOUR.sub(r"\1:00", _plain(text)))):
        return None
    hour, minute, second = int(match["h"]), int(match["m"]), int(match["s"] or 0)
    if half := match["half"]:
        if hour > 12:
            return None
        hour = hour % 12 + 12 * half.startswith("p")
    time = (hour * 60 + minute) * MINUTE + second * SECOND + int(f"{match['f'] or ''}000000"[:6])
    if minute > 59 or second > 59 or time > DAY:
        return None
    if not match["sign"]:
        return Clock(time, 0 if match["utc"] else None)
    offset = int(match["oh"]) * 60 + int(match["om"] or 0)
    return Clock(time, offset if match["sign"] == "+" else -offset) if offset <= 14 * 60 else None


@lru_cache(maxsize=1 << 10)
def parse_stamp(text: str) -> tuple[Date, Clock | None] | None:
    """Read a date, with the time of day if it has one."""
    text = _plain(text)
    if match := _COMPACT_STAMP.fullmatch(text):
        day, time = match[1], f"{match[2]}:{match[3] or '00'}:{match[4] or '00'}{match[5] or ''}"
    elif match := _COLON_CLOCK.search(text):
        day, time = f"{text[: match.start()]} {text[match.end() :]}", match[0]
    elif whole := parse_date(text):
        return whole, None
    elif match := _OTHER_CLOCK.fullmatch(text):
        day, time = match.groups()
    else:
        return None
    found, clock = parse_date(day), parse_clock(time)
    return (found, clock) if found and clock else None
