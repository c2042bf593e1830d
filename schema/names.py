"""How headers and datasets are named in SQL."""

import difflib
import re
import unicodedata
from collections.abc import Iterable


def column_key(header: str) -> str:
    """Return a header in lower snake case, which is also what two files' columns match on.

    Letters, digits and combining marks of every script are kept. MySQL identifiers cannot
    hold characters beyond the Basic Multilingual Plane, so those count as punctuation.
    """
    text = unicodedata.normalize("NFKC", header).lower()
    kept = (c if unicodedata.category(c)[0] in "LNM" and ord(c) <= 0xFFFF else " " for c in text)
    return re.sub(" +", "_", "".join(kept).strip())


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known name, or else lists some."""
    by_key = {column_key(each): each for each in known}
    if close := difflib.get_close_matches(column_key(name), by_key, n=1):
        return f"Did you mean {by_key[close[0]]!r}?"
    shown = ", ".join(list(by_key.values())[:12]) + (", …" if len(by_key) > 12 else "")
    return f"Choose from: {shown}." if shown else ""
