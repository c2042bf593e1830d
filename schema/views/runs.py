"""Views of runs. Each is a plain join, so a condition on run_id reaches the primary key."""

from plantroom.schema.engines import Dialect

_CURRENT = "(SELECT MAX(q.turn) FROM run_promotion q WHERE q.dataset_id = r.dataset_id)"


def _findings(table: str, columns: str, rest: str = "") -> str:
    return f"""
        SELECT f.run_id, d.name AS dataset, {columns}
        FROM {table} f JOIN run r ON r.id = f.run_id JOIN dataset d ON d.id = r.dataset_id
        {rest}"""


def _labels(join: str) -> str:
    return f"""
        {join} run_class a ON a.run_id = f.run_id AND a.code = f.actual
        {join} run_class p ON p.run_id = f.run_id AND p.code = f.predicted"""


def views(dialect: Dialect) -> dict[str, str]:
    """Return each view's SELECT by its name."""
    return {
        "run_summary": f"""
            SELECT r.id AS run_id, d.name AS dataset, r.command, r.method, r.trained_on, r.target,
                   EXISTS (SELECT 1 FROM run_promotion p
                           WHERE p.run_id = r.id AND p.turn = {_CURRENT}) AS is_current,
                   r.n_train, r.n_test, r.n_features,
                   r.accuracy, r.r2, r.mae, r.mae_share, r.rmse, r.cv_rmse, r.nmbe,
                   r.baseline, r.baseline_score,
                   r.train_ratio, r.split_order, r.seed, r.train_size, r.seconds, r.created_at
            FROM run r JOIN dataset d ON d.id = r.dataset_id""",
        "model_history": _findings(
            "run_promotion",
            f"f.turn, r.method, f.turn = {_CURRENT} AS is_current, f.reason, f.promoted_at",
        ),
        "confusion": _findings(
            "run_confusion", "a.label AS actual, p.label AS predicted, f.n_rows", _labels("JOIN")
        ),
        "test_prediction": _findings(
            "run_prediction",
            """g.name AS recording, f.seq, f.ts,
               a.label AS actual_label, p.label AS predicted_label,
               CASE WHEN r.method = 'svr' THEN f.actual END AS actual,
               CASE WHEN r.method = 'svr' THEN f.predicted END AS predicted""",
            f"LEFT JOIN recording g ON g.id = f.recording_id {_labels('LEFT JOIN')}",
        ),
        "feature_ranking": _findings(
            "run_ranking", "f.method, f.position, f.feature, f.weight, f.selected"
        ),
        "excluded_column": _findings("run_exclusion", "f.feature, f.reason"),
        "study_curve": _findings(
            "run_study_point",
            "f.method, f.d, f.r2, f.accuracy, f.validation_score, f.seconds, f.best, f.features",
            "WHERE r.command = 'study'",
        ),
        "selection_trial": _findings(
            "run_study_point",
            "f.d, f.validation_score, f.seconds, f.best AS chosen, f.features",
            "WHERE r.command = 'train'",
        ),
        "learning_curve": _findings(
            "run_curve_point", "r.method, r.trained_on, f.variant, f.n_train, f.accuracy, f.seconds"
        ),
        "tuning_trial": _findings(
            "run_trial", "f.kernel, f.c, f.gamma, f.validation_score, f.seconds, f.chosen"
        ),
        "tree_rule": _findings(
            "run_rule", "f.entry + 1 AS leaf, f.conditions, f.label, f.share, f.n_rows, f.depth"
        ),
    }
