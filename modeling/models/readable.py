"""A tree model as text, as rules and as SQL."""

import math
from collections.abc import Iterator

import numpy as np

from plantroom.modeling.models.inputs import Input
from plantroom.modeling.models.model import Model
from plantroom.modeling.trees import Condition, Rule, Tree
from plantroom.schema.catalog import Dataset
from plantroom.schema.engines import Dialect
from plantroom.schema.errors import PlantroomError
from plantroom.schema.stored_rows import Floats


def tree_of(model: Model) -> Tree:
    """Return a model's tree, or say that it has none."""
    if not isinstance(model.predictor, Tree):
        raise PlantroomError(
            f"Run {model.run_id} is an {model.method}, and only a tree can be written out. "
            f"To score rows with it: plantroom predict --help"
        )
    return model.predictor


def as_text(model: Model, max_depth: int | None = None) -> str:
    """Return one indented line for each node, in the sensors' own units."""
    names = [_one_line(each.title) for each in model.inputs]
    text = tree_of(model).text(names, [*map(_one_line, model.classes)], max_depth)
    for numeric, plain in _term_wordings(model):
        text = text.replace(_one_line(numeric), _one_line(plain))
    return text


def as_rules(model: Model) -> list[tuple[str, Rule]]:
    """Return each leaf, with its conditions in words."""
    plain = dict(_term_wordings(model))
    return [
        (" and ".join(plain.get(c, c) for c in map(str, rule.conditions)) or rule.text, rule)
        for rule in tree_of(model).rules([each.title for each in model.inputs], model.classes)
    ]


def as_sql(model: Model, dataset: Dataset, dialect: Dialect) -> str:
    """Return a SELECT of each row's key, class and predicted class, from the dataset's view."""
    columns = [_cell(each, dialect) for each in model.inputs]
    case = tree_of(model).sql(columns, [*map(dialect.text_literal, model.classes)])
    keys = ["recording", "seq"] if dataset.is_vibration else ["seq"]
    actual = dialect.quote(dataset.targets[0].name) if len(dataset.targets) == 1 else "label"
    shown = ", ".join([*keys, f"{actual} AS actual"])
    return f"SELECT {shown},\n{case} AS predicted\nFROM {dialect.quote(dataset.name)}"


def gain_shares(tree: Tree) -> Floats:
    """Return each input's share of the information that the tree's splits gain."""
    nodes = tree.nodes
    entropy = -(nodes.shares * np.log2(np.where(nodes.counts > 0, nodes.shares, 1))).sum(axis=1)
    parents = nodes.parent[1:]
    gained = nodes.sizes[1:] * (entropy[parents] - entropy[1:])
    totals = np.bincount(nodes.column[parents], gained, len(tree.cuts)).clip(min=0)
    return np.asarray(totals / (totals.sum() or 1.0))


def _cell(each: Input, dialect: Dialect) -> str:
    column = dialect.quote(each.name)
    return column if each.term is None else f"({column} = {dialect.text_literal(each.term)})"


def _term_wordings(model: Model) -> Iterator[tuple[str, str]]:
    """A text column enters as 0 or 1, but reads better as "is" and "is not"."""
    for each, cuts in zip(model.inputs, tree_of(model).cuts, strict=True):
        if each.term is not None and len(cuts):
            absent = Condition(each.title, -math.inf, float(cuts[0]))
            present = Condition(each.title, float(cuts[-1]), math.inf)
            yield str(absent), f"{each.header} is not {each.term}"
            yield str(present), f"{each.header} is {each.term}"


def _one_line(text: str) -> str:
    return " ".join(text.splitlines())
