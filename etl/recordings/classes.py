"""The class of each row of a table."""

from dataclasses import replace

import numpy as np

from plantroom.etl.opening import OpenFile
from plantroom.etl.reading.batch import Batch, Reject
from plantroom.etl.row_selection import take_rows
from plantroom.schema.errors import RefusedFile
from plantroom.schema.stored_rows import Integers
from plantroom.schema.tables.base import NAME_LENGTH

MAX_CLASSES = 1000


def classify(file: OpenFile, batch: Batch) -> tuple[Batch, Integers, list[str]]:
    """Return a batch without its impossible rows, each row's class, and the classes' labels.

    A row with no class has the empty label, as has every row of a table that predicts a number.
    """
    places = [place for place, column in enumerate(file.columns) if column.role == "target"]
    cells = batch.values[:, places]
    if not places or not file.dataset.settings.classes:
        return batch, np.zeros(len(cells), np.int64), [""]
    if len(file.dataset.targets) > 1:
        marked = cells == 1
        bad = (marked.sum(axis=1) > 1) | (~marked & (np.nan_to_num(cells) != 0)).any(axis=1)
        codes = np.where(marked.any(axis=1), marked.argmax(axis=1) + 1, 0)
        labels = ["", *(file.columns[place].header[:NAME_LENGTH] for place in places)]
        reason = "Of the target columns, one must hold 1 and the others 0. Correct the row."
    else:
        values, codes = np.unique(cells[:, 0], return_inverse=True)
        if len(values) > MAX_CLASSES:
            raise RefusedFile(
                f"{file.path.name}: the target has over {MAX_CLASSES:,} classes. "
                "Check --target, or pass --target-type number."
            )
        is_text = file.columns[places[0]].is_text
        labels = [_label(value, batch if is_text else None) for value in values.tolist()]
        bad = np.array([len(label) > NAME_LENGTH for label in labels], np.bool_)[codes]
        reason = f"The class has over {NAME_LENGTH} characters. Shorten it."
    if not bad.any():
        return batch, codes, labels
    rows = np.flatnonzero(bad)
    pairs = zip(batch.lines[rows].tolist(), batch.texts(rows), strict=True)
    rejects = [*batch.rejects, *(Reject(line, text, reason) for line, text in pairs)]
    return replace(take_rows(batch, np.flatnonzero(~bad)), rejects=rejects), codes[~bad], labels


def _label(value: float, texts: Batch | None) -> str:
    if np.isnan(value):
        return ""
    return texts.terms[value].strip() if texts else repr(value + 0.0).removesuffix(".0")
