"""Grow an ID3 tree a level at a time from count tables, and score every limit on node size."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from plantroom.modeling.trees.intervals import BLOCK_ROWS, MISSING, row_blocks
from plantroom.modeling.trees.nodes import LEAF, Integers, KeyIndex, Nodes

Floats = NDArray[np.float64]

TIE = 1e-10  # gains per row that differ by less are equal, and the earlier column wins


@dataclass(frozen=True)
class CodedRows:
    """Coded rows. `codes` has a line per column, whose codes lie below its entry in `widths`."""

    codes: Integers
    labels: Integers
    widths: list[int]
    n_classes: int

    def where(self, keep: NDArray[np.bool_]) -> "CodedRows":
        codes = self.codes.compress(keep, axis=1)
        return CodedRows(codes, self.labels[keep], self.widths, self.n_classes)


def grow(examples: CodedRows, min_node_size: int) -> Nodes:
    """Split each node that is mixed, large enough and has a column that tells its rows apart."""
    counts = np.bincount(examples.labels, minlength=examples.n_classes)[None]
    parents, codes, tables, columns = [np.array([-1])], [np.array([MISSING])], [counts], []
    node_of = np.zeros(len(examples.labels), np.int32)
    first = 0
    while len(counts):
        sizes = counts.sum(axis=1)
        is_open = (sizes >= min_node_size) & (counts.max(axis=1) < sizes)
        level = _Level.of_open_nodes(examples, node_of, is_open)
        opened = np.flatnonzero(is_open)
        columns.append(np.full(len(counts), LEAF))
        columns[-1][opened] = chosen = level.best_columns(sizes[opened])
        parent, code, counts, node_of = level.split(chosen)
        parents.append(first + opened[parent])
        codes.append(code)
        tables.append(counts)
        examples, first = level.examples, first + len(sizes)
    column, parent, code = (np.concatenate(x).astype(np.int32) for x in (columns, parents, codes))
    return Nodes(column, parent, code, np.concatenate(tables))


@dataclass(frozen=True)
class _Level:
    """The rows of the nodes at one depth that may still split."""

    examples: CodedRows
    node_of: Integers
    n_nodes: int

    @classmethod
    def of_open_nodes(
        cls, examples: CodedRows, node_of: Integers, is_open: NDArray[np.bool_]
    ) -> "_Level":
        # The appended entry serves the rows that a missing value has already stopped.
        renumbered = np.append(np.where(is_open, is_open.cumsum() - 1, MISSING), MISSING)
        node_of = renumbered.astype(np.int32)[node_of]
        if not (keep := node_of != MISSING).all():
            examples, node_of = examples.where(keep), node_of[keep]
        return cls(examples, node_of, int(is_open.sum()))

    def best_columns(self, sizes: Integers) -> Integers:
        """A column used higher up has one value here, so no path can use it twice."""
        best, best_gain = np.full(self.n_nodes, LEAF), np.full(self.n_nodes, -np.inf)
        for column, width in enumerate(self.examples.widths):
            if width > 1 and self.n_nodes:
                gain = self._gains(self.examples.codes[column], width) / sizes
                better = gain > best_gain + TIE
                best[better], best_gain[better] = column, gain[better]
        return best

    def _gains(self, codes: Integers, width: int) -> Floats:
        """Information gain times rows, over each node's known values; -inf if they are all one."""
        branch, label, count = self._count(codes, width)
        node, n_classes = branch // width, self.examples.n_classes
        starts = np.flatnonzero(np.diff(branch, prepend=-1))
        by_branch = np.add.reduceat(count, starts)
        by_class = np.bincount(node * n_classes + label, count, self.n_nodes * n_classes)
        by_class = by_class.reshape(self.n_nodes, n_classes)
        before = _n_log_n(by_class.sum(axis=1)) - _n_log_n(by_class).sum(axis=1)
        after = np.bincount(node[starts], _n_log_n(by_branch), self.n_nodes)
        after = after - np.bincount(node, _n_log_n(count), self.n_nodes)
        splits = np.bincount(node[starts], minlength=self.n_nodes) > 1
        return np.where(splits, before - after, -np.inf)

    def split(self, columns: Integers) -> tuple[Integers, Integers, Integers, Integers]:
        """The children's parents, codes and class counts, and the child of each row."""
        width = max(1, *self.examples.widths)
        codes = np.empty(len(self.node_of), self.examples.codes.dtype)
        for block in row_blocks(len(codes)):
            column = columns[self.node_of[block]]
            picked = self.examples.codes[:, block][column, np.arange(len(column))]
            codes[block] = np.where(column == LEAF, MISSING, picked)
        branch, label, count = self._count(codes, width)
        branches, child = np.unique(branch, return_inverse=True)
        counts = np.zeros((len(branches), self.examples.n_classes), np.int64)
        counts[child, label] = count
        index = KeyIndex(branches, self.n_nodes * width)
        child_of = np.empty(len(codes), np.int32)
        for block in row_blocks(len(codes)):
            found = index.find(self.node_of[block] * np.int64(width) + codes[block].clip(0))
            child_of[block] = np.where(codes[block] == MISSING, MISSING, found)
        return branches // width, branches % width, counts, child_of

    def _count(self, codes: Integers, width: int) -> tuple[Integers, Integers, Integers]:
        """The filled cells of the count table: node * width + code, class, and rows."""
        n_classes, slots = self.examples.n_classes, width + 1

        def cells(block: slice) -> Integers:
            cell = self.node_of[block] * np.int64(slots)
            cell += codes[block]
            cell += 1  # slot 0 takes the missing values
            cell *= n_classes
            cell += self.examples.labels[block]
            return cell

        cell, count = _tally(cells, len(codes), self.n_nodes * slots * n_classes)
        slot, label = np.divmod(cell, n_classes)
        node, code = np.divmod(slot, slots)
        known = code > 0
        return (node * width + code - 1)[known], label[known], count[known]


def _tally(keys: Callable[[slice], Integers], n_rows: int, size: int) -> tuple[Integers, Integers]:
    """The keys that occur, ascending, and how often, in memory bounded by the rows."""
    if size > 2 * n_rows:
        return np.unique(keys(slice(None)), return_counts=True)
    table = np.zeros(size, np.int64)
    for block in row_blocks(n_rows, max(BLOCK_ROWS, 2 * size)):
        table += np.bincount(keys(block), minlength=size)
    filled = np.flatnonzero(table)
    return filled, table[filled]


def _n_log_n(counts: NDArray[np.number]) -> Floats:
    return np.asarray(counts * np.log(np.maximum(counts, 1)))


def correct_by_limit(nodes: Nodes, held_out: CodedRows, limits: Integers) -> Integers:
    """How many held-out rows the tree would get right under each limit on node size.

    A limit only turns small nodes into leaves, and a child is smaller than its parent. So the
    score is the root's, plus the change that each node of at least that size makes by splitting.
    """
    n_classes = held_out.n_classes
    cells = nodes.stops(held_out.codes) * np.int64(n_classes) + held_out.labels
    reached = np.bincount(cells, minlength=len(nodes) * n_classes).reshape(-1, n_classes)
    stop = len(nodes)
    while stop > 1:
        # Every node past the last one's parent already has the rows of all its descendants.
        start = int(nodes.parent[stop - 1]) + 1
        np.add.at(reached, nodes.parent[start:stop], reached[start:stop].copy())
        stop = start
    child, parent = np.arange(1, len(nodes)), nodes.parent[1:]
    change = reached[child, nodes.majority[child]] - reached[child, nodes.majority[parent]]
    limits_met = np.searchsorted(limits, nodes.sizes[parent], side="right")
    by_limits_met = np.bincount(limits_met, change, len(limits) + 1).astype(np.int64)
    return np.asarray(reached[0, nodes.majority[0]] + by_limits_met[::-1].cumsum()[::-1][1:])
