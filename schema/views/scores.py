"""Views of verdicts, predictions, energy, sensor health and lineage."""

from plantroom.schema.engines import Dialect
from plantroom.schema.tables.catalog import BLOCK
from plantroom.schema.tables.scores import ENERGY_SUMS, FLAG_COUNTS, WHOLE_ROW, Flag

DIAGNOSIS = """
    SELECT v.id AS diagnosis_id, d.name AS dataset, v.machine, g.name AS recording, v.file,
           v.load_pct, v.verdict, v.share, v.reason, v.n_windows, v.n_rows AS n_samples,
           v.run_id, v.recording_id, v.diagnosed_at
    FROM recording_verdict v JOIN recording g ON g.id = v.recording_id
         JOIN dataset d ON d.id = g.dataset_id"""

SENSOR_HEALTH = f"""
    SELECT d.name AS dataset, c.header AS sensor, h.problem, h.start_ts, h.end_ts,
           (h.last_at - h.first_at) / 3.6e9 AS hours, h.n_rows, h.reading
    FROM sensor_stretch h JOIN dataset d ON d.id = h.dataset_id
         LEFT JOIN dataset_column c ON c.dataset_id = h.dataset_id AND c.position = h.position
    WHERE (h.position = {WHOLE_ROW} OR c.shown = 1) AND EXISTS (
        SELECT 1 FROM dataset_span s
        WHERE s.dataset_id = h.dataset_id
              AND s.last_at >= h.first_at AND s.first_at <= h.last_at)"""

# A run's sources can be unloaded later, so their status is part of the answer.
RUN_LINEAGE = """
    SELECT r.id AS run_id, d.name AS dataset, r.command, r.method, r.trained_on, r.created_at,
           r.train_ratio, r.split_order, r.seed, r.train_size, r.n_train, r.n_test,
           l.id AS load_id, l.path AS file, l.sha256, l.status AS load_status
    FROM run r JOIN dataset d ON d.id = r.dataset_id
         LEFT JOIN run_source s ON s.run_id = r.id
         LEFT JOIN file_load l ON l.id = s.file_load_id"""


def views(dialect: Dialect) -> dict[str, str]:
    """Return each view's SELECT by its name."""
    return {
        "diagnosis": DIAGNOSIS,
        "prediction": _prediction(dialect),
        "energy_daily": _energy(dialect, "day", "day_hours"),
        "energy_weekly": _energy(dialect, "week_start", "week_hours"),
        "sensor_health": SENSOR_HEALTH,
        "run_lineage": RUN_LINEAGE,
    }


def _live_pieces(d: Dialect) -> str:
    """Pieces ``p`` whose rows are all still published, in spans ``s``."""
    return f"""
        scored_piece p {d.ordered_join} dataset_span s
            ON s.dataset_id = p.dataset_id AND s.block = p.first_id {d.div} {BLOCK}
            AND s.first_id <= p.first_id AND s.first_id + s.n_rows >= p.first_id + p.n_rows"""


def _prediction(d: Dialect) -> str:
    flags = " ".join(f"WHEN {flag.value} THEN '{flag.name.lower()}'" for flag in Flag if flag)
    return f"""
        SELECT d.name AS dataset, r.ts, p.day, g.name AS recording,
               CASE d.kind WHEN 'chiller' THEN NULL WHEN 'table' THEN s.seq_base + r.seq
                    ELSE s.first_at + r.row_id - s.first_id END AS seq,
               r.actual, r.predicted,
               CASE d.kind WHEN 'table' THEN NULLIF(s.stratum, '') ELSE g.label END AS actual_label,
               r.predicted_label, CASE r.flag {flags} END AS flag, r.hours, r.trained,
               p.run_id, p.scored_at
        FROM dataset d {d.ordered_join} {_live_pieces(d)}
             LEFT JOIN recording g ON g.id = s.recording_id
             {d.ordered_join} scored_row r
        WHERE p.dataset_id = d.id AND r.dataset_id = p.dataset_id AND r.piece_id = p.first_id"""


def _energy(d: Dialect, period: str, length: str) -> str:
    totals = [f"SUM(p.{name}) AS {name}" for name in ENERGY_SUMS]
    totals += [f"{d.floor(f'SUM(p.{name})')} AS {name}" for name in ("n_rows", *FLAG_COUNTS)]
    sums = f"""
        SELECT d.name AS dataset, p.{period}, MAX(p.{length}) AS length_hours,
               MAX(p.run_id) AS run_id, {", ".join(totals)}
        FROM dataset d {d.ordered_join} {_live_pieces(d)}
        WHERE p.dataset_id = d.id AND p.metered_hours IS NOT NULL
        GROUP BY d.name, p.{period}"""
    # Fewer hours average out less error. The true curve is convex, so its chords err on the
    # wide side.
    band = f"""CASE WHEN judged_hours < 24
        THEN row_band_kwh + (day_band_kwh - row_band_kwh) * judged_hours / 24
        ELSE week_band_kwh
             + (day_band_kwh - week_band_kwh) * {d.greatest}(168 - judged_hours, 0) / 144 END"""
    return f"""
        SELECT dataset, {period}, actual_kwh, actual_kwh - excess_kwh AS expected_kwh, excess_kwh,
               {band} AS band_kwh, 100 * excess_kwh / NULLIF(modelled_kwh, 0) AS bias_pct,
               CASE WHEN excess_kwh IS NULL OR row_band_kwh IS NULL THEN 'unknown'
                    WHEN excess_kwh > {band} THEN 'above'
                    WHEN -excess_kwh > {band} THEN 'below'
                    WHEN 4 * judged_hours < metered_hours THEN 'unknown'
                    ELSE 'within' END AS status,
               {d.least}(metered_hours / length_hours, 1.0) AS coverage,
               {d.least}(judged_hours / length_hours, 1.0) AS judged,
               CASE WHEN trained_hours > 0 THEN 1 ELSE 0 END AS trained,
               modelled_kwh, n_rows, {", ".join(FLAG_COUNTS)}, run_id
        FROM ({sums}) e"""
