"""What a model reads from a dataset's rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plantroom.schema.errors import PlantroomError
from plantroom.schema.rows import Rows
from plantroom.schema.stored_rows import Floats

LOAD = "load_pct"


@dataclass(frozen=True)
class Input:
    """One input: a column, a recording's load, or whether a text column holds a certain term."""

    #: The column's header, and its name in the views.
    header: str
    name: str
    #: Its range over the training rows, without isolated wild values.
    low: float = 0.0
    high: float = 1.0
    #: Its median over the training rows, which a kernel model uses where a value is missing.
    fill: float = 0.0
    is_load: bool = False
    term: str | None = None
    code: float | None = None

    @property
    def title(self) -> str:
        """How results name it."""
        return self.header if self.term is None else f"{self.header} = {self.term}"

    def read(self, rows: Rows) -> Floats:
        """Return its value in each row, or NaN. The result may share the rows' memory."""
        if self.is_load:
            return rows.load_pct
        names = [column.name for column in rows.columns]
        if self.name not in names:
            raise PlantroomError(
                f"The model reads {self.header!r}, which {rows.dataset.name} no longer has. "
                "Load a file with that column, or train a new model."
            )
        values = rows.values[:, names.index(self.name)]
        if self.code is None:
            return values
        return np.where(np.isnan(values), np.nan, values == self.code)


def target_values(rows: Rows) -> Floats:
    """Return a numeric target's value in each row. The result shares the rows' memory."""
    return rows.values[:, rows.columns.index(rows.dataset.targets[0])]


def input_matrix(inputs: Sequence[Input], rows: Rows) -> Floats:
    """Return rows by inputs, in the sensors' own units and with NaN for what is missing."""
    matrix = np.empty((len(rows), len(inputs)))
    for place, each in enumerate(inputs):
        matrix[:, place] = each.read(rows)
    return matrix
