"""A discretiser's cuts and an ID3 tree, joined into one model over raw sensor values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plantroom.modeling.trees.intervals import coded_columns
from plantroom.modeling.trees.nodes import LEAF, Integers, Nodes
from plantroom.modeling.trees.rules import Branch, Rule, Wording
from plantroom.modeling.trees.sql import CaseWriter

FORMAT = 1


class FittedDiscretizer(Protocol):
    cut_points_: list[NDArray[np.float64]]


class FittedID3(Protocol):
    nodes_: Nodes
    categories_: list[NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Tree:
    """A node's codes are interval numbers. Classes are positions in the ID3's `classes_`."""

    cuts: tuple[NDArray[np.float64], ...]
    nodes: Nodes

    @classmethod
    def of(cls, discretizer: FittedDiscretizer, id3: FittedID3) -> Self:
        """Join a discretiser and the ID3Classifier that was fitted on its output."""
        cuts, nodes = tuple(discretizer.cut_points_), id3.nodes_
        if len(cuts) != len(id3.categories_) or not all(
            np.isin(seen, np.arange(len(points) + 1)).all()
            for seen, points in zip(id3.categories_, cuts, strict=True)
        ):
            raise ValueError("The tree was not fitted on the output of this discretiser.")
        intervals = np.concatenate(id3.categories_).astype(np.int32)
        offsets = np.cumsum([0, *map(len, id3.categories_)])
        code = nodes.code.copy()
        code[1:] = intervals[offsets[nodes.column[nodes.parent[1:]]] + code[1:]]
        return cls(cuts, replace(nodes, code=code))

    @property
    def n_nodes(self) -> int:
        return len(self.nodes)

    @property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.nodes.column == LEAF))

    @property
    def depth(self) -> int:
        return self.nodes.depth

    @property
    def used_columns(self) -> list[int]:
        """The positions of the columns that some node splits on."""
        return list(np.unique(self.nodes.column[self.nodes.column != LEAF]).tolist())

    def apply(self, X: ArrayLike) -> Integers:
        """The node where each row of raw values stops. NaN is a missing value."""
        values = np.asarray(X, dtype=np.float64)
        if values.ndim != 2 or values.shape[1] != len(self.cuts):
            raise ValueError(
                f"The tree takes rows of {len(self.cuts)} values, but X has shape {values.shape}."
            )
        return self.nodes.stops(coded_columns(values, self.cuts, self.used_columns))

    def predict(self, X: ArrayLike) -> Integers:
        """The position of each row's class."""
        return self.nodes.majority[self.apply(X)]

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """The class shares of the node where each row stops."""
        return self.nodes.shares[self.apply(X)]

    def to_state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """The tree as JSON and numeric arrays."""
        arrays = {field.name: getattr(self.nodes, field.name) for field in fields(Nodes)}
        header = {"format": FORMAT, "cuts_per_column": [len(cuts) for cuts in self.cuts]}
        return header, arrays | {"cuts": np.concatenate(self.cuts)}

    @classmethod
    def from_state(cls, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        if header["format"] != FORMAT:
            raise ValueError(
                f"This tree is stored in format {header['format']}, and this version of "
                f"plantroom reads format {FORMAT}. Upgrade plantroom, or train the model again."
            )
        cuts = np.split(arrays["cuts"], np.cumsum(header["cuts_per_column"])[:-1])
        return cls(tuple(cuts), Nodes(*(arrays[field.name] for field in fields(Nodes))))

    def rules(self, feature_names: Sequence[str], class_names: Sequence[str]) -> list[Rule]:
        """One rule per leaf, in the order in which `text` prints them."""
        return self._wording(feature_names, class_names).rules()

    def nested(
        self,
        feature_names: Sequence[str],
        class_names: Sequence[str],
        max_depth: int | None = None,
        max_nodes: int | None = None,
    ) -> Branch:
        """The root, with as many whole levels below it as the limits allow."""
        return self._wording(feature_names, class_names).nested(max_depth, max_nodes)

    def text(
        self, feature_names: Sequence[str], class_names: Sequence[str], max_depth: int | None = None
    ) -> str:
        """One indented line per node."""
        return self._wording(feature_names, class_names).text(max_depth)

    def sql(self, columns: Sequence[str], classes: Sequence[str]) -> str:
        """An expression that gives each row's class, to put in a SELECT.

        `columns` are quoted column references and `classes` are quoted literals. Both go into
        the SQL as they are.
        """
        self._check_names(columns, classes)
        return CaseWriter(self.nodes, self.cuts, columns, classes).expression()

    def _wording(self, features: Sequence[str], classes: Sequence[str]) -> Wording:
        self._check_names(features, classes)
        return Wording(self.nodes, self.cuts, list(map(str, features)), list(map(str, classes)))

    def _check_names(self, features: Sequence[str], classes: Sequence[str]) -> None:
        n_classes = self.nodes.counts.shape[1]
        if (len(features), len(classes)) != (len(self.cuts), n_classes):
            raise ValueError(
                f"The tree has {len(self.cuts)} columns and {n_classes} classes, but got names "
                f"for {len(features)} and {len(classes)}."
            )
