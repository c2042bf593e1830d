"""Writing the batches of a recording or a table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from sqlalchemy import Connection

from plantroom.etl import ledger
from plantroom.etl.files import stored_path
from plantroom.etl.ledger import Load
from plantroom.etl.opening import OpenFile
from plantroom.etl.reading.batch import Batch
from plantroom.etl.recordings import identity
from plantroom.etl.recordings.classes import classify
from plantroom.etl.recordings.window_features import window_columns, window_features
from plantroom.etl.spans import Span, joined, spans_of
from plantroom.schema.catalog import WINDOWS, Dataset, get_dataset
from plantroom.schema.database import Database
from plantroom.schema.errors import RefusedFile
from plantroom.schema.stored_rows import Floats, Integers, store
from plantroom.schema.tables.loads import load


@dataclass(frozen=True)
class Step(Batch):
    """A batch, where it starts in its file, and what follows from it."""

    first_row: int = 0
    #: Each row's class as a position in the labels.
    classes: tuple[Integers, Sequence[str]] | None = None
    #: The features of the windows that end in it.
    windows: Floats | None = None


class RecordingWriter:
    """Writes the rows of a file that no stored recording has."""

    def __init__(self, db: Database, file: OpenFile) -> None:
        self.db, self.file = db, file
        self.positions = [column.position for column in file.columns]
        self.pending = self._steps(file.batches)
        self.windows: Dataset | None = None

    def plan(self, superseded: Sequence[int]) -> dict[str, object]:
        """Return the start of a new load's draft: the recording that it continues, if any."""
        heads, dataset = identity.heads(self._first_rows(), self.positions), self.file.dataset
        best: tuple[int, int | None] = (0, None)
        with self.db.read() as conn:
            alike = identity.candidates(conn, dataset, heads)
            for key, _ in alike:
                shared = identity.shared_rows(conn, dataset, key, self.positions, self._again())
                best = (shared, key) if shared > best[0] else best
            if not best[0] and (alike or dataset.kind == "table"):
                superseded = [*superseded, *self._corrected(conn, [key for key, _ in alike])]
        draft = {"heads": heads, "alike": alike, "shared": best[0], "continues": best[1]}
        return {"supersedes": superseded, **draft}

    def steps(self, entry: Load) -> Iterator[Batch]:
        """Yield what each transaction writes."""
        return self.pending

    def write(self, conn: Connection, entry: Load, step: Batch) -> None:
        """Write one step."""
        assert isinstance(step, Step)
        dataset, shared = self.file.dataset, entry.draft["shared"]
        skip = min(max(shared - step.first_row, 0), len(step.values))
        values, names = step.values[skip:], dataset.physical(self.positions)
        seq = np.arange(len(values)) + step.first_row + skip
        entry.counts["duplicates"] += skip
        entry.counts["loaded"] += len(values)
        entry.first_at, entry.last_at = 0, step.first_row + len(step.values) - 1
        ids = entry.take_ids(len(values), dataset.pack)
        if step.classes:
            # Each class gets a run of ids to itself, so that the split can divide each.
            codes, labels = step.classes[0][skip:], step.classes[1]
            order = np.argsort(codes, kind="stable")
            values, names = np.column_stack([values, seq])[order], [*names, "seq"]
            found = spans_of(ids, seq[order], codes[order])
            spans = [each._replace(stratum=labels[codes[order[at]]]) for at, each in found]
        else:
            spans = [each for _, each in spans_of(ids, seq)]
        self._insert(conn, entry, dataset, names, values, spans)
        if step.windows is not None and (window := dataset.settings.window):
            self.windows = self.windows or get_dataset(conn, dataset.name + WINDOWS)
            seq = np.arange(len(step.windows)) + step.first_row // window
            new = seq >= shared // window
            spans = [each for _, each in spans_of(entry.first_id + seq[new], seq[new])]
            names = [column.physical for column in window_columns(self.file.columns)]
            self._insert(conn, entry, self.windows, names, step.windows[new], spans)

    def _again(self) -> Iterator[Floats]:
        return (classify(self.file, batch)[0].values for batch in self.file.source.batches())

    def _corrected(self, conn: Connection, alike: list[int]) -> Iterator[int]:
        """Yield the loads of this path that the file mends, or repeats with more columns."""
        dataset = self.file.dataset
        here = ledger.published(dataset.name), load.c.path == stored_path(self.file.path)
        for old in ledger.find_loads(conn, *here):
            if old.recording_id in alike and old.counts["rejected"]:
                yield old.id
            elif old.recording_id and set(old.positions) < set(self.positions):
                own = [self.positions.index(position) for position in old.positions]
                rows = (values[:, own] for values in self._again())
                shared = identity.shared_rows(conn, dataset, old.recording_id, old.positions, rows)
                if shared > (old.last_at or 0):
                    yield old.id

    def _insert(
        self,
        conn: Connection,
        entry: Load,
        dataset: Dataset,
        names: list[str],
        values: Floats,
        spans: list[Span],
    ) -> None:
        if spans:
            store(conn, dataset, names, spans[0].first_id, values)
            earlier = (Span(*each) for each in entry.draft.get(dataset.kind, ()))
            entry.draft[dataset.kind] = joined([*earlier, *spans])

    def _steps(self, batches: Iterable[Batch]) -> Iterator[Step]:
        window, first_row = self.file.dataset.settings.window, 0
        carried = np.empty((0, len(self.positions)))
        for batch in batches:
            if window:
                samples = np.concatenate([carried, batch.values]) if len(carried) else batch.values
                carried = samples[len(samples) // window * window :]
                yield Step(
                    **vars(batch), first_row=first_row, windows=window_features(samples, window)
                )
            else:
                batch, codes, labels = classify(self.file, batch)
                yield Step(**vars(batch), first_row=first_row, classes=(codes, labels))
            first_row += len(batch.values)

    def _first_rows(self) -> Floats:
        read = []
        for step in self.pending:
            read.append(step)
            if step.first_row + len(step.values) >= identity.HEAD_ROWS:
                break
        self.pending = chain(read, self.pending)
        rows = np.concatenate([step.values[: identity.HEAD_ROWS] for step in read])
        if not len(rows):
            first = next(reject for step in read for reject in step.rejects)
            raise RefusedFile(f"{self.file.path.name} line {first.line}: {first.reason}")
        return rows
