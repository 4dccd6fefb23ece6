import gzip
import io
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image

from morpheus_ray.engine import saved_state
from morpheus_ray.engine.launch import Launch, launch
from tests.engine.support import assign, contact, cpm, declare, model, objects, population, report, system, tag, when


def logger(name, *symbols, restriction=""):
    inputs = tag("Input", *(tag("Symbol", symbol_ref=symbol) for symbol in symbols))
    return tag("Logger", inputs, tag("Output", tag("TextOutput", file_name=name)), restriction, time_step=2)


def busy_model(interval, lattice="square", boundary="periodic", **parts):
    """Has every kind of state: cells that move, divide, die and link; noise; a delay; a pending event; a membrane."""
    cells = [
        declare("Property", "target", 25),
        declare("MembraneProperty", "p", "rand_uni(0, 1)", tag("Diffusion", rate=0.3)),
        declare("Property", "mean_p"),
        report("Mapper", "p", "mean_p", "variance"),
        tag("VolumeConstraint", target="target", strength=1),
        tag("Chemotaxis", field="u", strength=5),
        tag("PersistentMotion", decay_time=4, strength=0.5),
        tag("MechanicalLink", strength=1, link_probability=0.5, unlink_probability=0.1),
        when("CellDivision", "rand_uni(0, 1) < 0.05", division_plane="random"),
        when("CellDeath", "rand_uni(0, 1) < 0.03", tag("Shrinkage", target_volume="target")),
    ]
    return model(
        declare("Constant", "k", "rand_uni(0.1, 0.2)"),
        declare("Field", "u", "rand_uni(0, 1)", tag("Diffusion", rate=0.4)),
        system("euler", 0.3, u="cell.type - k * u + rand_norm(0, 0.1)"),
        declare("Variable", "total"),
        report("Mapper", "u", "total", "sum"),
        declare("DelayVariable", "earlier", 0, delay="3 + earliest / 1000"),
        declare("DelayVariable", "earliest", 0, delay=5),
        assign("Equation", "earliest", "total"),
        assign("Equation", "earlier", "total"),
        declare("Variable", "fired"),
        when("Event", "sin(t) > 0", assign("Rule", "fired", "fired + total"), delay=4.5),
        size=(30, 30, 1),
        lattice=lattice,
        boundary=boundary,
        order=1,
        stop=20,
        types={"a": cells},
        potts=cpm(contact("a", "medium", 3), order=1),
        cells=population("a", objects("Sphere", (3, 3, 1), (6, 6, 0), center=(12, 6, 0), radius=3)),
        membrane=12,
        in_time=tag("SaveInterval", value=interval),
        analysis=logger("all", "total", "earlier", "fired")
        + logger("cells", "cell.center.x", "mean_p", restriction=tag("Restriction", tag("Celltype", celltype="a"))),
        **parts,
    )


def simulate(path, outdir, expected=0, **options):
    errors = io.StringIO()
    assert launch(Launch(path, outdir, **options), io.StringIO(), errors) == expected, errors.getvalue()
    return errors.getvalue()


def first_run(folder, text, **options):
    (folder / "model.xml").write_text(text)
    simulate(folder / "model.xml", folder / "whole", **options)
    return sorted(folder.glob("whole/*.xml.gz"))


def rows(folder, name="all"):
    return (folder / f"{name}.csv").read_text().splitlines()[1:]


@settings(max_examples=8)
@given(
    st.floats(0.5, 17),
    st.sampled_from(["square", "hexagonal"]),
    st.sampled_from(["periodic", "noflux", "constant"]),
    st.one_of(st.none(), st.integers(0, 2**63 - 1)),
)
@example(15, "square", "periodic", 2**63 - 1)
def test_a_resumed_run_equals_an_unbroken_one(interval, lattice, boundary, seed):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        saved = first_run(folder, busy_model(interval, lattice, boundary), seed=seed)
        simulate(saved[0], folder / "resumed")
        for log in ("all", "cells"):
            later = rows(folder / "resumed", log)
            assert later and later == rows(folder / "whole", log)[-len(later) :]
        ends = [np.load(sorted(folder.glob(f"{run}/*.npz"))[-1]) for run in ("whole", "resumed")]
        assert all(np.array_equal(ends[0][key], ends[1][key]) for key in ends[0])


def test_large_fields_resume_exactly_and_only_a_plain_one_is_deflated(tmp_path, monkeypatch):
    monkeypatch.setattr(saved_state, "CHUNK", 2**16)
    text = model(
        declare("Field", "slow", "rand_uni(0, 1)", tag("Diffusion", rate=0.1)),
        declare("Field", "fast", "rand_uni(0, 1)", tag("Diffusion", rate=50)),
        declare("Field", "plain", 1),
        system("euler", 1, slow="fast - slow", fast="(slow - fast) * plain"),
        size=(400, 400, 1),
        boundary="periodic",
        stop=5,
        in_time=tag("SaveInterval", value=2),
    )
    simulate(first_run(tmp_path, text)[0], tmp_path / "resumed")
    whole, resumed = (np.load(sorted(tmp_path.glob(f"{run}/*.npz"))[-1]) for run in ("whole", "resumed"))
    assert all(np.array_equal(whole[key], resumed[key]) for key in whole)
    fields = [each for each in whole.zip.infolist() if "/Field" in each.filename]
    assert [each.compress_size < each.file_size / 10 for each in fields] == [False, False, True]
    assert [each.compress_type for each in fields] == [zipfile.ZIP_STORED, zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]


def test_outputs_that_remember_go_on_where_they_were(tmp_path):
    sequential = tag("TextOutput", file_name="rows", file_separation="time", file_numbering="sequential")
    outputs = [
        tag("DisplacementTracker", celltype="a", time_step=2),
        tag("ContactLogger", log_duration="true", time_step=4),
        tag("ClusteringTracker", tag("ClusterID", symbol_ref="cluster"), celltype="a", time_step=2),
        tag("CellTracker", time_step=2),
        tag("VtkPlotter", tag("Channel", symbol_ref="cluster", celltype="a"), time_step=2),
        tag("Logger", tag("Input", tag("Symbol", symbol_ref="total")), tag("Output", sequential), time_step=2),
    ]
    text = busy_model(10).replace("</Analysis>", "".join(outputs) + "</Analysis>")
    text = text.replace("<VolumeConstraint", declare("Property", "cluster") + "<VolumeConstraint")
    simulate(first_run(tmp_path, text, seed=1)[0], tmp_path / "resumed")
    files = [path for path in (tmp_path / "resumed").iterdir() if path.suffix not in (".gz", ".npz")]
    assert {path.suffix for path in files} == {".csv", ".dat", ".txt", ".xml", ".vtk"}
    for path in files:
        whole = (tmp_path / "whole" / path.name).read_bytes()
        assert set(path.read_bytes().splitlines()) <= set(whole.splitlines()), path.name


def test_saving_does_not_change_the_run(tmp_path):
    results = []
    for interval in (-1, 0, 3.3):
        (folder := tmp_path / str(interval)).mkdir()
        results.append((len(first_run(folder, busy_model(interval), seed=1)), rows(folder / "whole")))
    assert [count for count, _ in results] == [0, 1, 7]
    assert results[0][1] == results[1][1] == results[2][1]


@pytest.mark.parametrize("factor", [0.5, 2])
def test_a_changed_constant_may_change_the_steps(tmp_path, factor):
    """Of diffusion, whose variance grows by twice the rate; of a System that is a clock; and of a counting Event."""
    text = model(
        declare("Constant", "k", 1),
        declare("Field", "u", "s.x == 200", tag("Diffusion", rate="k")),
        *(declare("Variable", name) for name in ("variance", "clock", "count")),
        report("Mapper", "u * (s.x - 200)^2", "variance", "sum"),
        system("euler", "k / 4", clock=1),
        when("Event", "1", assign("Rule", "count", "count + 1"), time_step="k / 2", trigger="when-true"),
        lattice="linear",
        size=(401, 0, 0),
        stop=60,
        in_time=tag("SaveInterval", value=30),
        analysis=logger("all", "variance", "clock", "count").replace('time-step="2"', 'time-step="60"'),
    )
    (tmp_path / "model.xml").write_text(text)
    simulate(tmp_path / "model.xml", tmp_path / "first")
    simulate(tmp_path / "first/test00030.xml.gz", tmp_path / "second", overrides={"k": str(factor)})
    _, variance, clock, count = np.loadtxt(tmp_path / "second/all.csv", skiprows=1)
    assert (variance, clock) == pytest.approx((60 + 60 * factor, 60))
    assert count == pytest.approx(61 + 60 / factor, abs=1)


def test_a_finished_run_can_be_extended(tmp_path):
    (final,) = first_run(tmp_path, busy_model(0), seed=1)
    longer = {"Time/StopTime/@value": "30"}
    simulate(final, tmp_path / "extended", overrides=longer)
    simulate(tmp_path / "model.xml", tmp_path / "long", overrides=longer, seed=1)
    assert rows(tmp_path / "extended") == rows(tmp_path / "long")[-5:]


def test_another_seed_branches_off_and_overrides_are_kept(tmp_path):
    saved = first_run(tmp_path, busy_model(10), seed=1, overrides={"k": "0.5"})
    simulate(saved[0], tmp_path / "same")
    simulate(saved[0], tmp_path / "branch", seed=2)
    assert rows(tmp_path / "same")[-1] == rows(tmp_path / "whole")[-1] != rows(tmp_path / "branch")[-1]


def test_side_files_travel_with_the_checkpoint(tmp_path):
    Image.fromarray(np.full((30, 30), 255, np.uint8)).save(tmp_path / "shape.tif")
    saved = first_run(tmp_path, busy_model(10, in_lattice=tag("Domain", tag("Image", path="shape.tif"))))
    (tmp_path / "shape.tif").unlink()
    simulate(saved[0], tmp_path / "resumed")
    assert rows(tmp_path / "resumed")[-1] == rows(tmp_path / "whole")[-1]


def test_another_domain_of_the_same_size_is_refused(tmp_path):
    shape = np.tri(30, dtype=np.uint8) * 255
    Image.fromarray(shape).save(tmp_path / "shape.tif")
    domain = tag("Domain", tag("Image", path="shape.tif"))
    text = model(declare("Field", "u", 1), size=(30, 30, 1), in_lattice=domain, in_time=tag("SaveInterval", value=0))
    (saved,) = first_run(tmp_path, text)
    Image.fromarray(shape[::-1]).save(tmp_path / "whole" / "shape.tif")
    assert "have changed since it was saved" in simulate(saved, tmp_path / "resumed", expected=1)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"u": "2"}, "a new initial one would have no effect"),
        ({"size": "40, 40, 1"}, "have changed since it was saved"),
        ({"Time/StopTime/@value": "5"}, "after the StopTime"),
        ({"Global/Checkpoint/@version": "2"}, "needs a newer morpheus-ray"),
    ],
)
def test_a_change_that_cannot_take_effect_is_refused(tmp_path, overrides, cause):
    saved = first_run(tmp_path, busy_model(10))
    assert cause in simulate(saved[0], tmp_path / "resumed", expected=1, overrides=overrides)


def test_resuming_never_overwrites_the_earlier_logs(tmp_path):
    saved = first_run(tmp_path, busy_model(10))
    before = rows(tmp_path / "whole")
    assert "give another --outdir" in simulate(saved[0], tmp_path / "whole", expected=1)
    assert rows(tmp_path / "whole") == before


def test_a_damaged_state_is_named(tmp_path):
    saved = first_run(tmp_path, busy_model(10))
    state = sorted(tmp_path.glob("whole/*.npz"))[0]
    assert state.name in gzip.decompress(saved[0].read_bytes()).decode()
    state.write_bytes(state.read_bytes()[:1000])
    assert f"cannot read {state}" in simulate(saved[0], tmp_path / "resumed", expected=1)
