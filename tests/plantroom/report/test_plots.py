from xml.etree import ElementTree

import matplotlib
import pytest
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.image import imread

from plantroom.report import save_plot
from plantroom.report.fonts import supply_fonts
from plantroom.schema import PlantroomError
from tests.plantroom.report.plants import HOSTILE_TARGET


@pytest.mark.parametrize(
    ("run", "words"),
    [
        ("study", {"ReliefF-mRMR", "PCA", "Test R²", "冷负荷 $\\frac$"}),
        ("curve", {"EADC", "Rounding", "Majority baseline"}),
        ("svr", {HOSTILE_TARGET, "Actual", "Predicted"}),
        ("id3", {"healthy (2)", "Share of information gain"}),
    ],
)
def test_svg_of_each_kind_of_run_holds_its_words_as_text(filled, tmp_path, run, words):
    db, runs = filled
    with matplotlib.rc_context({"text.usetex": True}):  # A user's own setting.
        file = save_plot(db, runs[run].run_id, tmp_path / "plot.svg")
    assert words <= {each.text for each in ElementTree.parse(file).findall(".//{*}text")}


def test_png_is_a_drawn_picture(filled, tmp_path):
    db, runs = filled
    pixels = imread(save_plot(db, runs["study"].run_id, tmp_path / "PLOT.PNG"))
    assert pixels.shape[1] > 1000
    assert 0.01 < (pixels[..., 0] < 0.5).mean() < 0.5


@pytest.mark.parametrize(("run_id", "name"), [(1, "plot.pdf"), (999, "plot.png")])
def test_unknown_ending_or_run_writes_nothing(filled, tmp_path, run_id, name):
    with pytest.raises(PlantroomError, match=r"\.png or \.svg|no run 999"):
        save_plot(filled[0], run_id, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_png_text_gets_a_font_for_its_script_or_else_a_warning(caplog):
    figure = Figure()
    text = figure.text(0, 0, "冷机 kW")
    supply_fonts(figure)
    fonts = [FT2Font(font_manager.findfont(family)) for family in text.get_fontfamily()]
    is_covered = any(font.get_char_index(ord("冷")) for font in fonts)
    installed = font_manager.findSystemFonts()
    assert is_covered or not any("CJK" in path for path in installed)
    assert ("No font on this machine has 冷" in caplog.text) != is_covered
