"""The shape of a multiway tree over integer codes, and the walk down it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from plantroom.modeling.trees.intervals import MISSING, row_blocks

LEAF = -1
LARGEST_LOOKUP = 1 << 22

Integers = NDArray[np.signedinteger]


class KeyIndex:
    """The positions of integer keys among some sorted ones, all of them below `size`."""

    def __init__(self, known: Integers, size: int) -> None:
        self._known = np.append(known, size)
        self._table = None
        if size <= LARGEST_LOOKUP:
            self._table = np.full(size, MISSING, np.int32)
            self._table[known] = np.arange(len(known))

    def find(self, keys: Integers) -> Integers:
        """Each key's position, or MISSING."""
        if self._table is not None:
            return self._table[keys]
        positions = np.searchsorted(self._known, keys)
        return np.where(self._known[positions] == keys, positions, MISSING)


@dataclass(frozen=True, eq=False)
class Nodes:
    """One entry per node, ordered by parent and then by code, with the root first.

    `column` is what the node splits on, or LEAF. `code` is the value of the parent's column
    that leads here. `counts` holds the node's training rows by class.
    """

    column: Integers
    parent: Integers
    code: Integers
    counts: Integers

    def __len__(self) -> int:
        return len(self.column)

    @cached_property
    def sizes(self) -> Integers:
        return np.asarray(self.counts.sum(axis=1))

    @cached_property
    def shares(self) -> NDArray[np.float64]:
        return self.counts / self.sizes[:, None]

    @cached_property
    def majority(self) -> Integers:
        return np.asarray(self.counts.argmax(axis=1))

    @cached_property
    def _first_child(self) -> list[int]:
        return list(np.searchsorted(self.parent, np.arange(len(self) + 1)).tolist())

    def children(self, node: int) -> range:
        return range(self._first_child[node], self._first_child[node + 1])

    @property
    def depth(self) -> int:
        """The most splits on any path."""
        node, depth = len(self) - 1, 0
        while node:
            node, depth = int(self.parent[node]), depth + 1
        return depth

    @cached_property
    def _branches(self) -> tuple[int, KeyIndex]:
        # Each node gets a spare slot, for MISSING and for codes above any seen in training.
        width = int(self.code.max(initial=0)) + 2
        keys = self.parent[1:].astype(np.int64) * width + self.code[1:]
        return width, KeyIndex(keys, (int(self.parent[-1]) + 1) * width)

    def stops(self, codes: Integers) -> Integers:
        """The node where each row stops. `codes` has a line per column and an entry per row."""
        stops = np.zeros(codes.shape[1], np.int32)
        for block in row_blocks(len(stops)):
            self._descend(codes[:, block], stops[block])
        return stops

    def _descend(self, codes: Integers, stops: Integers) -> None:
        width, branches = self._branches
        rows = np.flatnonzero(self.column[stops] != LEAF)
        while len(rows):
            nodes = stops[rows].astype(np.int64)
            code = np.minimum(codes[self.column[nodes], rows], np.int64(width - 1))
            code[code == MISSING] = width - 1
            child = branches.find(nodes * width + code) + 1
            moved = child > 0
            rows, child = rows[moved], child[moved]
            stops[rows] = child
            rows = rows[self.column[child] != LEAF]
