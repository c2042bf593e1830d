"""The top of a stored tree, worded for folding branches."""

import math
from dataclasses import dataclass, field

from sqlalchemy import Connection

from plantroom.modeling.models.inputs import Input
from plantroom.modeling.runs.models import read_model
from plantroom.modeling.runs.record import Run
from plantroom.modeling.trees import Branch, Condition
from plantroom.report.wording import clipped
from plantroom.schema.errors import PlantroomError

MOST_NODES, MOST_LEVELS = 500, 12


@dataclass(frozen=True)
class Node:
    condition: str
    label: str
    share: float
    n_rows: int
    #: How many branches below it are left out.
    hidden: int
    children: list["Node"] = field(default_factory=list)


@dataclass(frozen=True)
class TreeView:
    run: Run
    root: Node | None
    #: Why there is no root.
    problem: str = ""


def read_tree(conn: Connection, run: Run) -> TreeView:
    """One model that cannot be read does not cost the reader the whole page."""
    from plantroom.modeling.models.readable import tree_of

    try:
        model = read_model(conn, run.run_id)
    except PlantroomError as error:
        return TreeView(run, None, str(error))
    inputs = {each.title: each for each in model.inputs}
    titles = [each.title for each in model.inputs]
    root = tree_of(model).nested(titles, model.classes, MOST_LEVELS, MOST_NODES)
    return TreeView(run, _node(root, inputs))


def _node(branch: Branch, inputs: dict[str, Input]) -> Node:
    test = branch.condition
    return Node(
        _worded(test, inputs[test.feature]) if test else "All training rows",
        clipped(branch.label, 60),
        branch.shares[branch.label],
        branch.rows,
        branch.hidden,
        [_node(child, inputs) for child in branch.children],
    )


def _worded(test: Condition, source: Input) -> str:
    """Thresholds are rounded for the eye. `show` prints every digit."""
    name = clipped(source.header, 60)
    if source.term is not None:
        return f"{name} {'is' if test.high == math.inf else 'is not'} {clipped(source.term, 60)}"
    digits = next(n for n in range(4, 18) if f"{test.low:.{n}g}" != f"{test.high:.{n}g}")
    low, high = (
        f"{float(f'{end:.{digits}g}'):,}".removesuffix(".0").replace("-", "−")
        for end in (test.low, test.high)
    )
    if test.low == -math.inf:
        return f"{name} under {high}"
    return f"{name} from {low}" + ("" if test.high == math.inf else f" to {high}")
