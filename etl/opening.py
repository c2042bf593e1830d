"""Opening a file for a dataset: its reader, and which column each of its headers fills."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from plantroom.etl.columns import match_headers
from plantroom.etl.datasets import create_dataset, extend_dataset, make_text_if_blank
from plantroom.etl.ledger import Overtaken
from plantroom.etl.logs.timeline import shares_instants
from plantroom.etl.options import FileOptions
from plantroom.etl.reading.batch import Batch, ReadOptions, Source
from plantroom.etl.reading.cells import Kind, kind_of
from plantroom.etl.reading.sources import open_source
from plantroom.etl.request import DEFAULT_WINDOW, LoadRequest
from plantroom.schema.catalog import Column, Dataset, Settings, save_settings
from plantroom.schema.database import Database
from plantroom.schema.dataset_ddl import is_built
from plantroom.schema.errors import RefusedFile, UsageError
from plantroom.schema.names import column_key, did_you_mean

#: A target of whole numbers with no more values than this, which repeat, is taken for a class.
FEW_VALUES = 20
#: Ends the header of a column that takes the text which a number column cannot.
ASIDE = " (text)"


class OutOfTurn(RefusedFile):
    """A file that may fit once the others have been loaded."""


@dataclass(frozen=True)
class OpenFile:
    """A file that fits its dataset."""

    path: Path
    source: Source
    dataset: Dataset
    #: The column that each of the source's headers fills.
    columns: tuple[Column, ...]
    #: The batches, of which the first have been read already. ``source`` can give them again.
    batches: Iterator[Batch]


def check_request(request: LoadRequest, dataset: Dataset | None) -> None:
    """Refuse a request that contradicts what the dataset remembers, or lacks what it needs."""
    if dataset is None:
        if request.kind != "gearbox" and not request.targets:
            raise UsageError(f"{request.dataset} is new, so name the column to predict: --target.")
        return
    other = f"Pass another --dataset, or start again with: plantroom drop {dataset.name}"
    if dataset.kind != request.kind:
        raise UsageError(f"{dataset.name} is a {dataset.kind} dataset. {other}")
    found = match_headers(request.targets, dataset.columns)
    if found and set(found) != set(dataset.targets):
        targets = ", ".join(column.header for column in dataset.targets)
        raise UsageError(f"The target of {dataset.name} is {targets}. {other}")
    if request.window not in (None, dataset.settings.window):
        raise UsageError(f"{dataset.name} has windows of {dataset.settings.window}. {other}")
    if request.target_type not in (None, "class" if dataset.settings.classes else "number"):
        raise UsageError(f"The target of {dataset.name} is not a {request.target_type}. {other}")


def open_file(
    db: Database, path: Path, request: LoadRequest, options: FileOptions, dataset: Dataset | None
) -> OpenFile:
    """Open a file, creating or extending the dataset to hold its columns."""
    reading = _read_options(request, options, dataset)
    source = open_source(path, reading)
    if dataset is None:
        source, settings, columns = _first_file(path, source, reading, request, options)
    first, batches = _peek(path, source)
    try:
        if dataset is None:
            dataset = create_dataset(db, request.dataset or "", request.kind, settings, columns)
            check_request(request, dataset)
        headers = _headers(db, source, dataset)
        if not any(match_headers(headers, dataset.columns)):
            _check_belongs(db, dataset, first)
        file = _placed(db, OpenFile(path, source, dataset, (), batches), headers)
    except RefusedFile as error:
        raise type(error)(f"{path.name}: {error}") from None
    if _misfits(file):
        if request.early:  # What becomes of its text depends on the rows of the files before it.
            raise Overtaken
        return _with_types_settled(db, file, reading)
    file.source.notices.extend(_readings_as_text(file, first))
    return file


def _placed(db: Database, file: OpenFile, headers: Sequence[str]) -> OpenFile:
    """Find each header's column, adding those that the dataset lacks."""
    dataset = file.dataset
    found = match_headers(headers, dataset.columns)
    if None in found or not is_built(dataset):
        dataset = extend_dataset(db, dataset.name, _columns(file.source, headers))
        found = match_headers(headers, dataset.columns)
    return replace(file, dataset=dataset, columns=tuple(filter(None, found)))


def _misfits(file: OpenFile) -> list[Column]:
    """Return the columns that hold text in the dataset and numbers in the file, or the reverse."""
    text = file.source.text_columns
    return [column for i, column in enumerate(file.columns) if column.is_text != (i in text)]


def _with_types_settled(db: Database, file: OpenFile, reading: ReadOptions) -> OpenFile:
    """Find a place for text whose column holds numbers, and read text columns as text."""
    worded = [c for c in _misfits(file) if not c.is_text and c.role == "sensor"]
    file = replace(file, dataset=make_text_if_blank(db, file.dataset, worded))
    file = _placed(db, file, [column.header for column in file.columns])
    if not _misfits(file):
        return file
    pairs = list(zip(file.source.headers, file.columns, strict=True))
    text = frozenset(header for header, column in pairs if column.is_text)
    numbers = frozenset(file.source.headers) - text
    reading = replace(reading, text_headers=text, number_headers=numbers)
    if file.dataset.kind == "chiller":
        targets = (header for header, column in pairs if column.role == "target")
        reading = replace(reading, wordless_headers=frozenset(targets))
    source = open_source(file.path, reading)
    return _with_text_aside(db, replace(file, source=source, batches=source.batches()))


def _with_text_aside(db: Database, file: OpenFile) -> OpenFile:
    """Give text a column of its own where earlier files put numbers, so that neither is lost."""
    aside = {c.header: c.header + ASIDE for c in _misfits(file) if c.role == "sensor"}
    file = _placed(db, file, [aside.get(c.header, c.header) for c in file.columns])
    for column in _misfits(file):
        raise RefusedFile(
            f"{file.path.name}: it has text for {column.header!r}, which holds numbers. "
            "Write numbers there, or load it into another --dataset."
        )
    file.source.notices.extend(
        f"{file.path.name}: {old!r} holds text here and numbers in {file.dataset.name}, "
        f"so the text is stored as {new!r}."
        for old, new in aside.items()
    )
    return file


def _readings_as_text(file: OpenFile, first: Batch) -> Iterator[str]:
    """Point out the text columns for which a file has what look like a sensor's readings."""
    for place, column in enumerate(file.columns):
        codes = np.unique(first.values[:, place]).tolist() if column.is_text else []
        texts = [first.terms[code] for code in codes if code in first.terms]
        if len(texts) > FEW_VALUES and all(kind_of(text) is Kind.NUMBER for text in texts):
            yield (
                f"{file.path.name}: the numbers of {column.header!r} are stored as text, since an "
                "earlier file had only words there. To have numbers, drop the dataset and load "
                "this file first."
            )


def _read_options(
    request: LoadRequest, options: FileOptions, dataset: Dataset | None
) -> ReadOptions:
    settings, columns = (dataset.settings, dataset.columns) if dataset else (Settings(), ())
    names = options.names or settings.names
    return ReadOptions(
        kind=request.kind,
        batch_size=request.batch_size,
        time_column=options.time_column or settings.time_column,
        timezone=options.timezone or settings.timezone,
        date_order=options.date_order,
        usual_date_order=settings.date_order,
        encoding=options.encoding,
        decimal=options.decimal,
        sheet=options.sheet,
        names=tuple(names) if names else None,
        text_headers=frozenset(column.header for column in columns if column.is_text),
    )


def _peek(path: Path, source: Source) -> tuple[Batch, Iterator[Batch]]:
    """Read up to the first row, so that a file with none changes nothing."""
    batches, read = source.batches(), []
    for batch in batches:
        read.append(batch)
        if len(batch.values):
            return batch, chain(read, batches)
    for reject in (reject for batch in read for reject in batch.rejects):
        raise RefusedFile(f"{path.name} line {reject.line}: {reject.reason} No row could be read.")
    raise RefusedFile(f"{path.name} has no rows of data. Check the export that made it.")


def _first_file(
    path: Path, source: Source, reading: ReadOptions, request: LoadRequest, options: FileOptions
) -> tuple[Source, Settings, list[Column]]:
    """Work out a new dataset's settings and columns."""
    if request.kind == "gearbox":
        count = len(source.headers)
        headers = source.headers if source.has_header else [f"sensor{i + 1}" for i in range(count)]
        settings = Settings(window=request.window or DEFAULT_WINDOW)
        return source, settings, _columns(source, headers)
    columns = _columns(source, source.headers)
    targets = match_headers(request.targets, columns)
    for name, target in zip(request.targets, targets, strict=True):
        if target is None:
            hint = did_you_mean(name, source.headers)
            if not (source.has_header or options.names):
                hint += " The file has no header; --names gives it one."
            raise OutOfTurn(f"{path.name} has no column {name!r} for --target. {hint}")
    places = [columns.index(target) for target in targets if target]
    classes = request.kind == "table" and (len(places) > 1 or request.target_type == "class")
    if request.kind == "table" and len(places) == 1 and request.target_type != "number":
        source, likely = _with_class_column(path, source, reading, places[0])
        classes |= likely
    if (len(places) > 1 or not classes) and (text := source.text_columns.intersection(places)):
        header = source.headers[min(text)]
        raise RefusedFile(f"{path.name}: the target {header!r} holds text. Name one of numbers.")
    columns = _columns(source, source.headers)
    columns = [replace(c, role="target") if i in places else c for i, c in enumerate(columns)]
    return source, Settings(classes=classes, utc=source.utc, names=options.names), columns


def _with_class_column(
    path: Path, source: Source, reading: ReadOptions, place: int
) -> tuple[Source, bool]:
    """Tell whether a target looks like a class, and read it as text if it holds words.

    As numbers, the labels ``yes`` and ``no`` would become 1 and 0.
    """
    as_text = replace(reading, text_headers=frozenset([source.headers[place]]))
    if place not in source.text_columns:
        values = _peek(path, source)[0].values[:, place]
        values, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        if len(values) > min(FEW_VALUES, max(counts.sum() // 2, 2)) or (values % 1).any():
            return source, False
        words = open_source(path, as_text)
        first = _peek(path, words)[0]
        labels = [first.terms.get(code, "") for code in np.unique(first.values[:, place])]
        if sum(any(c.isdigit() for c in label) for label in labels) >= max(len(values), 1):
            return source, True
        return words, True
    return open_source(path, as_text), True


def _columns(source: Source, headers: Sequence[str]) -> list[Column]:
    text = source.text_columns
    return [Column(i + 1, h, column_key(h), is_text=i in text) for i, h in enumerate(headers)]


def _headers(db: Database, source: Source, dataset: Dataset) -> Sequence[str]:
    """Return the headers under which the dataset knows a file's columns."""
    aside = {column.header + ASIDE for column in dataset.columns}
    own = [column.header for column in dataset.columns if column.header not in aside]
    if not source.has_header:
        if len(source.headers) != len(own):
            raise RefusedFile(
                f"it has {len(source.headers)} columns and no header, while {dataset.name} has "
                f"{len(own)}. Add a header, or load it into another --dataset."
            )
        return own
    unnamed = dataset.kind == "gearbox" and all(c.header == c.name for c in dataset.columns)
    if not unnamed or any(match_headers(source.headers, dataset.columns)):
        return source.headers
    # The channels came with no header. The first file that has one names them, in order.
    if dataset.settings.channels is None and len(source.headers) == len(own):
        with db.write() as conn:
            save_settings(conn, dataset, replace(dataset.settings, channels=list(source.headers)))
        return own
    pairs = zip(dataset.columns, dataset.settings.channels or (), strict=False)
    found = match_headers(source.headers, [replace(c, header=alias) for c, alias in pairs])
    return [c.name if c else header for c, header in zip(found, source.headers, strict=True)]


def _check_belongs(db: Database, dataset: Dataset, first: Batch) -> None:
    """A file with only new sensors must at least have the dataset's timestamps."""
    if first.times is not None:
        with db.read() as conn:
            if shares_instants(conn, dataset, first.times):
                return
    sensors = ", ".join(column.header for column in dataset.columns[:4])
    also = ", nor its timestamps" if first.times is not None else ""
    raise OutOfTurn(
        f"it shares no sensor with {dataset.name} ({sensors}…){also}. "
        "Load it into another --dataset, or give its columns the same headers."
    )
