"""Fitting the envelope and the band beside a model, from its training rows alone."""

from dataclasses import asdict, dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from plantroom.modeling.models.inputs import target_values
from plantroom.modeling.models.model import Model, State
from plantroom.modeling.training.sampling import spread
from plantroom.modeling.trust.band import LEAST_ROWS, Band, Mask, held_out
from plantroom.modeling.trust.envelope import Envelope
from plantroom.modeling.trust.ranges import outside, seen_terms, trusted_range, widened
from plantroom.modeling.trust.windows import by_channel, channels_of, vote_weights
from plantroom.schema.catalog import WINDOWS
from plantroom.schema.database import Database
from plantroom.schema.errors import PlantroomError
from plantroom.schema.rows import Rows, Split, read_split
from plantroom.schema.stored_rows import Floats

# Caps that keep this a small part of a fit, whatever its size.
_REFIT_ROWS = 2_000
_SCORED_ROWS = 20_000
_WINDOW_VALUES = 500_000


@dataclass(frozen=True)
class VibrationTrust:
    """What a gearbox model keeps in order to judge a recording."""

    envelope: Envelope
    #: The labels of the envelope's classes, and the names of its channels.
    classes: list[str]
    channels: list[str]
    #: The lowest and highest trained load, if every training recording had one.
    loads: list[float] | None
    #: For a model of single samples: see ``vote_weights``.
    weights: Floats | None = None


def fit_trust(model: Model, split: Split, db: Database) -> dict[str, State]:
    """Return a model's extras. No test row is looked at.

    A model of raw samples needs ``db``, to read the windows that those samples lie in.
    """
    extras: dict[str, State] = {}
    trust = None
    if model.kind == "windows":
        trust = _fit_envelope(split.train, np.ones(len(split.train), np.bool_))
    elif model.kind == "gearbox":
        trust = _fit_for_samples(model, split, db)
    elif model.kind == "chiller" and (band := _fit_band(model, split.train)):
        extras["band"] = asdict(band), {}
    if trust:
        extras["envelope"] = _to_state(trust)
    if terms := seen_terms(model, split.train):
        extras["terms"] = terms, {}
    return extras


def band_of(model: Model) -> Band | None:
    """Return a model's band, if its training rows were enough for one."""
    return Band(**model.extras["band"][0]) if "band" in model.extras else None


def vibration_trust(model: Model) -> VibrationTrust:
    """Return what was stored beside a gearbox model."""
    if "envelope" not in model.extras:
        raise PlantroomError(
            f"Run {model.run_id} trained on too few whole windows to tell a usable recording from "
            "a faulty one. Train on longer recordings, then promote that run."
        )
    settings, arrays = model.extras["envelope"]
    envelope = Envelope(arrays["means"], arrays["covariances"], settings["limit"])
    names = settings["classes"], settings["channels"], settings["loads"]
    return VibrationTrust(envelope, *names, arrays.get("weights"))


def _to_state(trust: VibrationTrust) -> State:
    settings = {"classes": trust.classes, "channels": trust.channels, "loads": trust.loads}
    arrays = {"means": trust.envelope.means, "covariances": trust.envelope.covariances}
    weights = {} if trust.weights is None else {"weights": trust.weights}
    return settings | {"limit": trust.envelope.limit}, arrays | weights


def _fit_envelope(rows: Rows, trained: Mask) -> VibrationTrust | None:
    if not trained.any():
        return None
    known = channels_of(rows.columns)
    windows = by_channel(rows, known)
    # A channel that few recordings have would leave few complete windows.
    common = np.isnan(windows[trained, :, 0]).mean(axis=0) < 0.5
    windows = windows[:, common]
    complete = np.flatnonzero(trained & ~np.isnan(windows).any(axis=(1, 2)))
    if len(complete) < 2 or not common.any():
        return None
    codes, labels = np.unique(rows.label_codes(rows.classes)[complete], return_inverse=True)
    loads = rows.load_pct[trained]
    return VibrationTrust(
        Envelope.fit(windows[complete], labels, rows.recording_ids[complete]),
        classes=[rows.classes[code] for code in codes],
        channels=[name for name, kept in zip(known, common, strict=True) if kept],
        loads=None if np.isnan(loads).any() else [float(loads.min()), float(loads.max())],
    )


def _fit_for_samples(model: Model, split: Split, db: Database) -> VibrationTrust | None:
    windows = read_split(db, split.dataset.name + WINDOWS, max_values=_WINDOW_VALUES).train
    last = {stretch.recording_id: stretch.last for stretch in model.extent.stretches}
    reach = np.array([last.get(each, -1) for each in windows.recording_ids.tolist()])
    ends = (windows.at + 1) * (split.dataset.settings.window or 1) - 1
    if (trust := _fit_envelope(windows, ends <= reach)) is None:
        return None
    some = spread(len(split.train), _SCORED_ROWS)
    matrix = np.column_stack([each.read(split.train)[some] for each in model.inputs])
    actual = split.train.label_codes(model.classes)[some]
    weights = vote_weights(actual, model.predict_matrix(matrix), len(model.classes))
    return replace(trust, weights=weights)


def _fit_band(model: Model, rows: Rows) -> Band | None:
    """Refit the model without each block of its training period in turn.

    Test rows would be simpler to use, but waste that began there would widen the band that is
    meant to reveal it.
    """
    from plantroom.modeling.kernels.exact import solve_exact
    from plantroom.modeling.kernels.machine import KernelMachine
    from plantroom.modeling.kernels.problem import Problem
    from plantroom.modeling.models.kernel_predictor import KernelPredictor

    fitted = model.predictor
    if not isinstance(fitted, KernelPredictor) or model.limits is None:
        return None
    actual = target_values(rows)
    usable = np.flatnonzero(model.limits.usable(actual))
    usable = usable[spread(len(usable), _SCORED_ROWS)]
    matrix = np.column_stack([each.read(rows)[usable] for each in model.inputs])
    complete = ~np.isnan(matrix).any(axis=1) & ~outside(matrix, *trusted_range(model.inputs))
    if complete.sum() < LEAST_ROWS:
        return None
    at, actual, matrix = rows.at[usable][complete], actual[usable][complete], matrix[complete]
    points = fitted.scaling.apply(matrix)
    targets = (actual - fitted.target_offset) / fitted.target_scale
    kernel, penalty = fitted.machine.kernel, _penalty(fitted.machine.coefficients)

    def predict(known: Mask, unknown: Mask) -> Floats:
        some = np.flatnonzero(known)[spread(int(known.sum()), _REFIT_ROWS)]
        problem = Problem(kernel, points[some], targets[some], penalty, 0.1, False, 1e-2)
        machine = KernelMachine.from_expansions(
            kernel, points[some], [solve_exact(problem)], 0, fitted.machine.error
        )
        answers = machine.decision(points[unknown]) * fitted.target_scale + fitted.target_offset
        # In use, rows beyond the trained range stay out of the excess. So they do here.
        trusted = widened(matrix[known].min(axis=0), matrix[known].max(axis=0))
        return np.where(outside(matrix[unknown], *trusted), np.nan, answers)

    expected = held_out(len(at), predict)
    judged = ~np.isnan(expected)
    return Band.fit(at[judged], actual[judged], expected[judged])


def _penalty(coefficients: ArrayLike) -> float:
    """The C of an exact fit is the bound at which its coefficients pile up. Otherwise take 1."""
    sizes = np.abs(coefficients)
    return float(sizes.max()) if (sizes == sizes.max(initial=0)).sum() > 1 else 1.0
