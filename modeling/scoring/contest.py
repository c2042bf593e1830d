"""Promoting a retrained model only if it has earned it."""

from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.modeling.models.model import Model
from plantroom.modeling.runs.models import (
    current_model,
    current_run_id,
    load_model,
    lock_models,
    record_promotion,
)
from plantroom.modeling.scoring.evidence import Examiner
from plantroom.modeling.scoring.excess import Episode, sustained_excess
from plantroom.modeling.scoring.flags import answer, columns_read
from plantroom.modeling.scoring.health import frozen_periods
from plantroom.modeling.scoring.layout import Layout
from plantroom.modeling.scoring.metering import Metering, read_metering
from plantroom.modeling.scoring.predictions import predict
from plantroom.modeling.scoring.timeline import Periods, local_days
from plantroom.modeling.scoring.totals import read_days
from plantroom.schema.catalog import Dataset, get_dataset
from plantroom.schema.database import Database
from plantroom.schema.rows import Rows
from plantroom.schema.stored_rows import Floats, Integers
from plantroom.schema.tables.catalog import recording
from plantroom.schema.tables.scores import Flag

#: Fewer rows or windows than this cannot show that one model is the better.
LEAST_ROWS = 20


@dataclass(frozen=True)
class Outcome:
    """Whether a challenger became the current model, and why."""

    run_id: int
    promoted: bool
    reason: str
    #: The run that was current before.
    against: int | None


def challenge(db: Database, run_id: int) -> Outcome:
    """Promote a run's model if it beats the current one on rows that neither trained on.

    A chiller model that trained on a period of sustained excess is never promoted, since it
    would expect the waste. To find such periods, the current model first scores what is new.
    """
    challenger = load_model(db, run_id)
    holder = current_model(db, challenger.dataset)
    if holder.run_id == run_id:
        return Outcome(run_id, False, f"run {run_id} is the current model already", run_id)
    if holder.kind == "chiller":
        predict(db, holder.dataset)
    with db.read() as conn:
        dataset = get_dataset(conn, get_dataset(conn, holder.dataset).source_name)
        won, reason = _contest(conn, dataset, challenger, holder)

    def take_over() -> bool:
        with db.write() as conn:
            lock_models(conn, dataset.id)
            if (current := current_run_id(conn, dataset.id)) == holder.run_id:
                record_promotion(conn, dataset.id, run_id, reason)
            return current in (holder.run_id, run_id)

    if won and not db.retrying(take_over):
        won, reason = False, f"another model replaced run {holder.run_id} during the comparison"
    return Outcome(run_id, won, reason, holder.run_id)


def _contest(conn: Connection, dataset: Dataset, new: Model, old: Model) -> tuple[bool, str]:
    episodes: list[Episode] = []
    if dataset.kind == "chiller":
        metering = read_metering(conn, dataset)
        if metering.unit is None:
            return False, (
                f"excess cannot be ruled out while the unit of {dataset.name} is unknown; set it: "
                f"plantroom energy {dataset.name} --unit kW"
            )
        episodes = sustained_excess(read_days(conn, dataset.name))
        if wasteful := _trained_on_any(new, episodes, metering):
            period = f"{wasteful.first_day} to {wasteful.last_day}"
            return False, f"run {new.run_id} trained on {period}, which is flagged for excess"
    if dataset.is_vibration:
        losses, things = _window_errors(conn, dataset, (new, old)), "windows"
    else:
        losses, things = _row_errors(conn, dataset, (new, old), episodes), "rows"
    common = f"{losses.shape[1]:,} {things} that neither model trained on"
    if losses.shape[1] < LEAST_ROWS:
        return False, f"only {common} can be compared, and it takes {LEAST_ROWS}"
    ours, theirs = losses.mean(axis=1)
    scores = [f"{1 - e:.2%}" if new.classes else f"{np.sqrt(e):.4g}" for e in (ours, theirs)]
    return bool(ours < theirs), (
        f"run {new.run_id} {'beats' if ours < theirs else 'does not beat'} run {old.run_id}: "
        f"{'accuracy' if new.classes else 'RMSE'} {scores[0]} against {scores[1]} on {common}"
    )


def _dates(at: Integers, metering: Metering) -> np.ndarray:
    days, places = local_days(at, metering.zone)
    return np.array([each.day for each in days], "datetime64[D]")[places]


def _trained_on_any(model: Model, episodes: list[Episode], metering: Metering) -> Episode | None:
    (stretch,) = model.extent.stretches
    first, last = _dates(np.array([stretch.first, stretch.last]), metering).tolist()
    return next((e for e in episodes if e.touches(first, last)), None)


def _window_errors(conn: Connection, gearbox: Dataset, models: tuple[Model, Model]) -> Floats:
    """Windows are what a model of windows and a model of samples can both vote on."""
    examiners, errors = [Examiner(conn, model) for model in models], [np.empty((2, 0))]
    labelled = recording.c.dataset_id == gearbox.id, recording.c.label.is_not(None)
    for each in conn.execute(sa.select(recording).where(*labelled)).all():
        ballots = [examiner.ballot(each.id, each.load_pct) for examiner in examiners]
        wrong = [
            np.array(model.classes)[ballot.votes] != each.label
            for model, ballot in zip(models, ballots, strict=True)
        ]
        errors.append(np.array(wrong, np.float64)[:, ~(ballots[0].trained | ballots[1].trained)])
    return np.hstack(errors)


def _row_errors(
    conn: Connection, dataset: Dataset, models: tuple[Model, Model], episodes: list[Episode]
) -> Floats:
    """Return each model's loss on each row that makes a fair test of both."""
    columns = list({column for model in models for column in columns_read(model, dataset)})
    frozen, metering = frozen_periods(conn, dataset, columns), read_metering(conn, dataset)
    errors = [np.empty((2, 0))]
    for rows in Layout(conn, dataset).stream(columns):
        fair = ~(models[0].extent.covers(rows) | models[1].extent.covers(rows))
        if episodes:  # There, the model that expects too much would win.
            dates = _dates(rows.at, metering)
            for each in episodes:
                fair &= (dates < each.first_day) | (dates > each.last_day)
        if fair.any():
            losses = np.array([_losses(model, rows, frozen) for model in models])
            errors.append(losses[:, fair & ~np.isnan(losses).any(axis=0)])
    return np.hstack(errors)


def _losses(model: Model, rows: Rows, frozen: Periods) -> Floats:
    """Return NaN for a row with no true answer. A row out of a model's range counts against it."""
    answers = answer(model, rows, frozen)
    if model.classes:
        labelled = rows.label_codes(rows.classes) >= 0
        return np.where(labelled, answers.predicted != rows.label_codes(model.classes), np.nan)
    unfit = np.isin(answers.flags, [Flag.BAD_ACTUAL, Flag.OFF, Flag.FROZEN])
    return np.where(unfit, np.nan, (answers.actual - answers.predicted) ** 2)
