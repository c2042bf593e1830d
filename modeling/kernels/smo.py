"""Sequential minimal optimisation on a working set whose kernel matrix fits in the cache.

Pairs are chosen with second-order information: Fan, Chen and Lin, "Working set selection using
second order information for training support vector machines", JMLR 6 (2005).
"""

from plantroom.modeling.compiled import compiled
from plantroom.modeling.kernels.lanes import (
    filled,
    larger,
    largest,
    load,
    multiply_add,
    store,
    tag_of_largest,
    tagged,
    width,
)
from plantroom.modeling.kernels.loops import Floats

# Stands for infinity, which has no spare bits to tag.
BLOCKED = 1e30
# Stands for a pair's curvature where that is not positive: duplicate rows, or a sigmoid kernel.
_FLAT = 1e-12


@compiled(_nrt=False)
def optimise(
    gram: Floats,
    scratch: Floats,
    beta: Floats,
    lower: Floats,
    upper: Floats,
    epsilon: float,
    unit: float,
    tol: float,
    most_steps: int,
) -> int:
    """Improve `beta` in place until no pair violates optimality by `tol`; return the steps taken.

    The rows of `scratch` are the residuals, what to add to them for the gain from raising each
    beta and the loss from lowering it, and the diagonal of `gram`. All but the diagonal, and
    `epsilon` and `tol` too, are in multiples of `unit`, which keeps them in range for float32.
    """
    residual, rise, fall, diagonal = scratch[0], scratch[1], scratch[2], scratch[3]
    size = gram.shape[1]
    i = j = 0
    moved = 0.0
    for steps in range(most_steps):
        best = filled(gram, -2 * BLOCKED)
        for at in range(0, size, width(gram)):
            change = load(gram, j * size + at) - load(gram, i * size + at)
            updated = multiply_add(change, moved, load(residual, at))
            store(residual, at, updated)
            best = larger(best, tagged(updated + load(rise, at), at))
        i = min(tag_of_largest(best), len(beta) - 1)  # In bounds even after an overflow.
        top = residual[i] + rise[i]

        best = widest = filled(gram, 0.0)
        for at in range(0, size, width(gram)):
            gap = larger(top - (load(residual, at) + load(fall, at)), 0.0)
            bend = multiply_add(load(gram, i * size + at), -2.0, load(diagonal, at) + diagonal[i])
            widest = larger(widest, gap)
            best = larger(best, tagged(gap * gap / larger(bend, _FLAT), at))
        j = min(tag_of_largest(best), len(beta) - 1)
        slope = top - (residual[j] + fall[j])
        if largest(widest) <= tol or not slope > 0:
            return steps

        # The slope of epsilon·|beta| changes at zero, so a step stops there as at a bound.
        ceiling = 0.0 if beta[i] < 0 else upper[i]
        floor = 0.0 if beta[j] > 0 else lower[j]
        curvature = max(diagonal[i] + diagonal[j] - 2.0 * gram[i, j], _FLAT)
        headroom, legroom = ceiling - beta[i], beta[j] - floor
        step = min(slope * unit / curvature, min(headroom, legroom))
        beta[i] = ceiling if step == headroom else beta[i] + step
        beta[j] = floor if step == legroom else beta[j] - step
        moved = step / unit
        for k in (i, j):
            rise[k] = -BLOCKED if beta[k] >= upper[k] else epsilon if beta[k] < 0 else -epsilon
            fall[k] = BLOCKED if beta[k] <= lower[k] else -epsilon if beta[k] > 0 else epsilon
    return most_steps
