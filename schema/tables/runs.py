"""Runs, what they found, and their models."""

import sqlalchemy as sa

from plantroom.schema.tables.base import (
    NAME_LENGTH,
    Chunk,
    Json,
    LongText,
    Moment,
    fixed_table,
    owner,
    serial_id,
)

#: The test scores that have columns of their own, so that SQL can sort by them.
SCORES = ("accuracy", "r2", "mae", "mae_share", "rmse", "cv_rmse", "nmbe")
#: A run's test predictions have the ids from ``run id * IDS_PER_RUN`` on, so they go in in bulk.
IDS_PER_RUN = 2**20
# Only a key spelt INTEGER is SQLite's row id, which the bulk path appends to.
_ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _key(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.Integer, primary_key=True, autoincrement=False)


run = fixed_table(
    "run",
    serial_id(),
    # The dataset that files are loaded into: for a model of windows, the gearbox.
    owner("dataset"),
    # Random, so that storing a run again after a lost connection finds the first attempt.
    sa.Column("token", sa.String(32), nullable=False, unique=True),
    # train, study or curve. Only train leaves a model.
    sa.Column("command", sa.String(16), nullable=False),
    # id3, svm or svr
    sa.Column("method", sa.String(16), nullable=False),
    # The dataset whose split views it read.
    sa.Column("trained_on", sa.String(64), nullable=False),
    sa.Column("target", LongText, nullable=False),
    sa.Column("train_ratio", sa.Double, nullable=False),
    sa.Column("split_order", sa.String(16), nullable=False),
    sa.Column("seed", sa.BigInteger, nullable=False),
    sa.Column("train_size", sa.BigInteger),
    sa.Column("n_train", sa.BigInteger, nullable=False),
    sa.Column("n_test", sa.BigInteger, nullable=False),
    sa.Column("n_features", sa.Integer, nullable=False),
    *(sa.Column(name, sa.Double) for name in SCORES),
    sa.Column("baseline", sa.String(16), nullable=False),
    sa.Column("baseline_score", sa.Double),
    sa.Column("seconds", sa.Double, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    *(
        sa.Column(name, Json, nullable=False)
        for name in ("features", "metrics", "settings", "left_out", "notes", "timings", "versions")
    ),
    sa.UniqueConstraint("dataset_id", "id"),
)

source = fixed_table(
    "run_source",
    owner("run", primary_key=True),
    owner("file_load", primary_key=True),
    sa.UniqueConstraint("file_load_id", "run_id"),
)

model_chunk = fixed_table(
    "run_model",
    owner("run", primary_key=True),
    _key("part"),
    sa.Column("content", Chunk, nullable=False),
)

# A dataset's current model is the one with the highest turn.
promotion = fixed_table(
    "run_promotion",
    owner("dataset", primary_key=True),
    _key("turn"),
    owner("run"),
    sa.Column("reason", LongText, nullable=False),
    sa.Column("promoted_at", Moment, nullable=False),
    sa.UniqueConstraint("run_id", "turn"),
)

label = fixed_table(
    "run_class",
    owner("run", primary_key=True),
    _key("code"),
    sa.Column("label", sa.String(NAME_LENGTH + 16), nullable=False),
)

confusion = fixed_table(
    "run_confusion",
    owner("run", primary_key=True),
    _key("actual"),
    _key("predicted"),
    sa.Column("n_rows", sa.BigInteger, nullable=False),
)

# For a classifier, actual and predicted are codes in run_class.
prediction = fixed_table(
    "run_prediction",
    sa.Column("id", _ROW_ID, primary_key=True, autoincrement=False),
    owner("run"),
    sa.Column("recording_id", sa.Integer),
    sa.Column("seq", sa.BigInteger),
    sa.Column("ts", Moment),
    sa.Column("actual", sa.Double, nullable=False),
    sa.Column("predicted", sa.Double, nullable=False),
    sa.UniqueConstraint("run_id", "id"),
)

# Each table below lists a run's findings of one kind, in the order of `entry`.

ranking = fixed_table(
    "run_ranking",
    owner("run", primary_key=True),
    _key("entry"),
    sa.Column("method", sa.String(16), nullable=False),
    sa.Column("position", sa.Integer, nullable=False),
    sa.Column("feature", LongText, nullable=False),
    sa.Column("weight", sa.Double),
    sa.Column("selected", sa.Boolean, nullable=False),
)

exclusion = fixed_table(
    "run_exclusion",
    owner("run", primary_key=True),
    _key("entry"),
    sa.Column("feature", LongText, nullable=False),
    sa.Column("reason", LongText, nullable=False),
)

study_point = fixed_table(
    "run_study_point",
    owner("run", primary_key=True),
    _key("entry"),
    sa.Column("method", sa.String(16), nullable=False),
    sa.Column("d", sa.Integer, nullable=False),
    sa.Column("r2", sa.Double),
    sa.Column("accuracy", sa.Double),
    sa.Column("validation_score", sa.Double),
    sa.Column("seconds", sa.Double, nullable=False),
    sa.Column("best", sa.Boolean, nullable=False),
    sa.Column("features", Json, nullable=False),
)

curve_point = fixed_table(
    "run_curve_point",
    owner("run", primary_key=True),
    _key("entry"),
    sa.Column("variant", sa.String(16), nullable=False),
    sa.Column("n_train", sa.BigInteger, nullable=False),
    sa.Column("accuracy", sa.Double, nullable=False),
    sa.Column("seconds", sa.Double, nullable=False),
)

trial = fixed_table(
    "run_trial",
    owner("run", primary_key=True),
    _key("entry"),
    sa.Column("kernel", LongText, nullable=False),
    sa.Column("c", sa.Double, nullable=False),
    sa.Column("gamma", sa.Double),
    sa.Column("validation_score", sa.Double),
    sa.Column("seconds", sa.Double, nullable=False),
    sa.Column("chosen", sa.Boolean, nullable=False),
)

rule = fixed_table(
    "run_rule",
    owner("run", primary_key=True),
    _key("entry"),
    sa.Column("conditions", LongText, nullable=False),
    sa.Column("label", sa.String(NAME_LENGTH + 16), nullable=False),
    sa.Column("share", sa.Double, nullable=False),
    sa.Column("n_rows", sa.BigInteger, nullable=False),
    sa.Column("depth", sa.Integer, nullable=False),
)
