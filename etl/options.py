"""The options that make one load of some bytes differ from another."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from plantroom.etl.files import stored_path
from plantroom.etl.request import MAX_BATCH_SIZE, MAX_WINDOW, MIN_WINDOW, LoadRequest
from plantroom.schema.errors import UsageError
from plantroom.schema.names import column_key, did_you_mean
from plantroom.schema.tables.base import NAME_LENGTH

#: ``h30hz50`` is a healthy gearbox at 30 Hz and 50% load.
CODED_NAME = re.compile(r"([hb])\d+hz(\d{1,3})(?![0-9a-z])", re.IGNORECASE)
CODED_LABELS = {"h": "healthy", "b": "broken_tooth"}


@dataclass(frozen=True)
class FileOptions:
    """What was asked for one file. None agrees with anything."""

    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    names: list[str] | None = None
    time_column: str | None = None
    timezone: str | None = None
    date_order: Literal["day", "month"] | None = None
    replace: bool | None = None
    label: str | None = None
    load_pct: float | None = None
    machine: str | None = None
    # Kept apart from the options, so that loading a folder again does not undo a correction.
    name_label: str | None = None
    name_load_pct: float | None = None

    @classmethod
    def of(cls, request: LoadRequest, path: Path) -> Self:
        """Gather the options for a file from the request and from the file's name."""
        coded = CODED_NAME.match(path.name) if request.kind == "gearbox" else None
        folder = PurePath(stored_path(path)).parent.name
        label = folder if request.label_from_folder else request.label
        return cls(
            encoding=request.encoding,
            decimal=request.decimal,
            sheet=request.sheet,
            names=_read_names(request.names) if request.names else None,
            time_column=request.time_column,
            timezone=request.timezone,
            date_order=request.date_order,
            replace=request.replace or None,
            label=None if request.score_only else _label(label, request.label_from_folder),
            load_pct=request.load_pct,
            machine=request.machine,
            name_label=CODED_LABELS[coded[1].lower()] if coded and not request.score_only else None,
            name_load_pct=float(coded[2]) if coded else None,
        )

    def over(self, earlier: Self) -> Self:
        """Fill what was not given from an earlier load of the same bytes."""
        return replace(earlier, **{k: v for k, v in vars(self).items() if v is not None})


def checked(request: LoadRequest) -> LoadRequest:
    """Return a request with its dataset named, or say what is wrong with it."""
    if request.dataset is None and request.kind == "table":
        raise UsageError("A table needs a name. Pass --dataset.")
    if not 1 <= request.batch_size <= MAX_BATCH_SIZE:
        raise UsageError(f"--batch-size must be from 1 to {MAX_BATCH_SIZE:,}.")
    if request.label is not None and request.label_from_folder:
        raise UsageError("Pass --label or --label-from-folder, not both.")
    if request.window is not None and not MIN_WINDOW <= request.window <= MAX_WINDOW:
        raise UsageError(f"--window must be from {MIN_WINDOW} to {MAX_WINDOW:,} samples.")
    if request.load_pct is not None and not 0 <= request.load_pct < math.inf:
        raise UsageError("--load must be a percentage, 0 or more.")
    if request.kind == "chiller" and len(request.targets) > 1:
        raise UsageError("A chiller log has one target. Pass --target once.")
    for option, text in (("--label", request.label), ("--machine", request.machine)):
        if text is not None and not 0 < len(text.strip()) <= NAME_LENGTH:
            raise UsageError(f"{option} must have from 1 to {NAME_LENGTH} characters.")
    if request.encoding is not None:
        _check_encoding(request.encoding)
    if request.timezone is not None:
        _check_zone(request.timezone)
    if not (name := column_key(request.dataset or request.kind)):
        raise UsageError(f"{request.dataset!r} cannot name a dataset. Use a word.")
    return replace(request, dataset=name)


def _check_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise UsageError(f"--encoding {name!r} is not known. Try cp1252, cp1250 or gbk.") from None


def _check_zone(name: str) -> None:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        hint = did_you_mean(name, sorted(available_timezones()))
        raise UsageError(f"--timezone {name!r} is not a zone like Asia/Singapore. {hint}") from None


def _label(text: str | None, from_folder: bool) -> str | None:
    """A folder called ``BrokenTooth`` gives the label that ``b30hz50`` does."""
    if text is None or not from_folder:
        return text and text.strip()
    return column_key(re.sub("(?<=[a-z])(?=[A-Z])", " ", text))[:NAME_LENGTH] or None


def _read_names(path: Path) -> list[str]:
    try:
        lines = Path(path).read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save the names as UTF-8.") from None
    return [line.strip() for line in lines if line.strip()]
