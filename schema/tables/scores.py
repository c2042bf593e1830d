"""Verdicts, predictions and sensor health."""

from enum import IntEnum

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

UNUSABLE = "unusable"
#: The place in ``sensor_stretch`` of a gap, which concerns every sensor.
WHOLE_ROW = -1


class Flag(IntEnum):
    """Why a prediction is kept out of the excess. A row gets the lowest that applies."""

    NONE = 0
    BAD_ACTUAL = 1
    OFF = 2
    MISSING = 3
    FROZEN = 4
    OUT_OF_RANGE = 5
    NO_ACTUAL = 6


def _key(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.BigInteger, primary_key=True, autoincrement=False)


verdict = fixed_table(
    "recording_verdict",
    serial_id(),
    owner("recording"),
    owner("run"),
    sa.Column("file", LongText, nullable=False),
    sa.Column("machine", sa.String(NAME_LENGTH), nullable=False),
    sa.Column("load_pct", sa.Double),
    sa.Column("verdict", sa.String(NAME_LENGTH), nullable=False),
    sa.Column("share", sa.Double, nullable=False),
    sa.Column("reason", LongText, nullable=False),
    sa.Column("n_windows", sa.BigInteger, nullable=False),
    # The samples judged. A recording can grow, and a file can be the start of a stored one.
    sa.Column("n_rows", sa.BigInteger, nullable=False),
    sa.Column("diagnosed_at", Moment, nullable=False),
    sa.UniqueConstraint("recording_id", "machine", "run_id", "n_rows"),
    sa.UniqueConstraint("machine", "id"),
)

#: The sums of a piece. ``metered`` rows have a believable target, and ``judged`` rows no flag.
ENERGY_SUMS = (
    "actual_kwh",
    "modelled_kwh",
    "excess_kwh",
    "metered_hours",
    "judged_hours",
    "trained_hours",
    # The half-width that this piece adds to the band of a single row, a day and a week.
    "row_band_kwh",
    "day_band_kwh",
    "week_band_kwh",
)
FLAG_COUNTS = ("n_off", "n_missing", "n_frozen", "n_out_of_range")

# Consecutive stored rows of one span that one model scored: in a log, within one local day.
# A piece counts only while a span holds all of it, so unloading needs no help from scoring,
# and the energy views add up pieces without reading a row.
piece = fixed_table(
    "scored_piece",
    owner("dataset", primary_key=True),
    _key("first_id"),
    sa.Column("n_rows", sa.Integer, nullable=False),
    owner("run"),
    # Of all that its figures depend on besides its own rows and model.
    sa.Column("digest", sa.BigInteger, nullable=False),
    sa.Column("first_at", sa.BigInteger, nullable=False),
    sa.Column("last_at", sa.BigInteger, nullable=False),
    sa.Column("scored_at", Moment, nullable=False),
    sa.Column("day", sa.Date),
    sa.Column("week_start", sa.Date),
    # Clock changes make these differ from 24 and 168.
    sa.Column("day_hours", sa.Double),
    sa.Column("week_hours", sa.Double),
    *(sa.Column(name, sa.Double) for name in ENERGY_SUMS),
    *(sa.Column(name, sa.Integer) for name in FLAG_COUNTS),
    sa.UniqueConstraint("dataset_id", "day", "first_id"),
)

scored_row = fixed_table(
    "scored_row",
    sa.Column("dataset_id", sa.Integer, primary_key=True, autoincrement=False),
    # MySQL would read all of a dataset's rows for each piece if they were joined on a range.
    _key("piece_id"),
    _key("row_id"),
    sa.Column("ts", Moment),
    sa.Column("hours", sa.Double),
    # A table row's place in its file.
    sa.Column("seq", sa.BigInteger),
    sa.Column("predicted", sa.Double),
    sa.Column("actual", sa.Double),
    sa.Column("predicted_label", sa.String(NAME_LENGTH)),
    sa.Column("flag", sa.SmallInteger, nullable=False),
    sa.Column("trained", sa.Boolean, nullable=False),
    sa.ForeignKeyConstraint(
        ["dataset_id", "piece_id"], [piece.c.dataset_id, piece.c.first_id], ondelete="CASCADE"
    ),
)
# Otherwise SQLite keeps the key a second time, in an index.
scored_row.dialect_kwargs["sqlite_with_rowid"] = False

# What a user told `energy` about a log. It is remembered for later runs.
energy_setting = fixed_table(
    "energy_setting",
    owner("dataset", primary_key=True),
    sa.Column("unit", sa.String(16)),
    sa.Column("timezone", sa.String(64)),
)

sensor_stretch = fixed_table(
    "sensor_stretch",
    owner("dataset", primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
    # missing, frozen, out_of_range or gap
    sa.Column("problem", sa.String(16), primary_key=True),
    _key("first_at"),
    sa.Column("last_at", sa.BigInteger, nullable=False),
    sa.Column("start_ts", Moment, nullable=False),
    sa.Column("end_ts", Moment, nullable=False),
    sa.Column("n_rows", sa.BigInteger, nullable=False),
    # The frozen reading, or the one furthest out of range.
    sa.Column("reading", sa.Double),
)

# Where the search for stretches stopped, so that a log that only grew is not read again.
health_scan = fixed_table(
    "health_scan",
    owner("dataset", primary_key=True),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("state", Json, nullable=False),
)
