"""A tree for people: conditions in the sensors' own units, as nested branches, rules or text."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from plantroom.modeling.trees.nodes import LEAF, Nodes


@dataclass(frozen=True)
class Condition:
    """`low <= feature < high`, where an open end is infinite."""

    feature: str
    low: float
    high: float

    def __str__(self) -> str:
        # Every digit is shown, so that the printed rule is the one that is applied.
        low, high = (repr(end).removesuffix(".0") for end in (self.low, self.high))
        if self.low == -math.inf:
            return f"{self.feature} < {high}"
        if self.high == math.inf:
            return f"{self.feature} >= {low}"
        return f"{low} <= {self.feature} < {high}"


@dataclass(frozen=True)
class Rule:
    """A leaf: the way to it, its answer, and its training rows and their share in each class."""

    node: int
    conditions: tuple[Condition, ...]
    label: str
    rows: int
    shares: dict[str, float]

    @property
    def text(self) -> str:
        return " and ".join(map(str, self.conditions)) or "always"


@dataclass(frozen=True)
class Branch:
    """A node with all that hangs below it. `hidden` counts the children that a limit left out."""

    node: int
    condition: Condition | None
    label: str
    rows: int
    shares: dict[str, float]
    hidden: int = 0
    children: list["Branch"] = field(default_factory=list)

    @property
    def text(self) -> str:
        rows = f"{self.rows:,} row{'s' * (self.rows != 1)}"
        answer = f"{self.label} ({self.shares[self.label]:.1%} of {rows})"
        more = f", {self.hidden} branches not shown" if self.hidden else ""
        return f"{self.condition or 'all rows'}: {answer}{more}"


@dataclass(frozen=True)
class Wording:
    """Puts names and units on a tree's nodes."""

    nodes: Nodes
    cuts: Sequence[NDArray[np.float64]]
    features: Sequence[str]
    classes: Sequence[str]

    def nested(self, max_depth: int | None = None, max_nodes: int | None = None) -> Branch:
        """The root, with as many whole levels below it as the limits allow."""
        shown = self._nodes_within(max_depth, max_nodes)
        branches = [self._branch(node, shown) for node in range(shown)]
        for branch in branches[1:]:
            branches[self.nodes.parent[branch.node]].children.append(branch)
        return branches[0]

    def rules(self) -> list[Rule]:
        return [
            Rule(branch.node, path, branch.label, branch.rows, branch.shares)
            for branch, path in _walk(self.nested())
            if self.nodes.column[branch.node] == LEAF
        ]

    def text(self, max_depth: int | None) -> str:
        lines = ("  " * len(path) + branch.text for branch, path in _walk(self.nested(max_depth)))
        return "\n".join(lines)

    def _nodes_within(self, max_depth: int | None, max_nodes: int | None) -> int:
        shown, depth = 1, 0
        while shown < len(self.nodes) and (max_depth is None or depth < max_depth):
            with_next_level = self.nodes.children(shown - 1).stop
            if max_nodes is not None and with_next_level > max_nodes:
                break
            shown, depth = with_next_level, depth + 1
        return shown

    def _branch(self, node: int, shown: int) -> Branch:
        children = self.nodes.children(node)
        return Branch(
            node=node,
            condition=self._condition(node) if node else None,
            label=self.classes[self.nodes.majority[node]],
            rows=int(self.nodes.sizes[node]),
            shares=dict(zip(self.classes, self.nodes.shares[node].tolist(), strict=True)),
            hidden=len(children) if children.start >= shown else 0,
        )

    def _condition(self, node: int) -> Condition:
        column, code = self.nodes.column[self.nodes.parent[node]], self.nodes.code[node]
        cuts = self.cuts[column]
        low = float(cuts[code - 1]) if code else -math.inf
        high = float(cuts[code]) if code < len(cuts) else math.inf
        return Condition(self.features[column], low, high)


def _walk(root: Branch) -> Iterator[tuple[Branch, tuple[Condition, ...]]]:
    """Depth first, without recursion: a tree can be as deep as its table is wide."""
    stack: list[tuple[Branch, tuple[Condition, ...]]] = [(root, ())]
    while stack:
        branch, above = stack.pop()
        path = (*above, branch.condition) if branch.condition else above
        yield branch, path
        stack.extend((child, path) for child in reversed(branch.children))
