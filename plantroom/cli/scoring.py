"""Commands that put a model to work: diagnose, predict, energy and health."""

from __future__ import annotations

from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plantroom.cli import reading
from plantroom.cli.loading import finish_loading
from plantroom.cli.output import next_step, note, print_json, print_table, progress_bar
from plantroom.cli.shell import db_option, json_option, open_database

if TYPE_CHECKING:
    from plantroom.modeling.scoring.predictions import Predicted, Prediction
    from plantroom.modeling.scoring.totals import EnergyDay, EnergyWeek

SHOWN_ROWS, SHOWN_DAYS, SHOWN_WEEKS, SHOWN_STRETCHES = 20, 14, 13, 40

_DAY = click.DateTime(["%Y-%m-%d"])
all_option = click.option("--all", "show_all", is_flag=True, help="Do not shorten the listing.")


@click.command()
@reading.paths_argument
@click.option("--dataset", metavar="NAME", help="Whose model to use. Default: the only gearbox.")
@click.option("--machine", metavar="NAME", help="Which gearbox it is. Default: the dataset.")
@click.option("--load", "load_pct", type=float, metavar="PCT", help="The load, in percent.")
@reading.format_options
@json_option
@db_option
def diagnose(paths: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Give each vibration recording a verdict, and the reason for it.

    A recording that is too short, dead, clipped or unlike anything in training is unusable.
    The files are stored but join no split, and a label in a name is ignored.

    \b
    Example:
      plantroom diagnose tonight.csv --machine conveyor-2 --load 50
    """
    from plantroom import scoring

    with progress_bar("Diagnosing") as progress:
        result = scoring.diagnose(open_database(), paths, progress=progress, **options)
    if as_json:
        print_json(result.verdicts)
    else:
        rows = [
            (load.file, each.verdict, f"{each.share:.0%}", each.reason)
            for load, each in zip(result.loads, result.verdicts, strict=True)
        ]
        print_table(["file", "verdict", "share", "reason"], rows)
    finish_loading(result.loads, "report --out report.html")


@click.command()
@click.argument("dataset")
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=reading.FILE)
@click.option("--rescore", is_flag=True, help="Replace the predictions of earlier models too.")
@reading.replace_option
@reading.format_options
@reading.time_options
@reading.names_option
@all_option
@json_option
@db_option
def predict(
    dataset: str,
    paths: tuple[Path, ...],
    rescore: bool,
    show_all: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Score stored rows, or those of some files, with the current model.

    Only new rows are scored, and the view `prediction` keeps the results. Files are stored but
    join no split.

    \b
    Example:
      plantroom predict chiller september.csv
    """
    from plantroom.modeling.scoring import predictions

    if (fields := reading.request_fields(options)) and not paths:
        raise click.UsageError("Options on how to read a file need a PATH. Name the files.")
    db = open_database()
    with progress_bar("Predicting") as progress:
        if paths:
            from plantroom.scoring import predict_files

            found = predict_files(db, dataset, paths, rescore=rescore, progress=progress, **fields)
            result, loads = found.predicted, found.loads
        else:
            result, loads = predictions.predict(db, dataset, rescore=rescore, progress=progress), []
    limit = None if show_all or as_json else SHOWN_ROWS + 1
    rows = [
        row
        for load in loads
        if load.load_id is not None and load.status != "refused"
        for row in predictions.read_predictions(db, result.dataset, load.load_id, limit)
    ]
    if as_json:
        print_json(asdict(result) | ({"predictions": list(map(vars, rows))} if paths else {}))
    else:
        _print_predictions(rows, show_all)
        flags = ", ".join(f"{n:,} {flag.replace('_', ' ')}" for flag, n in result.flagged.items())
        click.echo(f"Scored {result.n_new:,} rows of {result.dataset} with run {result.run_id}.")
        if flags:
            click.echo(f"Flagged: {flags}.")
    _note_earlier(result)
    finish_loading(loads, 'sql "SELECT * FROM prediction LIMIT 10"')


@click.command()
@click.argument("dataset")
@click.option("--unit", metavar="U", help="kW, or kWh in each row. Default: from the header.")
@click.option("--timezone", metavar="Z", help="The plant's zone, for a log in UTC.")
@click.option("--since", type=_DAY, metavar="DAY", help="The first day, such as 2024-08-19.")
@click.option("--until", type=_DAY, metavar="DAY", help="The last day.")
@all_option
@json_option
@db_option
def energy(
    since: datetime | None, until: datetime | None, show_all: bool, as_json: bool, **options: Any
) -> None:
    """Compare the energy used with what the model expects, by day and by week.

    New rows are scored first. Rows that the model cannot judge count as used, but never as
    excess. --unit and --timezone are remembered.

    \b
    Example:
      plantroom energy chiller --since 2024-08-19
    """
    from plantroom.modeling.scoring import consumption

    options |= {"since": since and since.date(), "until": until and until.date()}
    with progress_bar("Predicting") as progress:
        result = consumption.energy(open_database(), progress=progress, **options)
    if as_json:
        print_json(result)
    elif not result.days:
        click.echo(f"{result.dataset} has no rows in that period.")
    else:
        whole = show_all or since is not None
        days = result.days if whole else result.days[-SHOWN_DAYS:]
        weeks = result.weeks if whole else result.weeks[-SHOWN_WEEKS:]
        _print_energy("day", [(each.day, each) for each in days])
        click.echo()
        _print_energy("week of", [(each.week_start, each) for each in weeks])
        zone = f", and days are those of {result.timezone}" if result.timezone else ""
        meaning = "the energy of each row" if result.unit.endswith("h") else "power"
        click.echo(f"\nThe target is read as {meaning}, in {result.unit}{zone}.")
        for episode in result.episodes:
            click.echo(f"Sustained excess: {episode.describe()}.")
        if len(days) < len(result.days):
            note(f"These are the latest of {len(result.days):,} days. --all shows every one.")
    _note_earlier(result.predicted)
    next_step(f"health {result.dataset}")


@click.command()
@click.argument("dataset")
@all_option
@json_option
@db_option
def health(dataset: str, show_all: bool, as_json: bool) -> None:
    """List the stretches in which a log's sensors were missing, frozen or out of range.

    It needs no model, so it is worth a look before training.

    \b
    Example:
      plantroom health chiller
    """
    from plantroom.modeling.scoring.health import sensor_health

    found = sensor_health(open_database(), dataset)
    if as_json:
        print_json(found)
    elif not found:
        click.echo("No sensor is missing, frozen or out of range, and the log has no gap.")
    else:
        longest = sorted(found, key=lambda each: -each.hours)[
            : None if show_all else SHOWN_STRETCHES
        ]
        rows = [
            (
                *(each.sensor or "(all)", each.problem, each.start_ts, each.end_ts),
                *(f"{each.hours:,.1f}", f"{each.n_rows:,}", _number(each.reading, "g")),
            )
            for each in sorted(longest, key=lambda each: each.start_ts)
        ]
        print_table(["sensor", "problem", "start", "end", "hours", "rows", "reading"], rows)
        if len(rows) < len(found):
            note(f"These are the longest of {len(found):,} stretches. --all shows every one.")
    next_step("report --out report.html")


def _number(value: float | None, spec: str) -> str | None:
    return None if value is None else format(value, spec)


def _print_energy(title: str, periods: list[tuple[object, EnergyDay | EnergyWeek]]) -> None:
    def remarks(each: EnergyDay | EnergyWeek) -> str:
        flags = ("off", "missing", "frozen", "out_of_range")
        counts = [(getattr(each, f"n_{flag}"), flag.replace("_", " ")) for flag in flags]
        return ", ".join(["trained"] * each.trained + [f"{n:,} {f}" for n, f in counts if n])

    rows = [
        (
            *(start, _number(each.actual_kwh, ",.0f"), _number(each.expected_kwh, ",.0f")),
            _number(each.excess_kwh, "+,.0f"),
            None if each.band_kwh is None else f"±{each.band_kwh:,.0f}",
            None if each.bias_pct is None else f"{each.bias_pct:+.1f}%",
            *(each.status, f"{each.coverage:.0%}", f"{each.judged:.0%}", remarks(each)),
        )
        for start, each in periods
    ]
    figures = ["actual kWh", "expected", "excess", "90% band", "bias", "status"]
    print_table([title, *figures, "coverage", "judged", "rows"], rows)


def _print_predictions(rows: list[Prediction], show_all: bool) -> None:
    shown = [vars(row) for row in (rows if show_all else rows[:SHOWN_ROWS])]
    names = ("ts", "recording", "seq", "actual", "predicted", "actual_label", "predicted_label")
    filled = [name for name in (*names, "flag") if any(row[name] is not None for row in shown)]
    if shown:
        cells = [
            [_number(row[n], ".6g") if isinstance(row[n], float) else row[n] for n in filled]
            for row in shown
        ]
        print_table([name.replace("_", " ") for name in filled], cells)
    if len(shown) < len(rows):
        note(f"These are the first {len(shown)} rows. --all shows every one.")


def _note_earlier(result: Predicted) -> None:
    if result.n_earlier:
        note(
            f"{result.n_earlier:,} rows keep the predictions of an earlier model. To use run "
            f"{result.run_id} for them too: plantroom predict {result.dataset} --rescore"
        )


COMMANDS: list[click.Command] = [diagnose, predict, energy, health]
