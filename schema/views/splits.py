"""Which stored rows lie on each side of the split, as SQL that reads the parameter row.

The arithmetic is in 64-bit integers, so that every engine serves the same rows.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from plantroom.schema.catalog import Dataset
from plantroom.schema.engines import Dialect
from plantroom.schema.views.packing import row_id
from plantroom.schema.views.sampling import miss, miss_of_test, pick

Side = Literal["train", "test"]
BILLION = 10**9
#: Below one row in this many, computing the picked ids beats testing every row.
SPARSE = 32


@dataclass(frozen=True)
class _Sql:
    """An integer in SQL, so that Python's operators spell the arithmetic of sampling."""

    d: Dialect
    text: str

    def __str__(self) -> str:
        return self.text

    def _with(self, operator: str, other: _Sql | int) -> _Sql:
        return _Sql(self.d, f"({self} {operator} {other})")

    def __add__(self, other: _Sql | int) -> _Sql:
        return self._with("+", other)

    def __sub__(self, other: _Sql | int) -> _Sql:
        return self._with("-", other)

    def __mul__(self, other: _Sql | int) -> _Sql:
        return self._with("*", other)

    def __floordiv__(self, other: _Sql | int) -> _Sql:
        return self._with(self.d.div, other)

    def __mod__(self, other: _Sql | int) -> _Sql:
        return self._with("%", other)


def picks(d: Dialect, dataset: Dataset, side: Side) -> str:
    """Return a SELECT of the id ranges ``lo`` to ``hi`` that hold one side's rows.

    Where ``whole`` is 0, only those rows of a range that pass :func:`is_picked` belong.
    """
    sparse = f"(b.s * {SPARSE} < b.n AND b.m > {SPARSE})"
    first_k = f"b.p0 * b.s {d.div} b.n"
    last_k = f"(b.p0 + b.m - 1) * b.s {d.div} b.n"
    # Such a span fills no fewer table rows than it has strata, so their ids can count them.
    first_j = f"b.lo {d.div} {dataset.pack}"
    k, s, n, seed = (
        _Sql(d, x) for x in (f"({first_k} + j.id - {first_j})", "b.s", "b.n", "b.seed")
    )
    point = f"b.lo - b.p0 + {pick(k, s, n, seed)}"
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
    p = _Sql(d, f"({row_id(dataset)} - r.base)")
    n, s, t, seed = (_Sql(d, f"r.{name}") for name in ("n", "s", "t", "seed"))
    return f"""CASE
        WHEN r.whole = 1 THEN 1
        WHEN r.s < r.n AND {miss(p, s, n, seed)} > 0 THEN 0
        WHEN r.shuffled = 0 THEN 1
        WHEN r.t > 0 AND {miss_of_test(p, t, s, n, seed)} = 0 THEN {int(side == "test")}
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
