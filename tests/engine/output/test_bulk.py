"""The quick ways of writing give the same files as the plain one."""

import io
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from morpheus_ray.engine.kernels.schedule import next_multiple
from morpheus_ray.engine.launch import Launch, launch
from morpheus_ray.engine.output import folder, writers
from morpheus_ray.engine.output.chronicle import Chronicle
from morpheus_ray.engine.output.logger import Logger
from morpheus_ray.engine.output.trackers import CellTracker
from morpheus_ray.engine.processes import diary
from tests.engine.output.test_logger import logger, plot, plots
from tests.engine.support import cpm, declare, model, objects, population, report, system, tag, when

HISTORY, CURRENT = '<Range><Time mode="history" history="4"/></Range>', '<Range><Time mode="current"/></Range>'
EVERY_OTHER = '<Range><Data first-line="2" increment="2"/></Range>'
LOGGERS = [
    logger("v", step=0.5, rest=plots(plot("t", "v", 'time-step="7"', HISTORY), plot("v", "t", rest=EVERY_OTHER))),
    logger("cell.center p near", rest=plots(plot("t", "p"), plot("p", "near", 'time-step="9"', CURRENT))),
    logger("cell.volume", 'file-separation="cell"', '<Restriction><Cells cell-ids="2-9"/></Restriction>', step=3),
    logger("p", rest='<Restriction condition="t > 5 and p > 2"><Celltype celltype="b"/></Restriction>', step=2),
]
MATRIX = 'file-format="matrix"'
SURFACE = """<Plots><SurfacePlot time-step="{}">
<Color-bar><Symbol symbol-ref="{}"/></Color-bar><Terminal terminal="png"/></SurfacePlot></Plots>"""
MATRICES = [
    logger("v", MATRIX),
    logger("p", MATRIX, SURFACE.format(11, "p")),
    logger("near", f'{MATRIX} header="false"', '<Restriction condition="near > 20"/>'),
    logger("rim", rest=SURFACE.format(0, "rim")),
    logger("rim", 'file-separation="cell"', step=2),
    logger("rim", rest='<Restriction><Cells cell-ids="3"/></Restriction>'),
    logger("rim p", 'file-format="csv"', step=3),
    logger("f p", step=4),
    logger("f", rest='<Restriction><Slice axis="y" value="5"/></Restriction>' + SURFACE.format(13, "f")),
    logger("f cell.id", 'file-format="csv"', '<Restriction condition="p > 0"/>', step=5),
]
COLUMNS = [tag("Column", symbol_ref=name) for name in ("v", "p", "rim", "f")] + [
    tag("Column", symbol_ref=name, celltype="b") for name in ("cell.volume", "f")
]
STATISTICS = [
    tag("CellTracker", time_step=1),
    *(tag("DisplacementTracker", time_step=1, celltype=name) for name in "ab"),
    tag("ClusteringTracker", time_step=1, celltype="b, a", exclude="cell.volume < 12"),
    tag("ClusteringTracker", time_step=2, celltype="b"),
    tag("ContactLogger", time_step=1, ignore_medium="false"),
    tag("ContactLogger", time_step=3, log_duration="true"),
    tag("ContactLogger", time_step=0, log_duration="true", celltype_from="a", celltype_to="b"),
    tag("HistogramLogger", *COLUMNS, time_step=1, number_of_bins=4, normalized="true"),
    tag("HistogramLogger", COLUMNS[1], time_step=2, number_of_bins=3, minimum=1, maximum=30, logarithmic_bins="true"),
]
PICTURES = """<Gnuplotter time-step="5"><Terminal name="png"/><Plot><Cells value="cell.id"/></Plot></Gnuplotter>
<TiffPlotter time-step="5" timelapse="true" OME-header="true"><Channel symbol-ref="cell.id"/></TiffPlotter>
<TiffPlotter time-step="10" timelapse="false"><Channel symbol-ref="cell.type"/></TiffPlotter>
<VtkPlotter time-step="5" mode="binary"><Channel symbol-ref="cell.id"/></VtkPlotter>"""


def tissue(analysis, in_time="", rate="-0.1 * v"):
    volume = tag("VolumeConstraint", target=16, strength=1)
    changing = [
        volume,
        declare("Property", "near"),
        declare("MembraneProperty", "rim", "cell.id + m.phi", tag("Diffusion", rate=0.1)),
        report("NeighborhoodReporter", "1", "near", "sum", scaling="length"),
        when("CellDivision", "rand_uni(0, 1) < 0.05", division_plane="random"),
        when("ChangeCellType", "rand_uni(0, 1) < 0.05", newCellType="b"),
    ]
    dying = [volume, declare("Property", "p", "cell.id"), when("CellDeath", "rand_uni(0, 1) < 0.05")]
    return model(
        declare("Variable", "v", 1),
        declare("Field", "f", "s.x * s.y", tag("Diffusion", rate=0.1)),
        system("euler", 0.25, v=rate),
        size=(40, 20, 1),
        stop=30,
        membrane=5,
        types={"a": changing, "b": dying},
        potts=cpm(),
        cells=population("a", objects("Sphere", (5, 2, 1), (7, 7, 0), center=(5, 5, 0), radius=2)),
        analysis=analysis,
        in_time=in_time,
    )


def written(text, out, threads=1):
    """The files, and the error."""
    out.mkdir(exist_ok=True)
    (file := out.parent / "model.xml").write_text(text, encoding="utf-8")
    launch(Launch(file, out, seed=3, threads=threads), io.StringIO(), errors := io.StringIO())
    return {path.name: path.read_bytes() for path in out.iterdir() if path.is_file()}, errors.getvalue()


@pytest.mark.parametrize(
    ("parts", "most_held"),
    [({}, 1 << 16), ({"in_time": when("StopCondition", "t > 17")}, 7), ({"rate": "sqrt(12 - t)"}, 50)],
    ids=["to the end", "stopped", "failing"],
)
@pytest.mark.parametrize("outputs", [LOGGERS, MATRICES + STATISTICS], ids=["tables", "others"])
def test_a_diary_changes_no_file(tmp_path, monkeypatch, outputs, parts, most_held):
    text = tissue("".join(outputs), **parts)
    plain = written(text, tmp_path / "plain")
    assert bool(plain[1]) == ("rate" in parts) and len(plain[0]) > 12
    monkeypatch.setattr(writers, "LEAST_WRITES_FOR_A_DIARY", 1)
    monkeypatch.setattr(diary, "MOST_HELD", most_held)
    monkeypatch.setattr(Logger, "write", None)
    monkeypatch.setattr(Chronicle, "write", None)
    assert written(text, tmp_path / "diary") == plain


def test_only_what_reads_a_cluster_id_waits_for_it(tmp_path, monkeypatch):
    tracker = tag("ClusteringTracker", tag("ClusterID", symbol_ref="p"), time_step=1, celltype="b")
    text = tissue(logger("p") + tracker + logger("p") + logger("v") + STATISTICS[0])
    plain = written(text, tmp_path / "plain")
    assert plain[0]["logger_1.csv"] != plain[0]["logger_2.csv"]
    monkeypatch.setattr(writers, "LEAST_WRITES_FOR_A_DIARY", 1)
    monkeypatch.setattr(CellTracker, "write", None)
    assert written(text, tmp_path / "diary") == plain


def test_a_second_thread_changes_no_file(tmp_path):
    alone = written(tissue(PICTURES), tmp_path / "one")
    assert len(alone[0]) == 19 and written(tissue(PICTURES), tmp_path / "two", threads=2) == alone


@pytest.mark.parametrize("name", ["plot_00005.png", "plot_00030.png"])
def test_an_error_on_the_second_thread_is_reported(tmp_path, name):
    (tmp_path / "out" / name).mkdir(parents=True)
    assert f"{name}: error" in written(tissue(PICTURES), tmp_path / "out", threads=2)[1]


def test_a_job_too_large_to_hold_is_waited_for(tmp_path):
    done, files = [], folder.Folder(tmp_path, threads=2)
    for size in (2**20, 0, 2**30):
        files.store(lambda size=size: done.append(size), size)
    assert done == [2**20, 0, 2**30]
    files.close()


@given(st.integers(1, 999), st.integers(0, 9), st.integers(-1000, 10**6))
def test_the_times_of_outputs_are_the_decimals_that_they_look_like(digits, decimals, number):
    step = digits / 10**decimals
    assert next_multiple(0.0, step, (number - 0.5) * step) == number * digits / 10**decimals
    assert math.inf > next_multiple(0.0, step, 1e30) > 1e30
