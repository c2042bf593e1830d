"""Runs, as the terminal shows them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

from plantroom.cli.output import print_table, printable

if TYPE_CHECKING:
    from plantroom.modeling.runs.reading import RunSummary
    from plantroom.modeling.runs.record import Run

_LISTED_INPUTS = 20
_LISTED_TRIALS = 10
_WIDEST_CONFUSION = 12
_SHOWN_SETTINGS = (
    *("kernel", "C", "gamma", "epsilon", "solver", "n_centres"),
    *("discretizer", "precision", "min_node_size", "n_leaves", "depth"),
)


def print_runs(runs: Sequence[RunSummary]) -> None:
    """Print a line for each run."""
    print_table(
        ["run", "dataset", "what", "train", "test", "score", "baseline", "order", "when (UTC)", ""],
        (
            [
                run.run_id,
                run.trained_on,
                run.method if run.command == "train" else f"{run.command} ({run.method})",
                f"{run.n_train:,}",
                f"{run.n_test:,}",
                _score(run.method, run.r2 if run.method == "svr" else run.accuracy),
                _score(run.method, run.baseline_score),
                run.split_order,
                f"{run.created_at:%Y-%m-%d %H:%M}",
                "current" * run.is_current,
            ]
            for run in runs
        ),
    )


def print_run(run: Run) -> None:
    """Print what a run read, and then what it found."""
    _print_heading(run)
    if run.command == "study":
        _print_study(run)
    elif run.command == "curve":
        _print_curve(run)
    else:
        _print_trials(run)
        _print_errors(run) if run.method == "svr" else _print_classes(run)


def _print_heading(run: Run) -> None:
    what = run.method if run.command == "train" else f"{run.command} with {run.method}"
    current = f", the current model of {run.dataset}" * run.is_current
    title = f"Run {run.run_id}: {what} for {run.target} on {run.trained_on}{current}"
    click.secho(printable(title), bold=True)
    _line("Split", run.split.describe())
    files = f"{len(run.load_ids):,} file{'s' * (len(run.load_ids) != 1)}"
    _line("Rows", f"{run.n_train:,} training, {run.n_test:,} test, from {files}")
    _print_omissions(run)
    if run.command != "study":
        _line("Inputs", _names(run.features))
    shown = {name: run.settings.get(name) for name in _SHOWN_SETTINGS}
    if settings := [f"{k} {_setting(v)}" for k, v in shown.items() if v is not None]:
        _line("Settings", ", ".join(settings))
    _line("Time", f"{run.timings['total']:.1f} s")


def _print_omissions(run: Run) -> None:
    for side, name in ("train", "training"), ("test", "test"):
        if counts := sorted(run.left_out[side].items()):
            _line("Left out", f"{name} rows: {', '.join(f'{why} {n:,}' for why, n in counts)}")
    for reason in sorted(set(run.excluded.values())):
        headers = [header for header, why in run.excluded.items() if why == reason]
        _line("Excluded", f"{_names(headers)}: {reason}")


def _print_errors(run: Run) -> None:
    def cells(name: str, scores: dict[str, Any]) -> list[str]:
        mae, rmse = (_amount(scores[key]) for key in ("mae", "rmse"))
        share, cv, bias = (_percent(scores[key]) for key in ("mae_share", "cv_rmse", "nmbe"))
        return [name, _score("svr", scores["r2"]), mae, share, rmse, cv, bias]

    _table(
        ["test rows", "R²", "MAE", "MAE/mean", "RMSE", "CV(RMSE)", "NMBE"],
        [cells(run.method, run.metrics), cells("ridge baseline", run.metrics["baseline"])],
    )


def _print_classes(run: Run) -> None:
    metrics = run.metrics
    majority = _percent(metrics["baseline"]["accuracy"])
    click.echo(f"\nAccuracy {_percent(metrics['accuracy'])} (majority baseline {majority})")
    classes = metrics["classes"]
    width = len(classes) if len(classes) <= _WIDEST_CONFUSION else 0
    _table(
        ["class", "precision", "recall", "rows", *(f"as {c['label']}" for c in classes[:width])],
        (
            [c["label"], _percent(c["precision"]), _percent(c["recall"])]
            + [f"{count:,}" for count in (c["n_rows"], *counts[:width])]
            for c, counts in zip(classes, metrics["confusion"], strict=True)
        ),
    )


def _print_trials(run: Run) -> None:
    scored = [trial for trial in run.trials if trial.validation_score is not None]
    if not scored:
        return
    best = sorted(scored, key=lambda trial: -(trial.validation_score or 0))[:_LISTED_TRIALS]
    _table(
        [f"kernel (best {len(best)} of {len(run.trials)})", "C", "gamma", "validation", ""],
        (
            [
                t.kernel,
                f"{t.c:g}",
                t.gamma,
                _score(run.method, t.validation_score),
                "chosen" * t.chosen,
            ]
            for t in best
        ),
    )


def _print_study(run: Run) -> None:
    name = "R²" if run.method == "svr" else "accuracy"
    methods = run.metrics["methods"]
    scores = {(point.method, point.d): point.score for point in run.points}
    _table(
        ["d", *(each["method"] for each in methods)],
        (
            [d, *(_score(run.method, scores.get((each["method"], d))) for each in methods)]
            for d in sorted({point.d for point in run.points})
        ),
    )
    _table(
        ["method", "best d", f"best {name}", f"mean {name}", "seconds"],
        (
            [
                m["method"],
                m["best_d"],
                *(_score(run.method, m[key]) for key in ("best", "mean")),
                f"{m['seconds']:.2f}",
            ]
            for m in methods
        ),
    )
    _print_recommendation(run, name)


def _print_recommendation(run: Run, score_name: str) -> None:
    recommended, baseline = run.settings["recommended"], run.metrics["baseline"]
    test, trivial = (_score(run.method, m[run.score_name]) for m in (run.metrics, baseline))
    click.echo(
        f"\nRecommended on validation rows: {recommended['method']} with d = {recommended['d']}. "
        f"Test {score_name} "
        + (f"{test} ({baseline['name']} baseline {trivial})" if test else "is undefined.")
    )
    shown = [r for r in run.rankings if r.method == "stability" and (r.selected or r.weight)]
    _table(
        ["sensor", "recommended", "blocks of time that choose it"],
        (
            [each.feature, "yes" * each.selected, f"{each.weight:.0%}"]
            for each in sorted(shown, key=lambda each: not each.selected)
        ),
    )


def _print_curve(run: Run) -> None:
    variants = list(dict.fromkeys(point.variant for point in run.curve))
    found = {(point.variant, point.n_train): point for point in run.curve}
    _table(
        ["training rows", *variants, "seconds"],
        (
            [
                f"{size:,}",
                *(_percent(found[variant, size].accuracy) for variant in variants),
                f"{sum(found[variant, size].seconds for variant in variants):.2f}",
            ]
            for size in run.settings["sizes"]
        ),
    )
    click.echo(f"\nMajority baseline {_percent(run.metrics['baseline']['accuracy'])}")


def _table(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    click.echo()
    print_table(headers, rows)


def _line(label: str, text: str) -> None:
    click.echo(f"{label:<10}{printable(text)}")


def _names(headers: Sequence[str]) -> str:
    if len(headers) <= _LISTED_INPUTS:
        return ", ".join(headers)
    return f"{len(headers)}: {', '.join(headers[:3])}, …, {headers[-1]}"


def _setting(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def _score(method: str, value: float | None) -> str:
    return f"{value:.4f}" if method == "svr" and value is not None else _percent(value)


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.2%}"
