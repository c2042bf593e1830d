"""Which stored rows lie on each side of the split, as SQL that reads the parameter row.

The arithmetic is in 64-bit integers, so that every engine serves the same rows. To pick s of
n positions, the positions are cut into s equal strata and one is taken from each.
"""

from typing import Literal

from plantroom.schema.catalog import Dataset
from plantroom.schema.engines import Dialect
from plantroom.schema.views.packing import row_id

Side = Literal["train", "test"]
BILLION = 10**9
PRIME = 2147483647
#: Below one row in this many, computing the picked ids beats testing every row.
SPARSE = 32


def picks(d: Dialect, dataset: Dataset, side: Side) -> str:
    """Return a SELECT of the id ranges ``lo`` to ``hi`` that hold one side's rows.

    Where ``whole`` is 0, only those rows of a range that pass :func:`is_picked` belong.
    """
    sparse = f"(b.s * {SPARSE} < b.n AND b.m > {SPARSE})"
    first_k = f"b.p0 * b.s {d.div} b.n"
    last_k = f"(b.p0 + b.m - 1) * b.s {d.div} b.n"
    # Such a span fills no fewer table rows than it has strata, so their ids can count them.
    first_j = f"b.lo {d.div} {dataset.pack}"
    k = f"({first_k} + j.id - {first_j})"
    start, width = _start(d, k, "b.s", "b.n"), _width(d, k, "b.s", "b.n")
    point = (
        f"b.lo - b.p0 + {start} + ({width} - ({start} + {_hash(k, 'b.seed')}) % {width}) % {width}"
    )
    hi = "b.lo + b.m - 1"
    return f"""
        SELECT b.first_id, b.first_at, b.seq_base, b.recording_id, b.stratum, b.lo - b.p0 AS base,
               b.n, b.s, b.t, b.seed, b.shuffled,
               CASE WHEN b.shuffled = 0 AND (b.s = b.n OR {sparse}) THEN 1 ELSE 0 END AS whole,
               CASE WHEN {sparse} THEN {d.greatest}(b.lo, {point}) ELSE b.lo END AS lo,
               CASE WHEN {sparse} THEN {d.least}({hi}, {point}) ELSE {hi} END AS hi
        FROM ({bounds(d, dataset.id, side)}) b {d.ordered_join} {dataset.table} j {d.by_primary_key}
        WHERE b.m > 0 AND b.s > 0 AND j.id BETWEEN {first_j}
              AND {first_j} + CASE WHEN {sparse} THEN {last_k} - {first_k} ELSE 0 END
        LIMIT {2**62}"""  # The limit makes each engine work the ranges out once, not per row.


def is_picked(d: Dialect, dataset: Dataset, side: Side) -> str:
    """Return the test of row ``d`` against its range ``r``."""
    p = f"({row_id(dataset)} - r.base)"
    k = f"({p} * r.s {d.div} r.n)"
    return f"""CASE
        WHEN r.whole = 1 THEN 1
        WHEN r.s < r.n AND NOT {_keeps(d, p, "r.s", "r.n", "r.seed")} THEN 0
        WHEN r.shuffled = 0 THEN 1
        WHEN r.t > 0 AND {_keeps(d, k, "r.t", "r.s", "(r.seed + 1)")} THEN {int(side == "test")}
        ELSE {int(side == "train")} END = 1"""


def bounds(d: Dialect, dataset_id: int, side: Side) -> str:
    """Return a SELECT with a row for each span in the split.

    The span offers this side ``m`` rows from id ``lo`` on, which are the positions from ``p0``
    of ``n``. Of those n, ``s`` are sampled. In random order both sides share one sample, and
    ``t`` of it are for testing. ``n_train`` and ``n_test`` are the sizes that the views serve.
    """

    def total(column: str, window: str) -> str:
        return d.floor(f"SUM({column}) OVER ({window})")

    # Rounded up, so that a ratio made from two sizes gives the first of them back.
    billionths = f"{BILLION} - {d.floor(f'{BILLION} - p.train_ratio * {BILLION} + 0.001')}"
    spans = f"""
        SELECT s.first_id, s.n_rows, s.first_at, s.seq_base, s.recording_id, s.stratum,
               p.seed, p.train_size,
               {d.floor("p.train_size * (1 - p.train_ratio) / p.train_ratio + 0.5")} AS test_size,
               CASE WHEN p.split_order = 'random' THEN 1 ELSE 0 END AS shuffled,
               {billionths} AS ratio,
               {total("s.n_rows", "PARTITION BY s.stratum ORDER BY s.first_at, s.first_id")}
                   - s.n_rows AS earlier,
               {total("s.n_rows", "PARTITION BY s.stratum")} AS in_stratum,
               {total("s.n_rows", "")} AS n_all
        FROM dataset_span s CROSS JOIN parameter p
        WHERE s.dataset_id = {dataset_id} AND s.in_split = 1"""
    cut = f"{d.greatest}(0, {d.least}(n_rows, in_stratum * ratio {d.div} {BILLION} - earlier))"
    skip, offered = ("0", cut) if side == "train" else (cut, f"n_rows - {cut}")
    sides = f"""
        SELECT a.*, first_id + CASE WHEN shuffled = 1 THEN 0 ELSE {skip} END AS lo,
               CASE WHEN shuffled = 1 THEN n_rows ELSE {offered} END AS m,
               CASE WHEN shuffled = 1 THEN n_all * ratio {d.div} {BILLION}
                    ELSE {total(cut, "")} END AS can_train
        FROM ({spans}) a"""
    n_train = f"{d.least}(can_train, COALESCE(train_size, n_all))"
    n_test = f"{d.least}(n_all - can_train, COALESCE(test_size, n_all))"
    return f"""
        SELECT first_id, first_at, seq_base, recording_id, stratum, seed, shuffled, lo, m,
               {total("m", "ORDER BY stratum, first_at, first_id")} - m AS p0,
               {total("m", "")} AS n, {n_train} AS n_train, {n_test} AS n_test, {n_test} AS t,
               CASE WHEN shuffled = 1 THEN {n_train} + {n_test}
                    ELSE {n_train if side == "train" else n_test} END AS s
        FROM ({sides}) c"""


def _start(d: Dialect, k: str, s: str, n: str) -> str:
    return f"(({k} * {n} + {s} - 1) {d.div} {s})"


def _width(d: Dialect, k: str, s: str, n: str) -> str:
    return f"({_start(d, f'({k} + 1)', s, n)} - {_start(d, k, s, n)})"


def _hash(k: str, seed: str) -> str:
    # Without the square, the picks fall into a regular pattern for some totals.
    h = f"(({k} * 48271 + ({seed} + 1) * 1103515245) % {PRIME} * 1103515245 % {PRIME})"
    return f"({h} * {h} % {PRIME})"


def _keeps(d: Dialect, p: str, s: str, n: str, seed: str) -> str:
    k = f"({p} * {s} {d.div} {n})"
    return f"(({p} + {_hash(k, seed)}) % {_width(d, k, s, n)} = 0)"
