"""A tree as one SQL expression that SQLite, MySQL and MariaDB all evaluate as Python does.

SQLite's parser overflows at 19 nested CASEs. A CASE tries its WHENs in order, though, so once
all of a node's other branches are dealt with, the WHENs of the remaining one can follow in the
same CASE. Leaving the largest branch for last bounds the nesting by log2 of the tree's size,
however deep it is. What would still nest too far is joined to its condition by AND.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from plantroom.modeling.trees.nodes import LEAF, Nodes

MAX_NESTING = 8  # leaves the parser room for a query around the expression
EXACT_INTEGERS = 2**53
EXACT_DECIMALS = 15
LARGEST_SHIFT = 62


def double_literal(value: float) -> str:
    """SQL whose value is exactly this double.

    SQLite may read `0.35` as a neighbour of the nearest double. Whole numbers are read exactly
    and division is correctly rounded, so `35 / 1e2` is safe.
    """
    decimal = Decimal(repr(value)).normalize()
    places = max(0, -int(decimal.as_tuple().exponent))
    digits = int(decimal.scaleb(places))
    if abs(digits) < EXACT_INTEGERS and places <= EXACT_DECIMALS:
        return f"{digits} / 1e{places}" if places else str(digits)
    return _binary_literal(value)


def _binary_literal(value: float) -> str:
    fraction, exponent = np.frexp(value)
    shift = int(exponent) - 53
    whole, rest = divmod(abs(shift), LARGEST_SHIFT)
    operator = " * " if shift > 0 else " / "
    factors = (str(2**bits) for bits in [LARGEST_SHIFT] * whole + [rest])
    return operator.join([f"{int(fraction * EXACT_INTEGERS)} * 1e0", *factors])


@dataclass(frozen=True)
class _Span:
    """Neighbouring intervals, from code `start` on, that all lead to one answer or one node."""

    start: int
    answer: int
    node: int | None = None


class CaseWriter:
    """Writes the CASE for a tree, given SQL for its columns and for its classes."""

    def __init__(
        self,
        nodes: Nodes,
        cuts: Sequence[NDArray[np.float64]],
        columns: Sequence[str],
        classes: Sequence[str],
    ) -> None:
        self._nodes, self._cuts, self._columns, self._classes = nodes, cuts, columns, classes
        self._weight = _deciding_nodes(nodes)

    def expression(self) -> str:
        if not self._weight[0]:
            return self._classes[int(self._nodes.majority[0])]
        return self._case(0, nesting=1)

    def _case(self, node: int, nesting: int) -> str:
        indent = "\n" + " " * (nesting - 1)
        clauses = (
            f"{indent} WHEN {' AND '.join(tests)} THEN {then}" if tests else f"{indent} ELSE {then}"
            for tests, then in self._clauses(node, (), nesting)
        )
        return f"CASE{''.join(clauses)}{indent}END"

    def _clauses(
        self, node: int, guard: tuple[str, ...], nesting: int
    ) -> Iterator[tuple[tuple[str, ...], str]]:
        """Tests and results that between them answer every row that passes `guard`."""
        while True:
            column = int(self._nodes.column[node])
            spans = self._spans(node)
            last = max(reversed(range(len(spans))), key=lambda i: self._size(spans[i]))
            missing = f"{self._columns[column]} IS NULL"
            yield (*guard, missing), self._classes[self._nodes.majority[node]]
            for test, span in self._all_but(last, spans, column):
                if span.node is None:
                    yield (*guard, test), self._classes[span.answer]
                elif nesting < MAX_NESTING:
                    yield (*guard, test), self._case(span.node, nesting + 1)
                else:
                    yield from self._clauses(span.node, (*guard, test), nesting)
            if (following := spans[last].node) is None:
                yield guard, self._classes[spans[last].answer]
                return
            node = following

    def _size(self, span: _Span) -> int:
        return 0 if span.node is None else self._weight[span.node]

    def _all_but(self, last: int, spans: list[_Span], column: int) -> Iterator[tuple[str, _Span]]:
        """Close in on one span from both ends, so that each other one takes a single test."""
        name, cuts = self._columns[column], self._cuts[column]
        for span, above in pairwise(spans[: last + 1]):
            yield f"{name} < {double_literal(float(cuts[above.start - 1]))}", span
        for span in reversed(spans[last + 1 :]):
            yield f"{name} >= {double_literal(float(cuts[span.start - 1]))}", span

    def _spans(self, node: int) -> list[_Span]:
        """Cover a node's whole column. An interval with no child takes the node's own answer."""
        nodes = self._nodes
        own = int(nodes.majority[node])
        starts = {0: _Span(0, own)}
        for child in nodes.children(node):
            code = int(nodes.code[child])
            deciding = child if self._weight[child] else None
            starts[code] = _Span(code, int(nodes.majority[child]), deciding)
            starts[code + 1] = _Span(code + 1, own)
        starts.pop(len(self._cuts[nodes.column[node]]) + 1, None)
        spans: list[_Span] = []
        for span in starts.values():
            if not spans or (span.answer, span.node) != (spans[-1].answer, spans[-1].node):
                spans.append(span)
        return spans


def _deciding_nodes(nodes: Nodes) -> list[int]:
    """For each node, how many splits at or below it can change the answer."""
    weight = [0] * len(nodes)
    for node in np.flatnonzero(nodes.column != LEAF)[::-1].tolist():
        children = nodes.children(node)
        below = sum(weight[children.start : children.stop])
        differs = (nodes.majority[children.start : children.stop] != nodes.majority[node]).any()
        weight[node] = below + 1 if below or differs else 0
    return weight
