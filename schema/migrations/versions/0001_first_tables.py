"""Create the fixed tables."""

import sqlalchemy as sa
from alembic import op

from plantroom.schema.tables.base import TABLE_OPTIONS, Chunk, Json, LongText, Moment

revision = "0001"
down_revision = None


def _create(name: str, *parts: sa.schema.SchemaItem, **options: bool) -> None:
    op.create_table(name, *parts, if_not_exists=True, **TABLE_OPTIONS | options)


def upgrade() -> None:
    _create(
        "dataset",
        sa.Column("id", sa.Integer(), autoincrement=True, nullable=False),
        sa.Column("name", sa.String(length=64), nullable=False),
        sa.Column("kind", sa.String(length=16), nullable=False),
        sa.Column("settings", Json(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("built", sa.String(length=64), nullable=True),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name", name="uq_dataset_name"),
        sqlite_autoincrement=True,
    )
    _create(
        "dataset_slot",
        sa.Column("zero", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("slot", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("zero", "slot"),
    )
    _create(
        "file_load",
        sa.Column("id", sa.Integer(), autoincrement=True, nullable=False),
        sa.Column("dataset", sa.String(length=64), nullable=False),
        sa.Column("path", LongText(), nullable=False),
        sa.Column("sha256", sa.String(length=64), nullable=False),
        sa.Column("open_size", sa.BigInteger(), nullable=True),
        sa.Column("options", Json(), nullable=False),
        sa.Column("score_only", sa.Boolean(), nullable=False),
        sa.Column("status", sa.String(length=16), nullable=False),
        sa.Column("running", sa.String(length=64), nullable=True),
        sa.Column("batch_size", sa.Integer(), nullable=False),
        sa.Column("batches", sa.Integer(), nullable=False),
        sa.Column("draft", Json(), nullable=True),
        sa.Column("ids_used", sa.BigInteger(), nullable=False),
        sa.Column("loaded", sa.BigInteger(), nullable=False),
        sa.Column("duplicates", sa.BigInteger(), nullable=False),
        sa.Column("not_data", sa.BigInteger(), nullable=False),
        sa.Column("rejected", sa.BigInteger(), nullable=False),
        sa.Column("null_cells", sa.BigInteger(), nullable=False),
        sa.Column("positions", Json(), nullable=False),
        sa.Column("recording_id", sa.Integer(), nullable=True),
        sa.Column("first_at", sa.BigInteger(), nullable=True),
        sa.Column("last_at", sa.BigInteger(), nullable=True),
        sa.Column("revision", sa.BigInteger(), nullable=True),
        sa.Column("message", LongText(), nullable=True),
        sa.Column("started_at", Moment(), nullable=False),
        sa.Column("finished_at", Moment(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("dataset", "open_size", "id", name="uq_file_load_dataset_open_size_id"),
        sa.UniqueConstraint("dataset", "sha256", "id", name="uq_file_load_dataset_sha256_id"),
        sa.UniqueConstraint("dataset", "status", "id", name="uq_file_load_dataset_status_id"),
        sa.UniqueConstraint("running", name="uq_file_load_running"),
        sqlite_autoincrement=True,
    )
    _create(
        "job",
        sa.Column("id", sa.Integer(), autoincrement=True, nullable=False),
        sa.Column("digest", sa.String(length=32), nullable=False),
        sa.Column("name", LongText(), nullable=False),
        sa.Column("path", LongText(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("digest", name="uq_job_digest"),
        sqlite_autoincrement=True,
    )
    _create(
        "parameter",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("train_ratio", sa.Double(), server_default=sa.text("0.7"), nullable=False),
        sa.Column("split_order", sa.String(length=16), server_default="time", nullable=False),
        sa.Column("seed", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("train_size", sa.BigInteger(), nullable=True),
        sa.CheckConstraint(
            "split_order IN ('time', 'random')", name="split_order_is_time_or_random"
        ),
        sa.CheckConstraint("id = 1", name="parameter_has_one_row"),
        sa.CheckConstraint(
            "seed BETWEEN 0 AND 2147483647 AND seed = ROUND(seed)",
            name="seed_is_a_whole_number_from_0",
        ),
        sa.CheckConstraint(
            "train_ratio >= 0.000001 AND train_ratio < 1", name="train_ratio_is_between_0_and_1"
        ),
        sa.CheckConstraint(
            "train_size BETWEEN 1 AND 2000000000 AND train_size = ROUND(train_size)",
            name="train_size_is_a_whole_number_from_1",
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    _create(
        "dataset_column",
        sa.Column("dataset_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("header", LongText(), nullable=False),
        sa.Column("name", sa.String(length=64), nullable=False),
        sa.Column("role", sa.String(length=16), nullable=False),
        sa.Column("is_text", sa.Boolean(), nullable=False),
        sa.Column("shown", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["dataset.id"], name="fk_dataset_column_dataset_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dataset_id", "position"),
    )
    _create(
        "dataset_span",
        sa.Column("dataset_id", sa.Integer(), nullable=False),
        sa.Column("first_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("n_rows", sa.BigInteger(), nullable=False),
        sa.Column("block", sa.BigInteger(), nullable=False),
        sa.Column("stratum", sa.String(length=216), nullable=False),
        sa.Column("first_at", sa.BigInteger(), nullable=False),
        sa.Column("last_at", sa.BigInteger(), nullable=False),
        sa.Column("seq_base", sa.BigInteger(), nullable=False),
        sa.Column("recording_id", sa.Integer(), nullable=True),
        sa.Column("in_split", sa.Boolean(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["dataset.id"], name="fk_dataset_span_dataset_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dataset_id", "first_id"),
        sa.UniqueConstraint(
            "dataset_id", "block", "first_id", name="uq_dataset_span_dataset_id_block_first_id"
        ),
        sa.UniqueConstraint(
            "dataset_id", "last_at", "first_id", name="uq_dataset_span_dataset_id_last_at_first_id"
        ),
        sa.UniqueConstraint(
            "dataset_id",
            "recording_id",
            "first_id",
            name="uq_dataset_span_dataset_id_recording_id_first_id",
        ),
    )
    _create(
        "dataset_term",
        sa.Column("dataset_id", sa.Integer(), nullable=False),
        sa.Column("code", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("text", LongText(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["dataset.id"], name="fk_dataset_term_dataset_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dataset_id", "code"),
    )
    _create(
        "energy_setting",
        sa.Column("dataset_id", sa.Integer(), nullable=False),
        sa.Column("unit", sa.String(length=16), nullable=True),
        sa.Column("timezone", sa.String(length=64), nullable=True),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["dataset.id"], name="fk_energy_setting_dataset_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dataset_id"),
    )
    _create(
        "file_claim",
        sa.Column("file_load_id", sa.Integer(), nullable=False),
        sa.Column("batch", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("first_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("n_rows", sa.BigInteger(), nullable=False),
        sa.Column("first_at", sa.BigInteger(), nullable=False),
        sa.Column("last_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["file_load_id"],
            ["file_load.id"],
            name="fk_file_claim_file_load_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("file_load_id", "batch", "first_id"),
    )
    _create(
        "file_reject",
        sa.Column("file_load_id", sa.Integer(), nullable=False),
        sa.Column("line", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("text", LongText(), nullable=False),
        sa.Column("reason", LongText(), nullable=False),
        sa.ForeignKeyConstraint(
            ["file_load_id"],
            ["file_load.id"],
            name="fk_file_reject_file_load_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("file_load_id", "line"),
    )
    _create(
        "health_scan",
        sa.Column("dataset_id", sa.Integer(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("state", Json(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["dataset.id"], name="fk_health_scan_dataset_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dataset_id"),
    )
    _create(
        "job_file",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("stamp", sa.String(length=32), nullable=False),
        sa.Column("dataset_id", sa.Integer(), nullable=True),
        sa.Column("refused_by", sa.String(length=64), nullable=True),
        sa.Column("said", sa.String(length=32), nullable=True),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["dataset.id"], name="fk_job_file_dataset_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["job_id"], ["job.id"], name="fk_job_file_job_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("job_id", "stamp"),
        sa.UniqueConstraint(
            "dataset_id", "job_id", "stamp", name="uq_job_file_dataset_id_job_id_stamp"
        ),
    )
    _create(
        "job_mark",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("step", sa.String(length=32), nullable=False),
        sa.Column("state", LongText(), nullable=False),
        sa.ForeignKeyConstraint(
            ["job_id"], ["job.id"], name="fk_job_mark_job_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("job_id", "step"),
    )
    _create(
        "job_run",
        sa.Column("id", sa.Integer(), autoincrement=True, nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("status", sa.String(length=16), nullable=False),
        sa.Column("exit_code", sa.Integer(), nullable=True),
        sa.Column("files_found", sa.BigInteger(), nullable=False),
        sa.Column("files_loaded", sa.BigInteger(), nullable=False),
        sa.Column("files_refused", sa.BigInteger(), nullable=False),
        sa.Column("files_waiting", sa.BigInteger(), nullable=False),
        sa.Column("rows_loaded", sa.BigInteger(), nullable=False),
        sa.Column("started_at", Moment(), nullable=False),
        sa.Column("finished_at", Moment(), nullable=True),
        sa.ForeignKeyConstraint(
            ["job_id"], ["job.id"], name="fk_job_run_job_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("job_id", "id", name="uq_job_run_job_id_id"),
        sqlite_autoincrement=True,
    )
    _create(
        "recording",
        sa.Column("id", sa.Integer(), autoincrement=True, nullable=False),
        sa.Column("dataset_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=216), nullable=False),
        sa.Column("machine", sa.String(length=200), nullable=False),
        sa.Column("label", sa.String(length=200), nullable=True),
        sa.Column("load_pct", sa.Double(), nullable=True),
        sa.Column("score_only", sa.Boolean(), nullable=False),
        sa.Column("n_rows", sa.BigInteger(), nullable=False),
        sa.Column("head", sa.String(length=32), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["dataset.id"], name="fk_recording_dataset_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("dataset_id", "head", "id", name="uq_recording_dataset_id_head_id"),
        sa.UniqueConstraint("dataset_id", "name", name="uq_recording_dataset_id_name"),
        sqlite_autoincrement=True,
    )
    _create(
        "run",
        sa.Column("id", sa.Integer(), autoincrement=True, nullable=False),
        sa.Column("dataset_id", sa.Integer(), nullable=False),
        sa.Column("token", sa.String(length=32), nullable=False),
        sa.Column("command", sa.String(length=16), nullable=False),
        sa.Column("method", sa.String(length=16), nullable=False),
        sa.Column("trained_on", sa.String(length=64), nullable=False),
        sa.Column("target", LongText(), nullable=False),
        sa.Column("train_ratio", sa.Double(), nullable=False),
        sa.Column("split_order", sa.String(length=16), nullable=False),
        sa.Column("seed", sa.BigInteger(), nullable=False),
        sa.Column("train_size", sa.BigInteger(), nullable=True),
        sa.Column("n_train", sa.BigInteger(), nullable=False),
        sa.Column("n_test", sa.BigInteger(), nullable=False),
        sa.Column("n_features", sa.Integer(), nullable=False),
        sa.Column("accuracy", sa.Double(), nullable=True),
        sa.Column("r2", sa.Double(), nullable=True),
        sa.Column("mae", sa.Double(), nullable=True),
        sa.Column("mae_share", sa.Double(), nullable=True),
        sa.Column("rmse", sa.Double(), nullable=True),
        sa.Column("cv_rmse", sa.Double(), nullable=True),
        sa.Column("nmbe", sa.Double(), nullable=True),
        sa.Column("baseline", sa.String(length=16), nullable=False),
        sa.Column("baseline_score", sa.Double(), nullable=True),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("created_at", Moment(), nullable=False),
        sa.Column("features", Json(), nullable=False),
        sa.Column("metrics", Json(), nullable=False),
        sa.Column("settings", Json(), nullable=False),
        sa.Column("left_out", Json(), nullable=False),
        sa.Column("notes", Json(), nullable=False),
        sa.Column("timings", Json(), nullable=False),
        sa.Column("versions", Json(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["dataset.id"], name="fk_run_dataset_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("dataset_id", "id", name="uq_run_dataset_id_id"),
        sa.UniqueConstraint("token", name="uq_run_token"),
        sqlite_autoincrement=True,
    )
    _create(
        "sensor_stretch",
        sa.Column("dataset_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("problem", sa.String(length=16), nullable=False),
        sa.Column("first_at", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("last_at", sa.BigInteger(), nullable=False),
        sa.Column("start_ts", Moment(), nullable=False),
        sa.Column("end_ts", Moment(), nullable=False),
        sa.Column("n_rows", sa.BigInteger(), nullable=False),
        sa.Column("reading", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["dataset.id"], name="fk_sensor_stretch_dataset_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dataset_id", "position", "problem", "first_at"),
    )
    _create(
        "job_event",
        sa.Column("job_run_id", sa.Integer(), nullable=False),
        sa.Column("entry", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("kind", sa.String(length=16), nullable=False),
        sa.Column("message", LongText(), nullable=False),
        sa.ForeignKeyConstraint(
            ["job_run_id"], ["job_run.id"], name="fk_job_event_job_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("job_run_id", "entry"),
    )
    _create(
        "job_recording",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("recording_id", sa.Integer(), nullable=False),
        sa.Column("machine", sa.String(length=200), nullable=False),
        sa.Column("files", Json(), nullable=False),
        sa.ForeignKeyConstraint(
            ["job_id"], ["job.id"], name="fk_job_recording_job_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["recording_id"],
            ["recording.id"],
            name="fk_job_recording_recording_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("job_id", "recording_id", "machine"),
        sa.UniqueConstraint(
            "recording_id", "job_id", "machine", name="uq_job_recording_recording_id_job_id_machine"
        ),
    )
    _create(
        "recording_verdict",
        sa.Column("id", sa.Integer(), autoincrement=True, nullable=False),
        sa.Column("recording_id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("file", LongText(), nullable=False),
        sa.Column("machine", sa.String(length=200), nullable=False),
        sa.Column("load_pct", sa.Double(), nullable=True),
        sa.Column("verdict", sa.String(length=200), nullable=False),
        sa.Column("share", sa.Double(), nullable=False),
        sa.Column("reason", LongText(), nullable=False),
        sa.Column("n_windows", sa.BigInteger(), nullable=False),
        sa.Column("n_rows", sa.BigInteger(), nullable=False),
        sa.Column("diagnosed_at", Moment(), nullable=False),
        sa.ForeignKeyConstraint(
            ["recording_id"],
            ["recording.id"],
            name="fk_recording_verdict_recording_id",
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["run_id"], ["run.id"], name="fk_recording_verdict_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("machine", "id", name="uq_recording_verdict_machine_id"),
        sa.UniqueConstraint(
            "recording_id",
            "machine",
            "run_id",
            "n_rows",
            name="uq_recording_verdict_recording_id_machine_run_id_n_rows",
        ),
        sqlite_autoincrement=True,
    )
    _create(
        "run_class",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("code", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("label", sa.String(length=216), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["run.id"], name="fk_run_class_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "code"),
    )
    _create(
        "run_confusion",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("actual", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("predicted", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("n_rows", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["run.id"], name="fk_run_confusion_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "actual", "predicted"),
    )
    _create(
        "run_curve_point",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("entry", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("variant", sa.String(length=16), nullable=False),
        sa.Column("n_train", sa.BigInteger(), nullable=False),
        sa.Column("accuracy", sa.Double(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["run.id"], name="fk_run_curve_point_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "entry"),
    )
    _create(
        "run_exclusion",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("entry", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("feature", LongText(), nullable=False),
        sa.Column("reason", LongText(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["run.id"], name="fk_run_exclusion_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "entry"),
    )
    _create(
        "run_model",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("part", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("content", Chunk(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["run.id"], name="fk_run_model_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "part"),
    )
    _create(
        "run_prediction",
        sa.Column(
            "id",
            sa.BigInteger().with_variant(sa.Integer(), "sqlite"),
            autoincrement=False,
            nullable=False,
        ),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("recording_id", sa.Integer(), nullable=True),
        sa.Column("seq", sa.BigInteger(), nullable=True),
        sa.Column("ts", Moment(), nullable=True),
        sa.Column("actual", sa.Double(), nullable=False),
        sa.Column("predicted", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["run.id"], name="fk_run_prediction_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("run_id", "id", name="uq_run_prediction_run_id_id"),
    )
    _create(
        "run_promotion",
        sa.Column("dataset_id", sa.Integer(), nullable=False),
        sa.Column("turn", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("reason", LongText(), nullable=False),
        sa.Column("promoted_at", Moment(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["dataset.id"], name="fk_run_promotion_dataset_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["run_id"], ["run.id"], name="fk_run_promotion_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dataset_id", "turn"),
        sa.UniqueConstraint("run_id", "turn", name="uq_run_promotion_run_id_turn"),
    )
    _create(
        "run_ranking",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("entry", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("method", sa.String(length=16), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("feature", LongText(), nullable=False),
        sa.Column("weight", sa.Double(), nullable=True),
        sa.Column("selected", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["run.id"], name="fk_run_ranking_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "entry"),
    )
    _create(
        "run_rule",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("entry", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("conditions", LongText(), nullable=False),
        sa.Column("label", sa.String(length=216), nullable=False),
        sa.Column("share", sa.Double(), nullable=False),
        sa.Column("n_rows", sa.BigInteger(), nullable=False),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["run.id"], name="fk_run_rule_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "entry"),
    )
    _create(
        "run_source",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("file_load_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["file_load_id"],
            ["file_load.id"],
            name="fk_run_source_file_load_id",
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["run_id"], ["run.id"], name="fk_run_source_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "file_load_id"),
        sa.UniqueConstraint("file_load_id", "run_id", name="uq_run_source_file_load_id_run_id"),
    )
    _create(
        "run_study_point",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("entry", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("method", sa.String(length=16), nullable=False),
        sa.Column("d", sa.Integer(), nullable=False),
        sa.Column("r2", sa.Double(), nullable=True),
        sa.Column("accuracy", sa.Double(), nullable=True),
        sa.Column("validation_score", sa.Double(), nullable=True),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("best", sa.Boolean(), nullable=False),
        sa.Column("features", Json(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["run.id"], name="fk_run_study_point_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "entry"),
    )
    _create(
        "run_trial",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("entry", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("kernel", LongText(), nullable=False),
        sa.Column("c", sa.Double(), nullable=False),
        sa.Column("gamma", sa.Double(), nullable=True),
        sa.Column("validation_score", sa.Double(), nullable=True),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("chosen", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["run.id"], name="fk_run_trial_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "entry"),
    )
    _create(
        "scored_piece",
        sa.Column("dataset_id", sa.Integer(), nullable=False),
        sa.Column("first_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("n_rows", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("digest", sa.BigInteger(), nullable=False),
        sa.Column("first_at", sa.BigInteger(), nullable=False),
        sa.Column("last_at", sa.BigInteger(), nullable=False),
        sa.Column("scored_at", Moment(), nullable=False),
        sa.Column("day", sa.Date(), nullable=True),
        sa.Column("week_start", sa.Date(), nullable=True),
        sa.Column("day_hours", sa.Double(), nullable=True),
        sa.Column("week_hours", sa.Double(), nullable=True),
        sa.Column("actual_kwh", sa.Double(), nullable=True),
        sa.Column("modelled_kwh", sa.Double(), nullable=True),
        sa.Column("excess_kwh", sa.Double(), nullable=True),
        sa.Column("metered_hours", sa.Double(), nullable=True),
        sa.Column("judged_hours", sa.Double(), nullable=True),
        sa.Column("trained_hours", sa.Double(), nullable=True),
        sa.Column("row_band_kwh", sa.Double(), nullable=True),
        sa.Column("day_band_kwh", sa.Double(), nullable=True),
        sa.Column("week_band_kwh", sa.Double(), nullable=True),
        sa.Column("n_off", sa.Integer(), nullable=True),
        sa.Column("n_missing", sa.Integer(), nullable=True),
        sa.Column("n_frozen", sa.Integer(), nullable=True),
        sa.Column("n_out_of_range", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["dataset.id"], name="fk_scored_piece_dataset_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["run_id"], ["run.id"], name="fk_scored_piece_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dataset_id", "first_id"),
        sa.UniqueConstraint(
            "dataset_id", "day", "first_id", name="uq_scored_piece_dataset_id_day_first_id"
        ),
    )
    _create(
        "scored_row",
        sa.Column("dataset_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("piece_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("row_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("ts", Moment(), nullable=True),
        sa.Column("hours", sa.Double(), nullable=True),
        sa.Column("seq", sa.BigInteger(), nullable=True),
        sa.Column("predicted", sa.Double(), nullable=True),
        sa.Column("actual", sa.Double(), nullable=True),
        sa.Column("predicted_label", sa.String(length=200), nullable=True),
        sa.Column("flag", sa.SmallInteger(), nullable=False),
        sa.Column("trained", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id", "piece_id"],
            ["scored_piece.dataset_id", "scored_piece.first_id"],
            name="fk_scored_row_dataset_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("dataset_id", "piece_id", "row_id"),
        sqlite_with_rowid=False,
    )
