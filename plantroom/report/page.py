"""The report as one HTML file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from plantroom.modeling.scoring.alerts import HEALTHY
from plantroom.report import wording
from plantroom.schema.database import Database
from plantroom.schema.errors import PlantroomError, UsageError
from plantroom.whole_file import whole_file

#: How a page starts, by which the next report knows that it may replace it.
SIGNATURE = '<!doctype html>\n<html lang="en" data-plantroom-report'


def write_report(
    db: Database,
    path: str | Path,
    *,
    datasets: Sequence[str] = (),
    healthy: str = HEALTHY,
    overwrite: bool = False,
) -> Path:
    """Write one self-contained page of answers and evidence, from the database alone.

    It covers every dataset, or those named. ``healthy`` is the label of a sound machine. The
    file appears whole or not at all. It replaces an earlier report, and any other file only
    with ``overwrite``.
    """
    path = Path(path)
    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{path}: the report is a web page. Give a name that ends in .html.")
    if not overwrite and path.is_file() and path.stat().st_size and not is_report(path):
        raise PlantroomError(
            f"{path} exists and is not a plantroom report. Choose another name, or pass "
            "--overwrite."
        )
    with whole_file(path, overwrite=True) as file:
        names = [datasets] if isinstance(datasets, str) else datasets
        file.write(_render(db, names, healthy).encode())
    return path


def is_report(path: Path, simulated: bool = False) -> bool:
    """Whether a file is a report, or with ``simulated`` a report of simulated data alone."""
    start = (SIGNATURE + '="simulated"' * simulated).encode()
    with path.open("rb") as file:
        return file.read(len(start)) == start


def _render(db: Database, datasets: Sequence[str], healthy: str) -> str:
    import jinja2

    from plantroom.report import canvas, health, intake, run_charts
    from plantroom.report.contents import Contents, read_contents

    def read() -> Contents:
        with db.read() as conn:
            return read_contents(conn, datasets, healthy)

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("plantroom.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_tamed,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update({name: getattr(wording, name) for name in wording.FILTERS})
    templates.tests["simulated"] = wording.is_simulated
    templates.globals.update(canvas=canvas, charts=run_charts, health=health, intake=intake)
    page = templates.get_template("page.html")
    return page.render(report=db.retrying(read))


def _tamed(value: Any) -> Any:
    """No header or message, however long, swells the page. Markup is the templates' own."""
    return wording.clipped(value) if type(value) is str else value
