"""A run and its findings, as `train`, `study` and `curve` return them and `show` reads them."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from plantroom.schema.parameter import Parameter


@dataclass(frozen=True)
class Ranking:
    """One input's place by one method."""

    #: ``relieff``, ``mrmr``, ``relieff-mrmr``, ``gain`` (a tree's), or ``stability``, whose
    #: weight is the share of blocks of time in which the input was chosen.
    method: str
    position: int
    feature: str
    weight: float | None
    selected: bool


@dataclass(frozen=True)
class StudyPoint:
    """The test score of one method with d inputs: ``r2`` for a number, else ``accuracy``."""

    method: str
    d: int
    r2: float | None
    accuracy: float | None
    validation_score: float | None
    #: Choosing the inputs, fitting and predicting, as if this point were the only one.
    seconds: float
    #: Whether this is the peak of the method's curve. The recommendation does not go by it.
    best: bool
    features: list[str]

    @property
    def score(self) -> float | None:
        """Whichever test score it has."""
        return self.accuracy if self.r2 is None else self.r2


@dataclass(frozen=True)
class CurvePoint:
    """The test accuracy from so many training rows."""

    #: ``svm``, or for a tree ``eadc`` or ``rounding``.
    variant: str
    n_train: int
    accuracy: float
    seconds: float


@dataclass(frozen=True)
class Trial:
    """One setting that tuning tried. It has no score if the fit failed."""

    kernel: str
    c: float
    gamma: float | None
    validation_score: float | None
    seconds: float
    chosen: bool = False


@dataclass(frozen=True, kw_only=True)
class Run:
    """What one command found."""

    run_id: int = 0
    command: Literal["train", "study", "curve"]
    method: str
    #: The dataset that files are loaded into, and the one whose split views were read.
    dataset: str
    trained_on: str
    target: str
    is_current: bool = False
    split: Parameter
    #: The rows that were fitted and scored. ``left_out`` counts the rest, by side and reason.
    n_train: int
    n_test: int
    left_out: dict[str, dict[str, int]]
    #: Headers: of the model's inputs, or of the sensors that a study recommends.
    features: list[str]
    excluded: dict[str, str]
    #: Test scores, with the same scores of a trivial model under ``baseline``.
    metrics: dict[str, Any]
    settings: dict[str, Any]
    notes: list[str]
    rankings: list[Ranking] = field(default_factory=list)
    points: list[StudyPoint] = field(default_factory=list)
    curve: list[CurvePoint] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)
    #: The source files, by their ids in ``load_history``.
    load_ids: list[int]
    timings: dict[str, float]
    versions: dict[str, str]
    created_at: datetime

    @property
    def score_name(self) -> str:
        """The key in ``metrics`` that runs are compared by."""
        return "r2" if self.method == "svr" else "accuracy"
