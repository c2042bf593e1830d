"""Choosing the kernel, C and gamma on validation rows."""

from dataclasses import replace

from plantroom.modeling.kernels.algebra import Kernel
from plantroom.modeling.kernels.expression import parse_kernel
from plantroom.modeling.runs.record import Trial
from plantroom.modeling.training.fits import Holdout, Pool, attempt
from plantroom.modeling.training.options import KernelChoice
from plantroom.schema.errors import PlantroomError

# The default comes first in each list, and so wins a tie. Kernels of dot products get the smaller
# values of C alone: with a large one they take very long and change little.
C_VALUES = (1.0, 10.0, 0.1, 100.0)
GAMMA_FACTORS = (1.0, 0.3, 3.0, 0.1)
KERNELS = {
    "rbf": (C_VALUES, GAMMA_FACTORS),
    "laplacian": (C_VALUES, GAMMA_FACTORS),
    "poly(degree=2, coef0=1)": (C_VALUES[:3], GAMMA_FACTORS[:2]),
    "linear": (C_VALUES[:3], GAMMA_FACTORS),
}


def tune(holdout: Holdout, given: KernelChoice, pool: Pool) -> tuple[KernelChoice, list[Trial]]:
    """Return the best settings and all that were tried. What the user gave stays fixed."""
    choices = _grid(given, 1 / float(holdout.x_fit.shape[1] * holdout.x_fit.var() or 1.0))
    trials: list[Trial] = pool.map(try_choice, ((holdout, c) for c in choices), len(choices))
    scores = {p: t.validation_score for p, t in enumerate(trials) if t.validation_score is not None}
    if not scores:
        raise PlantroomError("Every setting that was tried overflowed. Give a simpler --kernel.")
    best = max(scores, key=scores.__getitem__)
    trials[best] = replace(trials[best], chosen=True)
    return choices[best], trials


def try_choice(holdout: Holdout, choice: KernelChoice) -> Trial:
    """Fit and score one setting. One that overflows is recorded with no score."""
    setting = str(choice.kernel), choice.C or 1.0, choice.gamma
    try:
        outcome = attempt(holdout, choice)
    except ValueError:
        return Trial(*setting, None, 0.0)
    return Trial(*setting, outcome.score, outcome.seconds)


def _grid(given: KernelChoice, usual_gamma: float) -> list[KernelChoice]:
    kernels = {given.kernel: KERNELS.get(given.kernel, KERNELS["rbf"])} if given.kernel else KERNELS
    choices = []
    for kernel, (c_values, factors) in kernels.items():
        gammas: list[float | None] = [given.gamma]
        if given.gamma is None and _reads_gamma(parse_kernel(kernel)):
            # Three digits, so that a printed setting can be typed back in.
            gammas = [float(f"{usual_gamma * factor:.3g}") for factor in factors]
        for c in [given.C] if given.C else c_values:
            choices += [replace(given, kernel=kernel, C=c, gamma=gamma) for gamma in gammas]
    return choices


def _reads_gamma(kernel: Kernel) -> bool:
    return kernel.with_defaults(1.0, 3, 0.0) != kernel.with_defaults(2.0, 3, 0.0)
