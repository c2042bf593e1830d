"""`train`: one model from a dataset's split."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from plantroom.modeling.models.extent import Extent
from plantroom.modeling.models.model import Method, Model, Predictor
from plantroom.modeling.models.readable import gain_shares
from plantroom.modeling.runs.record import Run
from plantroom.modeling.runs.storing import store_run
from plantroom.modeling.training.examples import Examples
from plantroom.modeling.training.fits import Pool, fit_kernel, fit_tree
from plantroom.modeling.training.journal import Journal
from plantroom.modeling.training.options import (
    ColumnChoice,
    Features,
    KernelChoice,
    Progress,
    TreeChoice,
    check_features,
    check_method,
)
from plantroom.modeling.training.validation import required_holdout
from plantroom.modeling.trust import fit_trust
from plantroom.schema.database import Database
from plantroom.schema.stored_rows import Floats

if TYPE_CHECKING:
    from plantroom.modeling.kernels.fitting import Fit


def train(
    db: Database,
    method: Method,
    dataset: str,
    *,
    raw: bool = False,
    features: Features | None = None,
    exclude: Sequence[str] = (),
    keep: Sequence[str] = (),
    only: Sequence[str] = (),
    kernel: str | None = None,
    C: float | None = None,
    gamma: float | None = None,
    epsilon: float | None = None,
    tune: bool = False,
    precision: float | None = None,
    eadc: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Run:
    """Fit a model to a dataset's training rows, score it on the test rows, and store both.

    ``method`` is ``id3`` or ``svm`` for a class, and ``svr`` for a number. The keywords are the
    options of ``plantroom train``. A dataset's first model becomes its current one.
    """
    kernel_choice, tree_choice = (
        KernelChoice(kernel, C, gamma, epsilon),
        TreeChoice(precision, eadc),
    )
    specific = vars(kernel_choice) | vars(tree_choice) | {"tune": tune, "features": features}
    check_method(method, ("id3", "svm", "svr"), **specific)
    if features is None:
        features = "auto" if method == "svr" and not only else "all"
    check_features(features)

    journal = Journal("train", method, jobs)
    examples = journal.read(db, dataset, raw, ColumnChoice.of(exclude, keep, only))
    if method == "id3":
        fitted = _tree(journal, examples, tree_choice)
    else:
        fitted = _machine(journal, examples, features, kernel_choice, tune, Pool(jobs, progress))
    return _finish(db, journal, method, fitted)


@dataclass(frozen=True)
class _Fitted:
    examples: Examples
    predictor: Predictor
    #: The eligible inputs that it takes, and the findings for its run.
    columns: tuple[int, ...]
    findings: dict[str, Any]


def _tree(journal: Journal, examples: Examples, choice: TreeChoice) -> _Fitted:
    rows = examples.train
    with journal.fitting("fit"):
        tree, limit = fit_tree(rows.matrix, rows.target, rows.fifths(np.arange(len(rows))), choice)
    journal.settings |= {
        "discretizer": choice.discretizer,
        "precision": choice.precision,
        "min_node_size": limit,
        "n_leaves": tree.n_leaves,
        "depth": tree.depth,
    }
    columns = tuple(range(len(examples.inputs)))
    gains = examples.ranked("gain", gain_shares(tree), tuple(tree.used_columns))
    return _Fitted(
        examples, tree, columns, {"features": examples.headers(columns), "rankings": gains}
    )


def _select(
    journal: Journal, examples: Examples, features: Features, choice: KernelChoice, pool: Pool
) -> tuple[tuple[int, ...], dict[str, Any]]:
    """Return the inputs to fit, and the findings behind that choice."""
    journal.settings["features"] = features
    everything = tuple(range(len(examples.inputs)))
    if features == "all":
        return everything, {"features": examples.headers(everything)}
    from plantroom.modeling.training.selection import select

    if features != "auto" and features > len(everything):
        journal.notes.append(f"Only {len(everything)} inputs are eligible, so all are used.")
    with journal.fitting("select"):
        found = select(examples, features, choice, pool)
    findings = {"rankings": found.rankings, "points": found.points}
    # In the table's order, so that a study's fit of the same set is the same fit.
    return tuple(sorted(found.columns)), findings | {"features": examples.headers(found.columns)}


def _machine(
    journal: Journal,
    examples: Examples,
    features: Features,
    choice: KernelChoice,
    tuned: bool,
    pool: Pool,
) -> _Fitted:
    from plantroom.modeling.models.kernel_predictor import KernelPredictor
    from plantroom.modeling.training.tuning import tune

    columns, findings = _select(
        journal, examples, features, choice, pool.share(0, 0.3 if tuned else 0.9)
    )
    if tuned:
        holdout = required_holdout(examples, "tune").take(columns)
        with journal.fitting("tune"):
            choice, findings["trials"] = tune(holdout, choice, pool.share(0.3, 0.9))
    scaling = examples.scaling.take(columns)
    if not examples.classes:
        examples = examples.without_gaps(columns)
    with journal.fitting("fit"):
        points = scaling.apply(_take(examples.train.matrix, columns))
        fit, units = fit_kernel(points, examples.train.target, choice)
    journal.check_convergence(fit.converged)
    journal.settings |= {"tune": tuned, **_settings(fit)}
    if fit.settings.solver == "nystrom":
        journal.notes.append(
            f"The solver is approximate at this size: all {len(points):,} rows are fitted through "
            f"{len(fit.machine.centres):,} Nyström landmarks."
        )
    predictor = KernelPredictor(scaling, fit.machine, *units.tolist())
    return _Fitted(examples, predictor, columns, findings)


def _settings(fit: "Fit") -> dict[str, Any]:
    names = ["kernel", "C", "gamma", "solver"] + ["epsilon"] * (not fit.machine.n_classes)
    settings = {name: getattr(fit.settings, name) for name in names}
    return settings | {"n_centres": len(fit.machine.centres)}


def _finish(db: Database, journal: Journal, method: Method, fitted: _Fitted) -> Run:
    examples, split = fitted.examples, fitted.examples.split
    model = Model(
        method=method,
        dataset=split.dataset.name,
        kind=split.dataset.kind,
        inputs=tuple(examples.inputs[column] for column in fitted.columns),
        target=examples.target,
        classes=examples.classes,
        limits=examples.limits,
        extent=Extent.of(split.train, split.parameter.split_order),
        predictor=fitted.predictor,
    )
    rows = np.arange(len(examples.test))
    with journal.step("test"):
        predicted = model.predict_matrix(_take(examples.test.matrix, fitted.columns))
        metrics = journal.measure(examples, rows, predicted)
    journal.check_gaps(examples, fitted.columns)
    with journal.step("trust"):
        model = replace(model, extras=fit_trust(model, split, db))
    predictions = journal.predictions(examples, rows, predicted)
    run = journal.close(examples, metrics=metrics, **fitted.findings)
    return store_run(db, run, split.dataset.id, predictions, model)


def _take(matrix: Floats, columns: tuple[int, ...]) -> Floats:
    return matrix if len(columns) == matrix.shape[1] else matrix.take(columns, axis=1)
