"""The whole product at work on a simulated gearbox and chiller plant."""

import filecmp
import hashlib
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import pyarrow as pa
import sqlalchemy as sa

from plantroom import scoring
from plantroom.etl.loader import load_chiller, load_gearbox
from plantroom.etl.request import LoadResult
from plantroom.modeling.runs.models import promote
from plantroom.modeling.runs.record import Run
from plantroom.modeling.scoring.consumption import Energy, energy
from plantroom.modeling.scoring.diagnosis import Diagnosis
from plantroom.modeling.training.curve import curve
from plantroom.modeling.training.study import study
from plantroom.modeling.training.train import train
from plantroom.report.page import is_report, write_report
from plantroom.report.wording import SIMULATED
from plantroom.schema.catalog import WINDOWS
from plantroom.schema.database import Database, connect, relations
from plantroom.schema.errors import PlantroomError
from plantroom.schema.tables.catalog import dataset as datasets
from plantroom.schema.tables.loads import load
from plantroom.simulation import TARGET, ChillerPlant, Recording, write_gearbox
from plantroom.simulation.chiller import LOAD
from plantroom.simulation.text_files import write_text

HISTORY_WEEKS, NEW_WEEKS, RISE = 14, 2, 0.1
ROWS_PER_WEEK = 7 * 48
#: The sensor that sticks for a day of the last week.
STUCK = "Humidity (%)"
CLASSIFIERS: tuple[Literal["svm", "id3"], ...] = ("svm", "id3")
CURVE_SIZES = (4, 10, 30, 100, 300, 1000)
#: Recordings that no model has seen, by machine. The last one's second channel is made dead.
NEW_RECORDINGS = {
    "conveyor": Recording(load_pct=40, broken=False, seed=1),
    "crusher": Recording(load_pct=70, broken=True, seed=2),
    "mixer": Recording(load_pct=50, broken=False, seed=3),
}


@dataclass(frozen=True)
class Demo:
    """What the demo found, and where it left things."""

    #: The address, without any password.
    database: str
    files: Path
    report: Path
    gearbox: str
    chiller: str
    models: list[Run]
    verdicts: list[Diagnosis]
    energy: Energy
    study: Run
    curves: list[Run]
    simulated: bool = True


def run_demo(
    out: str | Path = "plantroom-demo",
    db: Database | None = None,
    *,
    step: Callable[[str], None] = lambda _doing: None,
) -> Demo:
    """Simulate, load, train, diagnose, work out energy, study and report, in folder ``out``.

    Without ``db`` it uses a SQLite file of its own there. It can be run again. It changes no
    file, dataset or split but its own: if a name is taken, it takes the next free one.
    """
    out = Path(out)
    if out.exists() and not out.is_dir():
        raise PlantroomError(f"{out} is a file, and the demo needs a folder. Pass another --out.")
    out.mkdir(parents=True, exist_ok=True)
    if db is None:
        with connect(_own_path(out / "demo.db", _is_demo_database)) as own:
            return run_demo(out, own, step=step)

    step("Simulating a gearbox and a chiller plant")
    files = _simulated_files(out)
    step("Loading the simulated files")
    gearbox, chiller = (_own_dataset(db, kind, files) for kind in ("gearbox", "chiller"))
    _require(load_gearbox(db, [files / "gearbox"], dataset=gearbox))
    _require(load_chiller(db, [files / "chiller.csv"], TARGET, dataset=chiller))
    step("Training an SVM, an ID3 tree and an SVR")
    models = _train(db, gearbox, chiller)
    step("Diagnosing new recordings and scoring new weeks")
    verdicts = [_diagnose(db, gearbox, files, machine) for machine in NEW_RECORDINGS]
    scored = scoring.predict_files(db, chiller, [files / "new" / "chiller.csv"], rescore=True)
    _require(scored.loads)
    used = energy(db, chiller)
    step("Studying the sensors and drawing learning curves")
    studied = study(db, chiller, max_features=8, keep=[LOAD])
    curves = [curve(db, method, gearbox, sizes=CURVE_SIZES) for method in CLASSIFIERS]
    step("Writing the report")
    page = _own_path(out / "report.html", lambda path: is_report(path, simulated=True))
    write_report(db, page, datasets=[gearbox, chiller])
    return Demo(str(db), files, page, gearbox, chiller, models, verdicts, used, studied, curves)


def _train(db: Database, gearbox: str, chiller: str) -> list[Run]:
    svm, id3 = (train(db, method, gearbox) for method in CLASSIFIERS)
    # Load times efficiency restates the power, so both would go. The load is a true input.
    svr = train(db, "svr", chiller, keep=[LOAD])
    for run in svm, svr:  # An earlier demo's models would stay the current ones.
        promote(db, run.run_id, reason="trained by the demo")
    return [replace(svm, is_current=True), id3, replace(svr, is_current=True)]


def _simulate(folder: Path) -> None:
    """Write a history to learn from, and new data with something in it to find."""
    write_gearbox(folder / "gearbox")
    for machine, recording in NEW_RECORDINGS.items():
        channels = recording.samples().T.copy()
        channels[1] *= machine != "mixer"
        batch = pa.record_batch([*channels], ["a1", "a2", "a3", "a4"])
        write_text(folder / "new" / f"{machine}.csv", [batch])
    history = ChillerPlant(HISTORY_WEEKS * ROWS_PER_WEEK, restating=True)
    history.write(folder / "chiller.csv")
    start = history.start + timedelta(weeks=HISTORY_WEEKS)
    last_week = start + timedelta(weeks=NEW_WEEKS - 1)
    new = replace(history, n_rows=NEW_WEEKS * ROWS_PER_WEEK, start=start)
    log = replace(new, rise_from=last_week, rise=RISE).table()
    stuck = log[STUCK].to_numpy().copy()
    stuck[-96:-48] = stuck[-96]
    log = log.set_column(log.schema.get_field_index(STUCK), STUCK, pa.array(stuck))
    write_text(folder / "new" / "chiller.csv", log.to_batches())


def _simulated_files(out: Path) -> Path:
    """Return a folder that holds the simulated files and nothing else."""
    with TemporaryDirectory(prefix=".plantroom-", dir=out) as scratch:
        fresh = Path(scratch, "simulated")
        _simulate(fresh)
        names = _listing(fresh)

        def is_same(path: Path) -> bool:
            return _listing(path) == names and all(
                filecmp.cmp(fresh / name, path / name, shallow=False) for name in names
            )

        folder = _own_path(out / fresh.name, is_same)
        return folder if folder.exists() else fresh.rename(folder)


def _listing(folder: Path) -> list[Path]:
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())


def _own_path(path: Path, is_own: Callable[[Path], bool]) -> Path:
    """Return the first of name, name-2, name-3... that is free or that the demo made."""

    def usable(each: Path) -> bool:
        try:
            return not each.is_symlink() and (not each.exists() or is_own(each))
        except (OSError, sqlite3.Error):
            return False

    return next(filter(usable, map(path.with_stem, _numbered(path.stem, "-"))))


def _is_demo_database(path: Path) -> bool:
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as conn:
        names = [name for (name,) in conn.execute("SELECT name FROM dataset")]
    return bool(names) and all(name.startswith(SIMULATED) for name in names)


def _own_dataset(db: Database, kind: str, files: Path) -> str:
    """Return the first name that is free, or whose dataset holds the demo's files alone."""
    own = {hashlib.sha256((files / name).read_bytes()).hexdigest() for name in _listing(files)}
    with db.read() as conn:
        taken = set(conn.scalars(sa.select(datasets.c.name)))
        tables = set(relations(conn))

        def usable(name: str) -> bool:
            if name not in taken:
                stems = name, name + WINDOWS
                return not tables & {a + b for a in stems for b in ("", "_train", "_test")}
            held = load.c.dataset == name, load.c.status.in_(["loaded", "loading"])
            found = set(conn.scalars(sa.select(load.c.sha256).where(*held)))
            return bool(found) and found <= own

        return next(filter(usable, _numbered(SIMULATED + kind, "_")))


def _numbered(name: str, joint: str) -> Iterator[str]:
    yield name
    yield from (f"{name}{joint}{number}" for number in count(2))


def _diagnose(db: Database, gearbox: str, files: Path, machine: str) -> Diagnosis:
    path, load_pct = files / "new" / f"{machine}.csv", NEW_RECORDINGS[machine].load_pct
    return scoring.diagnose(db, [path], gearbox, machine=machine, load_pct=load_pct).verdicts[0]


def _require(loads: list[LoadResult]) -> None:
    for each in loads:
        if each.status == "refused":
            raise PlantroomError(f"The demo could not load a file. {each.problem}")
