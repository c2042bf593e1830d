"""Scheduled jobs: each run, what it reported, and what it remembers for the next."""

import sqlalchemy as sa

from plantroom.schema.tables.base import (
    NAME_LENGTH,
    Json,
    LongText,
    Moment,
    fixed_table,
    owner,
    serial_id,
)

RUN_COUNTS = ("files_found", "files_loaded", "files_refused", "files_waiting", "rows_loaded")

job = fixed_table(
    "job",
    serial_id(),
    # A job is known by the path of its file. This is the path's digest.
    sa.Column("digest", sa.String(32), nullable=False, unique=True),
    sa.Column("name", LongText, nullable=False),
    sa.Column("path", LongText, nullable=False),
)

job_run = fixed_table(
    "job_run",
    serial_id(),
    owner("job"),
    # running, done, refused, alarm, failed or interrupted
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("exit_code", sa.Integer),
    *(sa.Column(name, sa.BigInteger, nullable=False, default=0) for name in RUN_COUNTS),
    sa.Column("started_at", Moment, nullable=False),
    sa.Column("finished_at", Moment),
    sa.UniqueConstraint("job_id", "id"),
)

job_event = fixed_table(
    "job_event",
    owner("job_run", primary_key=True),
    sa.Column("entry", sa.Integer, primary_key=True, autoincrement=False),
    # note, refused, alarm or failed
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("message", LongText, nullable=False),
)

# Files that need no second look. They go with their dataset, so a drop loads them anew.
job_file = fixed_table(
    "job_file",
    owner("job", primary_key=True),
    # A digest of the file's path, size and modification time, and of its source's options.
    sa.Column("stamp", sa.String(32), primary_key=True),
    # None if the file was refused before its dataset existed.
    owner("dataset", nullable=True),
    # For a refused file, the dataset's columns then. With other columns it may fit.
    sa.Column("refused_by", sa.String(64)),
    # A digest of the problem that was reported, so that it is not reported again.
    sa.Column("said", sa.String(32)),
    sa.UniqueConstraint("dataset_id", "job_id", "stamp"),
)

# Recordings that were loaded and are still to be diagnosed.
job_recording = fixed_table(
    "job_recording",
    owner("job", primary_key=True),
    owner("recording", primary_key=True),
    sa.Column("machine", sa.String(NAME_LENGTH), primary_key=True),
    # Each path that gave the recording, with its load.
    sa.Column("files", Json, nullable=False),
    sa.UniqueConstraint("recording_id", "job_id", "machine"),
)

# What each step last finished with. A step is due when the database no longer matches that.
job_mark = fixed_table(
    "job_mark",
    owner("job", primary_key=True),
    sa.Column("step", sa.String(32), primary_key=True),
    sa.Column("state", LongText, nullable=False),
)
