"""Reading a job file. Every mistake in it is named before anything runs."""

import os
import tomllib
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from sqlalchemy import URL, make_url

from plantroom.etl.request import MAX_BATCH_SIZE, MAX_WINDOW, MIN_WINDOW, LoadRequest
from plantroom.jobs.job import Job, Retrain, Source
from plantroom.jobs.toml_tables import (
    Reader,
    Table,
    choice,
    duration,
    flag,
    number,
    text,
    texts,
    whole,
)
from plantroom.modeling.training import options as training
from plantroom.schema import urls
from plantroom.schema.errors import UsageError
from plantroom.schema.names import column_key
from plantroom.schema.tables.base import NAME_LENGTH

MAX_BYTES = 2**20


def _name(value: Any) -> str:
    if len(text(value)) > NAME_LENGTH:
        raise ValueError(f"at most {NAME_LENGTH} characters")
    return text(value)


def _dataset(value: Any) -> str:
    if not (name := column_key(_name(value)))[:1].isalpha():
        raise ValueError("a name that starts with a letter")
    return name


def _zone(value: Any) -> str:
    try:
        return ZoneInfo(text(value)).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError('a zone such as "Asia/Singapore"') from None


def _encoding(value: Any) -> str:
    try:
        "".encode(text(value))
    except (LookupError, ValueError):
        raise ValueError('an encoding such as "utf-8" or "gbk"') from None
    return text(value)


def _features(value: Any) -> Any:
    if value not in ("all", "auto") and not (type(value) is int and value > 0):
        raise ValueError('a whole number from 1, "all" or "auto"')
    return value


_EVERY_KIND: dict[str, Reader[Any]] = {
    "dataset": _dataset,
    "replace": flag,
    "score_only": flag,
    "encoding": _encoding,
    "decimal": choice(".", ","),
    "sheet": text,
    "batch_size": whole(1, MAX_BATCH_SIZE),
    "stale_after": duration,
    "predict": flag,
}
_OF_KIND: dict[str, dict[str, Reader[Any]]] = {
    "gearbox": {
        "label": _name,
        "label_from_folder": flag,
        "load": number(0, 1e6),
        "machine": _name,
        "window": whole(MIN_WINDOW, MAX_WINDOW),
        "diagnose": flag,
        "healthy": _name,
    },
    "chiller": {
        "target": lambda value: (text(value),),
        "time": text,
        "timezone": _zone,
        "day_first": flag,
        "month_first": flag,
        "unit": choice("kW", "kWh", "W", "Wh", "MW", "MWh"),
    },
    "table": {"target": texts, "target_type": choice("class", "number"), "names": text},
}
#: A setting is named after its option, and these options after other fields of LoadRequest.
_FIELDS = {"target": "targets", "time": "time_column", "load": "load_pct"}
_STEPS = ("stale_after", "diagnose", "healthy", "predict", "unit")
_SCHEDULE: dict[str, Reader[Any]] = {
    "every": duration,
    "min_new_rows": whole(1, 10**12),
    "promote": flag,
}
_ANY_METHOD: dict[str, Reader[Any]] = {"raw": flag, "exclude": texts, "keep": texts, "only": texts}
_POSITIVE = number(1e-12, 1e12)
_KERNEL: dict[str, Reader[Any]] = {
    "features": _features,
    "kernel": text,
    "C": _POSITIVE,
    "gamma": _POSITIVE,
    "tune": flag,
}
_OF_METHOD: dict[str, dict[str, Reader[Any]]] = {
    "id3": {"precision": _POSITIVE, "eadc": flag},
    "svm": _KERNEL,
    "svr": {**_KERNEL, "epsilon": number(0, 1e12)},
}


def read_job(path: str | Path, *, check_kernels: bool = True) -> Job:
    """Read and check a job file, or raise one UsageError with a line for each mistake.

    Checking a kernel imports the solver. Without ``check_kernels`` that is done only to complete
    a list of other mistakes.
    """
    mistakes: list[str] = []
    top = Table(_parse(Path(path)), str(path), mistakes)
    path = Path(path).absolute()
    folder = path.parent
    database = _database(top, folder)
    settings = top.given({"name": _name, "settle": duration, "jobs": whole(1, 256)})
    if report := top.get("report", text):
        settings["report"] = _report(top, folder, report)
    sources = [_source(table, folder) for table in top.tables("source")]
    plans = top.tables("retrain")
    retrains = [_retrain(table) for table in plans]
    top.refuse_others({})
    if check_kernels or mistakes:
        for table, plan in zip(plans, retrains, strict=True):
            _check_kernel(table, plan)
    if not (mistakes or sources or retrains or report):
        top.complain("the job does nothing. Add a [[source]] with a kind and a path.")
    if mistakes or database is None:
        raise UsageError("\n".join(mistakes))
    return Job(
        path=folder.resolve() / path.name,
        database=database,
        sources=tuple(filter(None, sources)),
        retrains=tuple(filter(None, retrains)),
        **{"name": path.stem, **settings},
    )


def _parse(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise UsageError(f"{path} is over 1 MB, so it is not a job file. Check the path.")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. Give the path of a job file.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(
            f"{path} is not valid TOML: {error}. Text needs quotes, and single quotes if it "
            "holds a backslash."
        ) from None


def _database(top: Table, folder: Path) -> URL | None:
    address, variable = top.get("database", text), top.get("database_env", text)
    if ("database" in top) == ("database_env" in top):
        top.complain(
            'name the database in one way: database = "plant.db", or database_env = "VARIABLE" '
            "for a variable that holds its address. A job never uses the default database."
        )
        return None
    if variable and not variable.isidentifier():
        top.complain("database_env must be the name of a variable, and not an address.")
    elif variable and not (address := os.environ.get(variable)):
        top.complain(f"the variable {variable} is not set. Set it in the crontab or the unit file.")
    if not address:
        return None
    try:
        if (url := urls.resolve(address)).get_backend_name() != "sqlite":
            return url
        file = make_url(address).database if "://" in address else address
        return urls.resolve(folder / Path(file or "").expanduser())
    except UsageError as error:
        top.complain(str(error))
        return None


def _report(top: Table, folder: Path, name: str) -> Path:
    path = folder / Path(name).expanduser()
    if path.suffix.lower() not in (".html", ".htm"):
        top.complain("report must be the path of a file that ends in .html.")
    return path


def _source(table: Table, folder: Path) -> Source | None:
    kind = table.require("kind", choice(*_OF_KIND), '"chiller"')
    paths = table.require("path", texts, '"incoming"')
    found = _settings(table, _EVERY_KIND, _OF_KIND, "kind", kind)
    if kind == "table" and "dataset" not in table:
        table.complain('a table needs a name. Add a line such as: dataset = "plates"')
    for one, other in (("day_first", "month_first"), ("label", "label_from_folder")):
        if found.get(one) and found.get(other):
            table.complain(f"{one} and {other} contradict each other. Keep one.")
    if "names" in found:
        found["names"] = folder / Path(found["names"]).expanduser()
        if not found["names"].is_file():
            table.complain(f"names must be a file, and {found['names']} is not.")
    if kind is None or paths is None:
        return None
    steps = {key: found.pop(key) for key in _STEPS if key in found}
    if steps.get("diagnose") and not (found.get("label") or found.get("label_from_folder")):
        found.setdefault("score_only", True)  # A name like b30hz50 must not become training data.
    orders = [order for order in ("day", "month") if found.pop(f"{order}_first", False)]
    found |= {"date_order": next(iter(orders), None), "dataset": found.get("dataset", kind)}
    return Source(
        paths, LoadRequest(kind, **{_FIELDS.get(k, k): v for k, v in found.items()}), **steps
    )


def _retrain(table: Table) -> Retrain | None:
    dataset = table.require("dataset", _dataset, '"chiller"')
    method = table.require("method", choice(*_OF_METHOD), '"svr"')
    schedule = table.given(_SCHEDULE)
    options = _settings(table, _ANY_METHOD, _OF_METHOD, "method", method)
    return Retrain(dataset, method, options, **schedule) if dataset and method else None


def _check_kernel(table: Table, plan: Retrain | None) -> None:
    try:
        training.KernelChoice(plan.options.get("kernel") if plan else None)
    except UsageError as error:
        table.complain(str(error).partition("\n")[0])  # Its other lines draw a caret.


def _settings(
    table: Table,
    common: dict[str, Reader[Any]],
    by_variant: dict[str, dict[str, Reader[Any]]],
    key: str,
    variant: str | None,
) -> dict[str, Any]:
    """Read the settings of one kind or method, and say where any other belongs."""
    every = {name: read for readers in by_variant.values() for name, read in readers.items()}
    found = table.given(common | (by_variant[variant] if variant else every))
    homes = {name: [v for v, readers in by_variant.items() if name in readers] for name in every}
    hints = {name: f"It is for {key} {' or '.join(its)}." for name, its in homes.items()}
    tops = ("database", "database_env", "name", "settle", "report", "jobs")
    table.refuse_others(hints | dict.fromkeys(tops, "Move it above the first [[...]] line."))
    return found
