"""Which positions a seeded sample takes.

To take s of n positions, they are cut into s equal strata and one is taken from each. The
operands are arrays of 64-bit integers or SQL expressions, so Python and the views agree.
"""

from typing import Any

PRIME = 2147483647


def pick(k: Any, s: Any, n: Any, seed: Any) -> Any:
    """Return the position that is taken from stratum ``k``."""
    start, width = _start(k, s, n), _width(k, s, n)
    return start + (width - (start + _hash(k, seed)) % width) % width


def miss(p: Any, s: Any, n: Any, seed: Any) -> Any:
    """Return 0 if position ``p`` is taken, and otherwise more."""
    k = p * s // n
    return (p + _hash(k, seed)) % _width(k, s, n)


def miss_of_test(p: Any, t: Any, s: Any, n: Any, seed: Any) -> Any:
    """Return 0 if a position that is taken is among the ``t`` that are drawn again for testing."""
    return miss(p * s // n, t, s, seed + 1)


def _start(k: Any, s: Any, n: Any) -> Any:
    return (k * n + s - 1) // s


def _width(k: Any, s: Any, n: Any) -> Any:
    return _start(k + 1, s, n) - _start(k, s, n)


def _hash(k: Any, seed: Any) -> Any:
    # Without the square, the picks fall into a regular pattern for some totals.
    h = (k * 48271 + (seed + 1) * 1103515245) % PRIME * 1103515245 % PRIME
    return h * h % PRIME
