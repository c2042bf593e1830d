"""Numbers, dates and users' text, as the page and its charts print them."""

import re
from datetime import date, datetime, timedelta

from rich.cells import cell_len, set_cell_size

#: A dataset whose name starts like this is called simulated wherever it is shown.
SIMULATED = "simulated_"
NOTHING = "–"
METHODS = {
    "relieff-mrmr": "ReliefF-mRMR",
    "relieff": "ReliefF",
    "mrmr": "mRMR",
    "all": "All inputs",
    "rounding": "Rounding",
}
# XML cannot hold control characters, and a direction override would reverse the text after it.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def is_simulated(dataset: str) -> bool:
    return dataset.startswith(SIMULATED)


def clipped(text: str, width: int = 400) -> str:
    """Return text on one line, no wider than so many Latin letters."""
    line = _UNPRINTABLE.sub(" ", text[: 4 * width])
    return line if cell_len(line) <= width else set_cell_size(line, width - 1).rstrip() + "…"


def file_name(path: str) -> str:
    """A report travels further than the folders of the machine that loaded a file should."""
    return re.split(r"[/\\]", path)[-1]


def method_name(method: str) -> str:
    return METHODS.get(method, method.upper())


def number(value: float | None, decimals: int = 0, sign: str = "") -> str:
    return NOTHING if value is None else f"{value:{sign}z,.{decimals}f}".replace("-", "−")


def signed(value: float | None, decimals: int = 0) -> str:
    return number(value, decimals, "+")


def amount(value: float | None) -> str:
    """Three figures, or all that stand before the point."""
    return number(value) if value is None or abs(value) >= 100 else f"{value:.3g}".replace("-", "−")


def percent(share: float | None, decimals: int = 1) -> str:
    """A share short of the whole never rounds up to 100%."""
    if share is None:
        return NOTHING
    most = 100 - 0.1**decimals if share < 1 else 100 * share
    return number(min(100 * share, most), decimals) + "%"


def score(value: float | None, method: str) -> str:
    """R² for a regression, and otherwise accuracy."""
    return number(value, 3) if method == "svr" else percent(value)


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def duration(hours: float) -> str:
    if not hours:  # Single rows.
        return NOTHING
    if hours < 1:
        return f"{60 * hours:.0f} min"
    return f"{hours:.0f} h" if hours < 72 else f"{hours / 24:,.0f} days"


def day(when: date) -> str:
    return f"{when.day} {when:%b %Y}"


def moment(when: datetime) -> str:
    return f"{day(when)}, {when:%H:%M}"


def period(first: date, last: date) -> str:
    if (first.year, first.month) == (last.year, last.month):
        return day(last) if first.day == last.day else f"{first.day}–{day(last)}"
    start = f"{first.day} {first:%b}" if first.year == last.year else day(first)
    return f"{start} – {day(last)}"


def week(monday: date) -> str:
    return period(monday, monday + timedelta(days=6))


#: What the templates may use.
FILTERS = (
    *("clipped", "file_name", "method_name", "number", "signed", "amount", "percent", "score"),
    *("counted", "duration", "day", "moment", "period", "week"),
)
