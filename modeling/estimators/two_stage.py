"""ReliefF proposes columns, and mRMR chooses among them."""

from typing import Any, ClassVar

from numpy.typing import NDArray

from plantroom.modeling.estimators.mrmr import BINS, MutualInformation, mrmr_order
from plantroom.modeling.estimators.relief import Floats, ReliefF, best_first
from plantroom.modeling.estimators.selector import Positions, Table, Task

CANDIDATES_PER_CHOICE = 2


def two_stage_order(weights: Floats, table: MutualInformation, d: int) -> Positions:
    """The d columns that mRMR takes from the 2d with the highest Relief weights, best first."""
    return mrmr_order(table, d, best_first(weights)[: CANDIDATES_PER_CHOICE * d])


class ReliefFMRMR(ReliefF):
    """Let ReliefF keep twice as many columns as are wanted, and mRMR drop the redundant half.

    The parameters are those of `ReliefF` and `MRMR`.

    Attributes
    ----------
    feature_importances_ : the Relief weight of every column.
    order_ : the chosen columns, in the order in which mRMR took them.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = ReliefF._parameter_constraints | {
        "n_bins": [BINS]
    }

    def __init__(
        self,
        n_features_to_select: int = 10,
        n_neighbors: int = 10,
        n_iterations: int | None = 1000,
        n_bins: int = 16,
        task: Task = "auto",
        random_state: Any = 0,
    ) -> None:
        super().__init__(n_features_to_select, n_neighbors, n_iterations, task, random_state)
        self.n_bins = n_bins

    def _choose(self, X: Table, y: NDArray[Any]) -> Positions:
        table = MutualInformation(X, y, n_bins=self.n_bins, task=self.task)
        return two_stage_order(self._weigh(X, y), table, self.n_features_to_select)
