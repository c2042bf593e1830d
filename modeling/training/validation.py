"""The training rows that are held out to choose inputs and settings on."""

import numpy as np

from plantroom.modeling.training.examples import Examples
from plantroom.modeling.training.fits import Holdout
from plantroom.modeling.training.sampling import spread
from plantroom.schema.errors import PlantroomError

#: A search makes dozens of fits, so each gets no more training rows than this.
SEARCH_ROWS = 12_500


def validation_holdout(examples: Examples) -> Holdout:
    """Hold out the last fifth of the training rows: of each recording, each class or the log."""
    train = examples.train
    rows = spread(len(train), SEARCH_ROWS)
    last = train.fifths(rows) == 4
    return Holdout.scaled(examples.scaling, train.at(rows[~last]), train.at(rows[last]))


def can_validate(holdout: Holdout) -> bool:
    """Whether the held-out rows can tell one model from another."""
    return len(np.unique(holdout.y_score)) > 1


def required_holdout(examples: Examples, purpose: str) -> Holdout:
    """Like :func:`validation_holdout`, for work that makes no sense without a useful one."""
    if can_validate(holdout := validation_holdout(examples)):
        return holdout
    raise PlantroomError(
        f"The last fifth of the training rows of {examples.split.dataset.name} is too small or "
        f"too uniform to {purpose} on. Load more rows, or raise the split's ratio or size."
    )
