"""The split parameter, and the catalog of datasets."""

import sqlalchemy as sa

from plantroom.schema.tables.base import NAME_LENGTH, Json, LongText, fixed_table, owner, serial_id

MAX_SEED = 2**31 - 1
MAX_SIZE = 2 * 10**9


def _whole(name: str, low: int, high: int) -> sa.CheckConstraint:
    # SQLite would keep 1.5 in an integer column.
    condition = f"{name} BETWEEN {low} AND {high} AND {name} = ROUND({name})"
    return sa.CheckConstraint(condition, name=f"{name}_is_a_whole_number_from_{low}")


parameter = fixed_table(
    "parameter",
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("train_ratio", sa.Double, nullable=False, server_default=sa.text("0.7")),
    sa.Column("split_order", sa.String(16), nullable=False, server_default="time"),
    sa.Column("seed", sa.BigInteger, nullable=False, server_default=sa.text("0")),
    sa.Column("train_size", sa.BigInteger),
    sa.CheckConstraint("id = 1", name="parameter_has_one_row"),
    sa.CheckConstraint(
        "train_ratio >= 0.000001 AND train_ratio < 1", name="train_ratio_is_between_0_and_1"
    ),
    sa.CheckConstraint("split_order IN ('time', 'random')", name="split_order_is_time_or_random"),
    _whole("seed", 0, MAX_SEED),
    _whole("train_size", 1, MAX_SIZE),
)

dataset = fixed_table(
    "dataset",
    serial_id(),
    sa.Column("name", sa.String(64), nullable=False, unique=True),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("settings", Json, nullable=False),
    # Raised by every change to what is published. Updating it is also the publishers' lock.
    sa.Column("revision", sa.BigInteger, nullable=False),
    # A digest of the columns that the table and views were built from. Whatever changes the
    # columns clears it in the same transaction.
    sa.Column("built", sa.String(64)),
)

dataset_column = fixed_table(
    "dataset_column",
    owner("dataset", primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("header", LongText, nullable=False),
    sa.Column("name", sa.String(64), nullable=False),
    sa.Column("role", sa.String(16), nullable=False),
    sa.Column("is_text", sa.Boolean, nullable=False),
    # False once no load supplies the column, which takes it out of the views.
    sa.Column("shown", sa.Boolean, nullable=False),
)

# Dataset tables hold only doubles. A text cell holds the code of its term.
term = fixed_table(
    "dataset_term",
    owner("dataset", primary_key=True),
    sa.Column("code", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("text", LongText, nullable=False),
)

# A sequence of rows known by its content: a vibration recording, or one file of a table.
recording = fixed_table(
    "recording",
    serial_id(),
    owner("dataset"),
    sa.Column("name", sa.String(NAME_LENGTH + 16), nullable=False),
    sa.Column("machine", sa.String(NAME_LENGTH), nullable=False),
    sa.Column("label", sa.String(NAME_LENGTH)),
    sa.Column("load_pct", sa.Double),
    sa.Column("score_only", sa.Boolean, nullable=False),
    sa.Column("n_rows", sa.BigInteger, nullable=False),
    # A digest of the first rows, to find the recordings that a file may extend.
    sa.Column("head", sa.String(32), nullable=False),
    sa.UniqueConstraint("dataset_id", "name"),
    sa.UniqueConstraint("dataset_id", "head", "id"),
)

#: A table row of a gearbox holds this many consecutive samples. A server's cost for a row far
#: exceeds that for a few values, so this halves the time of a load, and the space.
PACK = 8

# The numbers from 0 to PACK - 1, with which the views take such a row apart.
slot = fixed_table(
    "dataset_slot",
    sa.Column("zero", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("slot", sa.BigInteger, primary_key=True, autoincrement=False),
)

#: A span lies within one block of this many ids, so a row finds its span by equality.
BLOCK = 65_536

# Stored rows never change, and are visible only through spans: runs of consecutive ids.
# Publishing a file adds its spans, in one small transaction.
span = fixed_table(
    "dataset_span",
    owner("dataset", primary_key=True),
    sa.Column("first_id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("n_rows", sa.BigInteger, nullable=False),
    sa.Column("block", sa.BigInteger, nullable=False),
    # What the split divides separately: a recording or a class. Empty for the whole dataset.
    sa.Column("stratum", sa.String(NAME_LENGTH + 16), nullable=False),
    # Where its first and last rows stand: microseconds in a log, otherwise seq.
    sa.Column("first_at", sa.BigInteger, nullable=False),
    sa.Column("last_at", sa.BigInteger, nullable=False),
    # A table's rows store their place in their file; adding this gives seq.
    sa.Column("seq_base", sa.BigInteger, nullable=False),
    sa.Column("recording_id", sa.Integer),
    sa.Column("in_split", sa.Boolean, nullable=False),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.UniqueConstraint("dataset_id", "block", "first_id"),
    sa.UniqueConstraint("dataset_id", "recording_id", "first_id"),
    sa.UniqueConstraint("dataset_id", "last_at", "first_id"),
)
