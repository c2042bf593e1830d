"""What was loaded from which file, and what was refused."""

import sqlalchemy as sa

from plantroom.schema.tables.base import Json, LongText, Moment, fixed_table, owner, serial_id

#: The rows that a load writes have the ids from ``load id * IDS_PER_LOAD`` on.
IDS_PER_LOAD = 2**32
COUNTS = ("loaded", "duplicates", "not_data", "rejected", "null_cells")

load = fixed_table(
    "file_load",
    serial_id(),
    # By name, since a refused first file leaves a record but no dataset.
    sa.Column("dataset", sa.String(64), nullable=False),
    sa.Column("path", LongText, nullable=False),
    sa.Column("sha256", sa.String(64), nullable=False),
    # The file's size, if its last line had no end.
    sa.Column("open_size", sa.BigInteger),
    sa.Column("options", Json, nullable=False),
    sa.Column("score_only", sa.Boolean, nullable=False),
    # loading, loaded, refused, superseded, unloaded, or abandoned until its rows are swept
    sa.Column("status", sa.String(16), nullable=False),
    # A digest of dataset and content while loading, so that racing loaders share one row.
    sa.Column("running", sa.String(64), unique=True),
    sa.Column("batch_size", sa.Integer, nullable=False),
    # The checkpoint: batches committed, and what they add to the dataset.
    sa.Column("batches", sa.Integer, nullable=False, default=0),
    sa.Column("draft", Json(none_as_null=True)),
    sa.Column("ids_used", sa.BigInteger, nullable=False, default=0),
    *(sa.Column(name, sa.BigInteger, nullable=False, default=0) for name in COUNTS),
    # The catalog positions of the columns that the file supplies.
    sa.Column("positions", Json, nullable=False),
    sa.Column("recording_id", sa.Integer),
    # The first and last row that it vouches for: microseconds in a log, otherwise seq.
    sa.Column("first_at", sa.BigInteger),
    sa.Column("last_at", sa.BigInteger),
    # The dataset's revision that published it, or that took it out again.
    sa.Column("revision", sa.BigInteger),
    sa.Column("message", LongText),
    sa.Column("started_at", Moment, nullable=False),
    sa.Column("finished_at", Moment),
    sa.UniqueConstraint("dataset", "sha256", "id"),
    sa.UniqueConstraint("dataset", "open_size", "id"),
    sa.UniqueConstraint("dataset", "status", "id"),
)

reject = fixed_table(
    "file_reject",
    owner("file_load", primary_key=True),
    sa.Column("line", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("text", LongText, nullable=False),
    sa.Column("reason", LongText, nullable=False),
)

# Runs of stored log rows that equal a file's rows in the file's columns, whoever wrote them.
# They let unload keep what another file also supplied, with no row stored twice.
claim = fixed_table(
    "file_claim",
    owner("file_load", primary_key=True),
    sa.Column("batch", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("first_id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("n_rows", sa.BigInteger, nullable=False),
    sa.Column("first_at", sa.BigInteger, nullable=False),
    sa.Column("last_at", sa.BigInteger, nullable=False),
)
