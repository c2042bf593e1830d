"""Reading typed values from TOML tables, and collecting every mistake with its place."""

import re
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any, TypeVar

from plantroom.schema.names import did_you_mean

T = TypeVar("T")
#: Checks and converts one value. It raises ValueError with the words that follow "must be".
Reader = Callable[[Any], T]

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


class Table:
    """One table of a TOML file. No mistake quotes a value, which may be a password."""

    def __init__(self, values: Mapping[str, Any], place: str, mistakes: list[str]) -> None:
        self._values, self._place, self._mistakes = values, place, mistakes
        self._asked: list[str] = []

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def get(self, key: str, read: Reader[T]) -> T | None:
        """Return a value, or None if it is absent or wrong."""
        self._asked.append(key)
        try:
            return read(self._values[key]) if key in self else None
        except ValueError as wanted:
            self.complain(f"{key} must be {wanted}.")
            return None

    def require(self, key: str, read: Reader[T], example: str) -> T | None:
        """Return a value that has to be there."""
        if key not in self:
            self.complain(f"{key} is missing. Add a line such as: {key} = {example}")
        return self.get(key, read)

    def given(self, readers: Mapping[str, Reader[Any]]) -> dict[str, Any]:
        """Return those of some values that are there and right."""
        found = {key: self.get(key, read) for key, read in readers.items()}
        return {key: value for key, value in found.items() if value is not None}

    def tables(self, key: str) -> list["Table"]:
        """Return each ``[[key]]``."""

        def read(value: Any) -> list[dict[str, Any]]:
            if not isinstance(value, list) or not all(isinstance(v, dict) for v in value):
                raise ValueError(f"written [[{key}]], in double brackets")
            return value

        found = enumerate(self.get(key, read) or (), 1)
        return [Table(each, f"{self._place}, [[{key}]] {n}", self._mistakes) for n, each in found]

    def complain(self, mistake: str) -> None:
        """Note a mistake in this table."""
        self._mistakes.append(f"{self._place}: {mistake}")

    def refuse_others(self, elsewhere: Mapping[str, str]) -> None:
        """Complain of each key that was never asked for, with a hint for those known elsewhere."""
        for key in self._values:
            if key not in self._asked:
                hint = elsewhere.get(key) or did_you_mean(key, self._asked)
                self.complain(f"{key!r} is not a setting here. {hint}")


def text(value: Any) -> str:
    """Text that is not blank."""
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise ValueError("text in quotes, and not empty")
    return value


def texts(value: Any) -> tuple[str, ...]:
    """One text, or a list of them."""
    try:
        return tuple(map(text, value if isinstance(value, list) and value else [value]))
    except ValueError:
        raise ValueError('text in quotes, or a list such as ["a", "b"]') from None


def flag(value: Any) -> bool:
    """True or false."""
    if not isinstance(value, bool):
        raise ValueError("true or false, without quotes")
    return value


def duration(value: Any) -> timedelta:
    """A number and its unit."""
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhdw])", value) if type(value) is str else None
    if not found:
        raise ValueError('a duration such as "30s", "10m", "36h", "7d" or "2w"')
    return timedelta(seconds=float(found[1]) * _SECONDS[found[2]])


def whole(low: int, high: int) -> Reader[int]:
    """A whole number in a range."""

    def read(value: Any) -> int:
        if type(value) is not int or not low <= value <= high:
            raise ValueError(f"a whole number from {low:,} to {high:,}")
        return value

    return read


def number(low: float, high: float) -> Reader[float]:
    """A number in a range."""

    def read(value: Any) -> float:
        if type(value) not in (int, float) or not low <= value <= high:
            raise ValueError(f"a number from {low:g} to {high:g}")
        return float(value)

    return read


def choice(*allowed: str) -> Reader[Any]:
    """One of some words."""

    def read(value: Any) -> Any:
        if value not in allowed:
            raise ValueError(" or ".join(f'"{word}"' for word in allowed))
        return value

    return read
