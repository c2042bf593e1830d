"""Small databases for the report's tests, and the text of a page."""

import re
from datetime import datetime
from html import unescape

from plantroom import scoring
from plantroom.etl import load_chiller, load_gearbox
from plantroom.modeling import curve, study, train
from plantroom.modeling.scoring.consumption import energy
from plantroom.simulation import TARGET, ChillerPlant, Recording, write_gearbox

SCRIPT = "<script>console.error(1)</script>"
HOSTILE_TARGET = f"冷机 $x^$ {SCRIPT} (kW)"
HEADERS = {
    TARGET: HOSTILE_TARGET,
    "Cooling Load (RT)": "冷负荷 $\\frac$",
    "Chilled Water Flow (L/s)": "_تدفق الماء",
    "Chilled Water Supply (C)": "</style><img src=x>" + "long" * 40,
}
#: Twelve whole weeks from Monday 1 January 2024, and one day. The last whole week is wasteful.
LOG = ChillerPlant(85 * 48, n_sensors=5, rise_from=datetime(2024, 3, 18), rise=0.15)


def fill(db, folder):
    """Run every command that the report shows the results of, on files with awkward headers."""
    load_gearbox(db, write_gearbox(folder / "gearbox", 6, 12_000, channels=2))
    lines = LOG.write(folder / "log.csv").read_text().splitlines()
    for plain, awkward in HEADERS.items():
        lines[0] = lines[0].replace(plain, awkward)
    lines.insert(100, f"{SCRIPT},1,2,3,4,5,6")
    (folder / "log.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    (folder / "other.csv").write_text("a,b\n1,2\n")
    load_chiller(db, [folder / "log.csv", folder / "other.csv"], HOSTILE_TARGET)
    runs = {method: train(db, method, "gearbox") for method in ("svm", "id3")}
    runs["svr"] = train(db, "svr", "chiller", features="all")
    runs["study"] = study(db, "chiller", max_features=2)
    runs["curve"] = curve(db, "id3", "gearbox", sizes=[20, 100])
    energy(db, "chiller")
    for seed, (machine, broken) in enumerate([("fan", True), ("fan", False), (SCRIPT, True)], 1):
        new = Recording(10, broken, 6000, channels=2, seed=seed).write(folder / f"new{seed}.csv")
        scoring.diagnose(db, [new], machine=machine, load_pct=10)
    return runs


def text_of(page, section=None):
    """What a reader sees, on one line."""
    html = page.read_text(encoding="utf-8").partition("<body>")[2]
    if section:
        html = html.partition(f'<section id="{section}"')[2].partition("</section>")[0]
    bare = re.sub("<[^>]*>", " ", re.sub("</?(bdi|b)>", "", html))
    return " ".join(unescape(bare).split())
