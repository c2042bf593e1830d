"""Everything that the page says, read from one snapshot of the database."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.modeling.scoring.totals import EnergyWeek, read_weeks
from plantroom.report.evidence import Evidence, read_evidence
from plantroom.report.health import Times, Trouble, read_scanned, read_troubles
from plantroom.report.intake import Intake, read_intake
from plantroom.report.machines import TONES, Machine, Tone, read_machines
from plantroom.report.wording import is_simulated
from plantroom.schema.catalog import Dataset, get_dataset, list_datasets
from plantroom.schema.stored_rows import to_datetime
from plantroom.schema.tables.base import utc_now
from plantroom.schema.tables.catalog import span
from plantroom.schema.tables.runs import run
from plantroom.schema.tables.scores import piece

#: Each costs up to half a megabyte of charts.
MOST_EVIDENCE = 8
#: A week that is metered for this share of its hours is as good as whole.
WHOLE_WEEK = 0.95


@dataclass(frozen=True)
class Stock:
    """How much a dataset holds, and how far the commands have got with it."""

    dataset: Dataset
    n_rows: int
    #: A log's first and last times.
    period: Times | None
    latest_run: int | None
    has_model: bool
    #: Whether a log has rows later than any that were scored, or than the last check of sensors.
    unscored: bool
    unchecked: bool


@dataclass(frozen=True)
class Plant:
    """A log's answer."""

    stock: Stock
    week: EnergyWeek
    #: A later week that has only begun, or has holes.
    begun: EnergyWeek | None

    @classmethod
    def of(cls, stock: Stock, weeks: list[EnergyWeek]) -> "Plant":
        newest = weeks[-1]
        follows = len(weeks) > 1 and (newest.week_start - weeks[-2].week_start).days == 7
        if follows and newest.coverage < min(WHOLE_WEEK, weeks[-2].coverage):
            return cls(stock, weeks[-2], newest)
        return cls(stock, newest, None)

    @property
    def tone(self) -> Tone:
        if self.week.status == "above":
            return "bad"
        if self.week.status == "unknown" or self.stock.unscored:
            return "warn"
        if self.begun and self.begun.status == "above":
            return "warn"
        return "plain" if self.week.trained or self.week.judged < 0.5 else "good"


@dataclass(frozen=True)
class Contents:
    written_at: datetime
    stocks: list[Stock]
    machines: list[Machine]
    plants: list[Plant]
    intake: Intake
    troubles: list[Trouble]
    evidence: list[Evidence]

    @property
    def simulated(self) -> list[str]:
        return [each.dataset.name for each in self.stocks if is_simulated(each.dataset.name)]

    @property
    def all_simulated(self) -> bool:
        return 0 < len(self.simulated) == len(self.stocks)

    def of_kind(self, kind: str) -> list[Stock]:
        return [each for each in self.stocks if each.dataset.kind == kind]

    @property
    def undiagnosed(self) -> list[Stock]:
        answered = {each.dataset for each in self.machines}
        return [each for each in self.of_kind("gearbox") if each.dataset.name not in answered]

    @property
    def without_energy(self) -> list[Stock]:
        answered = {each.stock.dataset.id for each in self.plants}
        return [each for each in self.of_kind("chiller") if each.dataset.id not in answered]


def read_contents(conn: Connection, only: Sequence[str], healthy: str) -> Contents:
    """Read what the page says of all datasets, or of those that are named."""
    asked = {get_dataset(conn, name).source_name for name in only}

    def wanted(name: str) -> bool:
        return not asked or name in asked

    stocks = _stocks(conn, [d for d in list_datasets(conn) if d.kind != "windows"])
    stocks = [each for each in stocks if wanted(each.dataset.name)]
    by_name = {each.dataset.name: each for each in stocks}
    machines = read_machines(conn, by_name, healthy)
    weeks = {name: read_weeks(conn, name) for name, stock in by_name.items() if stock.period}
    plants = [Plant.of(by_name[name], found) for name, found in weeks.items() if found]
    plants.sort(key=lambda each: (TONES.index(each.tone), -(each.week.excess_kwh or 0)))
    alarmed = {each.dataset for each in machines if each.tone == "bad"}
    alarmed |= {each.stock.dataset.name for each in plants if each.tone == "bad"}
    return Contents(
        utc_now(),
        stocks,
        machines,
        plants,
        read_intake(conn, wanted),
        read_troubles(conn, {name: s.period for name, s in by_name.items() if s.period}),
        [read_evidence(conn, d, weeks.get(d.name, [])) for d in _most_telling(stocks, alarmed)],
    )


def _stocks(conn: Connection, datasets: list[Dataset]) -> list[Stock]:
    f = sa.func
    ends = sa.select(span.c.dataset_id, f.sum(span.c.n_rows), f.min(span.c.first_at))
    spans = ends.add_columns(f.max(span.c.last_at)).group_by(span.c.dataset_id)
    held = {key: figures for key, *figures in conn.execute(spans)}

    def highest(column: sa.Column[int], *where: sa.ColumnElement[bool]) -> dict[int, int]:
        owner = column.table.c.dataset_id
        select = sa.select(owner, f.max(column)).where(*where).group_by(owner)
        return dict(conn.execute(select).all())

    runs, models = highest(run.c.id), highest(run.c.id, run.c.command == "train")
    scored, scanned = highest(piece.c.last_at), read_scanned(conn)
    found = []
    for dataset in datasets:
        n_rows, first, last = held.get(dataset.id, (0, 0, 0))
        is_log = dataset.kind == "chiller" and bool(n_rows)
        found.append(
            Stock(
                dataset,
                int(n_rows),
                (to_datetime(first), to_datetime(last)) if is_log else None,
                runs.get(dataset.id),
                has_model=dataset.id in models,
                unscored=is_log and scored.get(dataset.id, last - 1) < last,
                unchecked=is_log and scanned.get(dataset.id) != dataset.revision,
            )
        )
    return found


def _most_telling(stocks: list[Stock], alarmed: set[str]) -> list[Dataset]:
    """Datasets with an alarm get their evidence shown first, then those last worked on."""
    ranked = sorted(stocks, key=lambda s: (s.dataset.name not in alarmed, -(s.latest_run or 0)))
    chosen = [each.dataset for each in ranked[:MOST_EVIDENCE]]
    return sorted(chosen, key=lambda d: (("gearbox", "chiller", "table").index(d.kind), d.name))
