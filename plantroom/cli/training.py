"""The commands that make runs and read them: train, study, curve, runs, show and promote."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plantroom.cli.output import next_step, note, print_json, printable, progress_bar
from plantroom.cli.reading import stacked
from plantroom.cli.run_output import print_run, print_runs
from plantroom.cli.shell import db_option, jobs_option, json_option, open_database, scheduler_option

if TYPE_CHECKING:
    from plantroom.modeling.runs.record import Run
    from plantroom.schema.database import Database

Command = Callable[..., None]
#: The levels of a tree that `show` prints unasked, if it has more leaves than a screen or two.
SHOWN_DEPTH, SHOWN_LEAVES = 2, 200


def _features(_ctx: click.Context, _option: click.Parameter, text: str | None) -> int | str | None:
    return int(text) if text and re.fullmatch("[0-9]{1,9}", text) else text


def _sizes(_ctx: click.Context, _option: click.Parameter, text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(size) for size in text.split(",")]
    except ValueError:
        raise click.BadParameter("Give whole numbers with commas, as in 1000,20000.") from None


def _picture(_ctx: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    """Refuse a file that cannot be written before the work, and not after it."""
    if path is not None and path.suffix.lower() not in (".png", ".svg"):
        raise click.BadParameter("Give a name that ends in .png or .svg.")
    if path is not None and not path.parent.is_dir():
        raise click.BadParameter(f"There is no folder {path.parent}.")
    return path


def _columns(name: str, help_text: str) -> Callable[[Command], Command]:
    return click.option(name, multiple=True, metavar="COL", help=f"{help_text} May be repeated.")


_data_options = stacked(
    click.argument("dataset"),
    click.option("--raw", is_flag=True, help="Use a gearbox's single samples, not its windows."),
    _columns("--exclude", "Leave this column out."),
)
_keep_option = _columns(
    "--keep",
    "Let this column be chosen though it was found to restate the target or is often missing.",
)
_kernel_options = stacked(
    click.option(
        "--kernel", metavar="EXPR", help="Such as '0.7*rbf + 0.3*poly(degree=2)'. Default: rbf."
    ),
    click.option("--C", "C", type=float, metavar="X", help="The cost of an error. Default: 1."),
    click.option(
        "--gamma",
        type=float,
        metavar="X",
        help="The kernel's sharpness. Default: from the inputs' variance.",
    ),
)
_epsilon_option = click.option(
    "--epsilon",
    type=float,
    metavar="X",
    help="svr: the error that costs nothing, in standard deviations of the target. Default: 0.1.",
)
_plot_option = click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_picture,
    help="Also draw the result, as a .png or .svg file.",
)
_work_options = stacked(jobs_option, scheduler_option, json_option, db_option)


@contextmanager
def _working(label: str, jobs: int | None, scheduler: str | None) -> Iterator[dict[str, Any]]:
    """Give the keywords that tell a function where to work and whom to tell of its progress."""
    from plantroom.workers import workers

    with workers(jobs, scheduler), progress_bar(label) as progress:
        yield {"jobs": jobs, "progress": progress}


def _report(db: "Database", run: "Run", as_json: bool, plot: Path | None = None) -> None:
    if as_json:
        print_json(run)
    else:
        print_run(run)
    for text in run.notes:
        note(text)
    _draw(db, run.run_id, plot)


def _draw(db: "Database", run_id: int, plot: Path | None) -> None:
    if plot is not None:
        from plantroom.report import save_plot

        save_plot(db, run_id, plot)


@click.command()
@click.argument("method", type=click.Choice(["id3", "svm", "svr"]))
@_data_options
@_keep_option
@_columns("--only", "Use this column, and none that is not named.")
@click.option(
    "--features",
    metavar="N|all|auto",
    callback=_features,
    help="How many inputs to select. Default: auto for svr, all for svm.",
)
@_kernel_options
@_epsilon_option
@click.option("--tune", is_flag=True, help="Choose kernel, C and gamma on validation rows.")
@click.option("--precision", type=float, metavar="STEP", help="id3: round to this step, not EADC.")
@click.option("--eadc", is_flag=True, help="id3: apply EADC after --precision.")
@_work_options
def train(as_json: bool, jobs: int | None, scheduler: str | None, **request: Any) -> None:
    """Train a model on a dataset's split, score it and store it.

    id3 (a decision tree) and svm predict a class, and svr predicts a number. A dataset's first
    model becomes its current one; a later one needs promote.

    \b
    Example:
      plantroom train svm gearbox
      plantroom train svr chiller --keep RT
    """
    from plantroom.modeling.training.train import train

    db = open_database()
    with _working("Training", jobs, scheduler) as work:
        run = train(db, **request, **work)
    _report(db, run, as_json)
    next_step(_use(run) if run.is_current else f"promote {run.run_id}")


@click.command()
@_data_options
@_keep_option
@click.option(
    "--max-features", type=int, default=18, metavar="D", help="The largest d. Default: 18."
)
@_kernel_options
@_epsilon_option
@_plot_option
@_work_options
def study(
    as_json: bool, plot: Path | None, jobs: int | None, scheduler: str | None, **request: Any
) -> None:
    """Find out which sensors matter, and how few will do.

    It compares ReliefF-mRMR, ReliefF, mRMR, PCA and all inputs for each number d of inputs, and
    recommends a set that is chosen on validation rows.

    \b
    Example:
      plantroom study chiller --plot study.png
    """
    from shlex import join

    from plantroom.modeling.training.study import study

    db = open_database()
    with _working("Studying", jobs, scheduler) as work:
        run = study(db, **request, **work)
    _report(db, run, as_json, plot)
    words = ["train", run.method, run.dataset, *["--raw"] * request["raw"]]
    given = [name for name in ("kernel", "C", "gamma", "epsilon") if request[name] is not None]
    words += [f"--{name}={request[name]}" for name in given]
    words += [f"--keep={header}" for header in request["keep"]]
    next_step(printable(join(words + [f"--only={header}" for header in run.features])))


@click.command()
@click.argument("method", type=click.Choice(["id3", "svm"]))
@_data_options
@click.option("--sizes", metavar="N,N,...", callback=_sizes, help="The numbers of training rows.")
@_kernel_options
@click.option("--precision", type=float, metavar="STEP", help="id3: the rounding. Default: 0.1.")
@_plot_option
@_work_options
def curve(
    as_json: bool, plot: Path | None, jobs: int | None, scheduler: str | None, **request: Any
) -> None:
    """Show a classifier's accuracy against its number of training rows.

    For id3 it compares EADC with plain rounding. The split stays as it is.

    \b
    Example:
      plantroom curve id3 gearbox --raw --sizes 1000,20000
    """
    from plantroom.modeling.training.curve import curve

    db = open_database()
    with _working("Fitting", jobs, scheduler) as work:
        run = curve(db, **request, **work)
    _report(db, run, as_json, plot)
    next_step("report --out report.html")


@click.command()
@click.argument("dataset", required=False)
@json_option
@db_option
def runs(dataset: str | None, as_json: bool) -> None:
    """List the stored runs, of every dataset or of one.

    \b
    Example:
      plantroom runs gearbox
    """
    from plantroom.modeling.runs.reading import list_runs

    found = list_runs(open_database(), dataset)
    if as_json:
        print_json(found)
    elif found:
        print_runs(found)
    else:
        click.echo("No runs yet.")
    next_step(f"show {found[-1].run_id}" if found else "train --help")


@click.command()
@click.argument("run_id", metavar="RUN", type=int)
@click.option("--sql", "as_sql", is_flag=True, help="Print only a SELECT that applies the tree.")
@click.option(
    "--depth",
    type=click.IntRange(0),
    metavar="N",
    help=f"The levels of a tree to print. Default: all, or {SHOWN_DEPTH} of a large tree.",
)
@_plot_option
@json_option
@db_option
def show(run_id: int, as_sql: bool, depth: int | None, plot: Path | None, as_json: bool) -> None:
    """Show a run: its scores, inputs and settings, and its tree if it has one.

    \b
    Example:
      plantroom show 3
      plantroom show 3 --sql > tree.sql
    """
    from plantroom.modeling.runs.reading import get_run, tree_sql, tree_text

    db = open_database()
    if as_sql:
        select = tree_sql(db, run_id)
        print_json({"run_id": run_id, "sql": select}) if as_json else click.echo(select)
        _draw(db, run_id, plot)
        return
    run = get_run(db, run_id)
    _report(db, run, as_json, plot)
    if "n_leaves" in run.settings and not as_json:
        if depth is None and run.settings["n_leaves"] > SHOWN_LEAVES:
            depth = SHOWN_DEPTH
        click.echo("\n".join(["", *map(printable, tree_text(db, run_id, depth).split("\n"))]))
        if depth is not None and depth < run.settings["depth"]:
            note(f"To see the whole tree, add --depth {run.settings['depth']}.")
    if run.command == "train":
        next_step(_use(run) if run.is_current else f"promote {run.run_id}")


@click.command()
@click.argument("run_id", metavar="RUN", type=int)
@json_option
@db_option
def promote(run_id: int, as_json: bool) -> None:
    """Make a run's model the current one of its dataset.

    To roll back, promote the earlier run. The view model_history lists every change.

    \b
    Example:
      plantroom promote 3
    """
    from plantroom.modeling.runs.models import promote

    change = promote(open_database(), run_id)
    if as_json:
        print_json(change)
    elif change.previous_run_id == run_id:
        click.echo(f"Run {run_id} is already the current model of {change.dataset}.")
    else:
        click.echo(f"Run {run_id} is now the current model of {change.dataset}.")
        click.echo(f"To roll back: plantroom promote {change.previous_run_id}")


def _use(run: "Run") -> str:
    """The command that puts a current model to work."""
    if run.trained_on != run.dataset:
        return f"diagnose FILE --dataset {run.dataset}"
    return f"predict {run.dataset}"


COMMANDS: list[click.Command] = [train, study, curve, runs, show, promote]
