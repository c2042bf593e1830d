"""One run as a picture file."""

from pathlib import Path

from sqlalchemy import Connection

from plantroom.modeling.runs.reading import read_run
from plantroom.modeling.runs.record import Run
from plantroom.report import run_charts
from plantroom.report.canvas import Chart, picture
from plantroom.report.evidence import read_test_rows
from plantroom.report.wording import is_simulated
from plantroom.schema.catalog import get_dataset
from plantroom.schema.database import Database
from plantroom.schema.errors import UsageError
from plantroom.whole_file import whole_file


def save_plot(db: Database, run_id: int, path: str | Path) -> Path:
    """Draw a study, a curve or a trained model as the report does, in a .png or .svg file."""
    path = Path(path)
    kind = path.suffix.lower().removeprefix(".")
    if kind not in ("png", "svg"):
        raise UsageError(f"{path}: the ending chooses the format. Use .png or .svg.")
    with db.read() as conn:
        run = read_run(conn, run_id)
        charts = [chart for chart in _charts(conn, run) if chart is not None]
    what = run_charts.model_name(run) if run.command == "train" else run.command
    title = f"Run {run_id}: {what}, {run.dataset}"
    if is_simulated(run.dataset):
        title = f"Simulated data. {title}"
    with whole_file(path, overwrite=True) as file:
        file.write(picture(title, charts, kind))
    return path


def _charts(conn: Connection, run: Run) -> list[Chart | None]:
    if run.command == "curve":
        return [run_charts.learning_curve(run)]
    if run.command == "study":
        return [run_charts.study_curves(run), run_charts.weights(run)]
    if run.method != "svr":
        return [run_charts.confusion(run), run_charts.weights(run)]
    rows = read_test_rows(conn, get_dataset(conn, run.dataset), run)
    return [*run_charts.predictions(rows), run_charts.weights(run)]
