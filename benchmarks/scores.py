"""The models' test scores on the real data, through the command line, on SQLite and MySQL."""

import json

from benchmarks.harness import PLANTROOM, REAL_PLANTS, Result, real_data, time_process
from benchmarks.places import ENGINES, place


def steps(data):
    """Yield each command's words, and for a fit its description and least score."""
    names = data / "steel" / "Faults27x7_var"
    faults = [word for name in names.read_text().split()[-7:] for word in ("--target", name)]
    yield ["load", "gearbox", data / "gearbox"], None, None
    yield (
        [
            "load",
            "table",
            data / "steel" / "Faults.NNA",
            "--dataset",
            "steel",
            "--names",
            names,
            *faults,
        ],
        None,
        None,
    )
    for name, plant in REAL_PLANTS.items():
        yield (
            [
                "load",
                "chiller",
                data / "chiller" / name,
                "--dataset",
                name,
                "--target",
                plant.target,
            ],
            None,
            None,
        )
    excluded = [word for name in REAL_PLANTS["plant"].restating for word in ("--exclude", name)]
    yield ["train", "svr", "singapore"], "", 0.93
    yield ["train", "svr", "plant"], "", 0.85
    yield ["train", "svr", "plant", *excluded], ", seven columns excluded", 0.86
    for method, least in (("svm", 0.61), ("id3", 0.605)):
        yield ["train", method, "gearbox"], "", 0.995
        yield ["train", method, "gearbox", "--raw"], ", raw", least
    yield ["split", "--order", "random"], None, None
    for method, least in (("svm", 0.72), ("id3", 0.65)):
        yield ["train", method, "steel"], ", shuffled", least
    yield ["split", "--order", "time", "--train-size", 20_000, "--test-size", 3000], None, None
    for method, least in (("svm", 0.60), ("id3", 0.57)):
        yield ["train", method, "gearbox", "--raw"], ", raw", least


def run(scale):
    for engine in ENGINES if scale == "full" else ENGINES[:1]:
        with place(engine) as at:
            url = at.fresh()
            for words, variant, least in steps(real_data()):
                timing = time_process([PLANTROOM, *words, "--json", "--db", url])
                if least is not None:
                    found = json.loads(timing.value)
                    score = found["metrics"]["r2" if words[1] == "svr" else "accuracy"]
                    case = f"{words[1]} on {words[2]}{variant}, {at.name}"
                    goal = f"{least}{'' if score >= least else ' **missed**'}"
                    inputs = len(found["features"])
                    note = f"{score:.4f} from {found['n_train']:,} rows, {inputs} inputs"
                    yield Result(
                        case, timing.seconds, peak_mb=timing.peak_mb, target=goal, note=note
                    )
