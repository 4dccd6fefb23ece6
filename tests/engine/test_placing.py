"""Where the initialisers put cells, and what is read from side files."""

import base64
import math

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist

from morpheus_ray.engine.expressions.body import PRODUCTS, Body
from morpheus_ray.engine.kernels.tissue import SUM_X, VOLUME
from morpheus_ray.engine.lattice import Lattice
from morpheus_ray.engine.setup import layouts, placing, shapes
from tests.engine.support import Run, assign, cell, cpm, declare, model, objects, population, refusal, run, tag, when


def place(*initialisers, size=(30, 30, 0), **parts):
    return run(types={"a": []}, cells=population("a", *initialisers), size=size, stop=0, **parts)


def centers(done):
    return done["cell.center"][:, :2].tolist()


def test_a_grid_fills_its_rectangle_evenly():
    area = tag("Dimensions", origin=(2, 4, 0), size=(12, 8, 1))
    done = place(tag("InitRectangle", area, number_of_cells=6, mode="grid"))
    assert centers(done) == [[x, y] for y in (6, 10) for x in (4, 8, 12)]


@pytest.mark.parametrize("mode", ["regular", "random"])
@pytest.mark.parametrize("lattice", ["square", "hexagonal"])
def test_a_circle_holds_its_cells(lattice, mode):
    circle = tag("InitCircle", tag("Dimensions", center=(20, 12, 0), radius=8), number_of_cells=19, mode=mode)
    distances = cdist(centers(place(circle, lattice=lattice)), [(20, 12)])
    assert len(distances) == 19 and 6 < distances.max() < 8.7


def test_a_periodic_axis_that_the_lattice_lacks_does_not_count():
    circle = tag("InitCircle", tag("Dimensions", center=(10, 100, 0), radius=4), number_of_cells=5, mode="random")
    text = model(
        types={"a": []}, cells=population("a", circle), lattice="linear", size=(30, 200, 0), boundary="periodic"
    )
    assert len(Run(text.replace('boundary="-x"', 'boundary="y"')).slots()) == 5


@pytest.mark.parametrize("boundary", ["periodic", "noflux"])
def test_placing_in_small_pieces_changes_nothing(boundary, tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "cells.tif", (np.arange(90).reshape(3, 30) // 7 % 5).astype(np.uint8))
    parts = (
        objects("Sphere", (3, 1, 1), (7, 0, 0), center=(1, 12, 0), radius=5),
        tag("TIFFReader", filename="cells.tif"),
    )
    whole = place(*parts, boundary=boundary, folder=tmp_path)
    for module in (placing, shapes, layouts):
        monkeypatch.setattr(module, "CHUNK", 17)
    pieces = place(*parts, boundary=boundary, folder=tmp_path)
    assert len(centers(whole)) >= 6 and centers(pieces) == centers(whole) and (pieces.ids == whole.ids).all()


def test_poisson_discs_keep_apart():
    points = centers(place(tag("InitPoissonDisc", number_of_cells=100), size=(100, 100, 0)))
    assert len(points) == 65 and pdist(points).min() >= 10


def test_voronoi_gives_each_site_to_the_nearest_cell():
    seeds = [(3, 3), (20, 5), (11, 22)]
    done = place(*map(cell, seeds), tag("InitVoronoi"), order=5)
    distances = cdist(done["s"].reshape(-1, 3)[:, :2], seeds)
    assert (distances[np.arange(900), done.ids.ravel() - 1] <= 1.03 * distances.min(axis=1)).all()


def test_hexagonal_tiles_cover_the_lattice():
    done = place(tag("InitHexLattice"), lattice="hexagonal", size=(91, 91, 0), boundary="periodic")
    assert done["cell.volume"].sum() == 91 * 91


@pytest.mark.parametrize(
    ("shape", "attributes", "area"),
    [
        ("Sphere", {"radius": 12}, np.pi * 144),
        ("Ellipsoid", {"axes": (13, 7, 0), "rotation": (1, 0, 0)}, np.pi * 91),
        ("Hexagon", {"radius": 12}, 1.5 * 3**0.5 * 144),
    ],
)
def test_shapes_have_their_area(shape, attributes, area):
    done = place(objects(shape, center=(15, 15, 0), **attributes))
    assert done["cell.volume"] == pytest.approx([area], rel=0.04) and centers(done) == [[15, 15]]


@pytest.mark.parametrize(("rotation", "axis"), [((0.5, 0, 0), (0.878, 0.479, 0)), ((0, 0.5, 0), (0.878, 0, -0.479))])
def test_a_rotation_turns_the_long_axis(rotation, axis):
    done = place(
        objects("Ellipsoid", center=(15, 15, 15), axes=(12, 5, 4), rotation=rotation), lattice="cubic", size=(30,) * 3
    )
    assert abs(done["cell.orientation"] @ axis) == pytest.approx(1, abs=2e-3)
    assert done["cell.length"] == pytest.approx(24, rel=0.03)


def test_the_length_of_a_huge_cell_does_not_overflow():
    sites, box = 150_000, objects("Box", origin=(0, 0, 0), size=(200_000, 1, 1))
    emitted = [declare("Property", "p"), assign("Equation", "p", "cell.length")]
    done = run(types={"a": emitted}, cells=population("a", box), size=(sites, 0, 0), lattice="linear", order=1)
    assert done["cell.length"] == done["p"] == pytest.approx(4 * math.sqrt((sites**2 - 1) / 12), rel=1e-14)


@given(st.tuples(*[st.integers(2, 1000)] * 3), st.tuples(*[st.integers(-(2**31), 2**31 - 1000)] * 3))
def test_a_box_of_any_size_and_place_has_its_length_and_eccentricity(sides, corner):
    volume, spans = math.prod(sides), [range(x, x + n) for x, n in zip(corner, sides, strict=True)]
    sums = {VOLUME: volume} | {SUM_X + a: sum(spans[a]) * volume // sides[a] for a in range(3)}
    for (a, b), column in PRODUCTS.items():
        squares = sum(x * x for x in spans[a]) * volume // sides[a]
        sums[column] = squares if a == b else sums[SUM_X + a] * sums[SUM_X + b] // volume
    body = Body(Lattice("cubic", sides), lambda column: np.array([sums[column] % 2**64], np.uint64).view(np.int64))
    largest, smallest = ((n**2 - 1) / 12 for n in (max(sides), min(sides)))
    with np.errstate(all="ignore"):
        assert body.length == pytest.approx(math.sqrt(20 * largest), rel=1e-6)
        assert body.eccentricity**2 == pytest.approx(1 - smallest / largest, abs=1e-6)


def test_a_lattice_on_which_moments_could_overflow_is_refused():
    assert "too long" in refusal(types={"a": []}, size=(3_000_000, 0, 0), lattice="linear", order=1)


def test_ids_stay_within_32_bits():
    def numbered(number):
        return tag("Cell", tag("Nodes", "1,1,0;2,1,0"), id=number)

    assert place(numbered(2**31 - 1))["cell.id"] == 2**31 - 1
    beyond = place(numbered(2**31))
    assert beyond["cell.id"] == 1 and "numbered anew" in str(beyond.world.warnings[-1])
    dividing = {"a": [when("CellDivision", "1", division_plane="random")]}
    last = population("a", numbered(2**31 - 2))
    assert "an id above" in refusal(types=dividing, cells=last, potts=cpm(), size=(9, 9, 0))


def test_a_cylinder_with_a_second_radius_tapers():
    done = place(objects("Cylinder", origin=(5, 15, 0), length=(20, 0, 0), radius=6.5, radius2=1.5))
    assert done.ids[0].sum(axis=0)[[4, 5, 25, 26]].tolist() == [0, 13, 3, 0]


def test_a_cell_across_a_periodic_edge_is_one_piece():
    wrapped, plain = (place(objects("Sphere", center=(x, x, 0), radius=4), boundary="periodic") for x in (0, 15))
    for measure in ("cell.volume", "cell.surface", "cell.length"):
        assert wrapped[measure] == pytest.approx(plain[measure])


@pytest.mark.parametrize(
    "content",
    [
        b"a,1,2\nb,3.2,4\n",
        b"\xef\xbb\xbfname,x,y\r\na,1,2\r\n\r\n,,\r\nb,3.2,4,\r\n",
        b'"a, the first", 1, 2, 0\n"b","3.2","4"',
        b"name;x;y\r\na;1;2\r\nb;3,2;4;\r\n",
        "name\tx\ty\r\na\t1\t2\r\nb\t3.2\t4\r\n".encode("utf-16"),
        b"a,\t1,\t2\nb,\t3.2,\t4\n",
    ],
)
def test_a_table_seeds_cells(tmp_path, content):
    (tmp_path / "cells.csv").write_bytes(content)
    assert centers(place(tag("CSVReader", filename="cells.csv", scaling="2, 3, 1"), folder=tmp_path)) == [
        [2, 6],
        [6, 12],
    ]


@pytest.mark.parametrize("row", ["b;3;4", "b,3", "b,3,nan", "b,three,4", 'b,"3,2",4'])
def test_a_bad_row_is_named(tmp_path, row):
    (tmp_path / "cells.csv").write_text(f"a,1,2\n{row}\n")
    cells = population("a", tag("CSVReader", filename="cells.csv"))
    assert "cells.csv:2: expected name,x,y" in refusal(types={"a": []}, cells=cells, folder=tmp_path)


@pytest.mark.parametrize(("content", "cause"), [("x,y,z\n1,2,0", "'x' is column 1"), ("name,x,y", "lists no cells")])
def test_a_table_without_names_or_rows_is_refused(tmp_path, content, cause):
    (tmp_path / "cells.csv").write_text(content)
    cells = population("a", tag("CSVReader", filename="cells.csv"))
    assert cause in refusal(types={"a": []}, cells=cells, folder=tmp_path)


def test_a_picture_gives_cells_and_field_values(tmp_path):
    picture = np.array([[0, 51, 51], [255, 0, 0]], np.uint8)
    tifffile.imwrite(tmp_path / "p.tif", picture)
    field = declare("Field", "u", 0, tag("TIFFReader", filename="p.tif", scaleToMax=5))
    cells = population("a", tag("TIFFReader", filename="p.tif", keepIDs="true"))
    done = run(field, types={"a": []}, cells=cells, size=(5, 4, 0), folder=tmp_path)
    assert (done.ids[0] == np.pad(picture, 1)).all() and done["u"] == pytest.approx(done.ids / 51)


def test_a_missing_file_names_the_places_tried(tmp_path):
    message = refusal(declare("Field", "u", 0, tag("TIFFReader", filename="in/p.tif")), folder=tmp_path)
    assert str(tmp_path / "in" / "p.tif") in message and str(tmp_path / "p.tif") in message


def test_the_state_that_morpheus_saves_is_read():
    saved = [
        tag("PropertyData", symbol_ref="p", value=11),
        tag("DelayPropertyData", symbol_ref="d", value="(-3,1), (-1,5)"),
        tag("MembranePropertyData", base64.b64encode(np.arange(4.0)).decode(), symbol_ref="q", encoding="base64"),
        tag("VDoublePropertyData", symbol_ref="stored_center", value="2.5,2,0"),
        tag("VDoublePropertyData", symbol_ref="stored_direction", value="0,0.5,0"),
    ]
    symbols = declare("Property", "p"), declare("DelayProperty", "d", delay=2), declare("MembraneProperty", "q")
    done = run(
        types={"a": [*symbols, tag("PersistentMotion", decay_time=10, strength=1)]},
        cells=population("medium", tag("Cell", id=0), size=1)
        + population("a", tag("Cell", tag("Nodes", "2,2,0;3,2,0"), *saved, id=7), size=1),
        potts=cpm(),
        size=(6, 6, 0),
        membrane=4,
        stop=0,
    )
    assert [done[name].item() for name in ("cell.id", "cell.volume", "p", "d")] == [7, 2, 11, 3]
    assert done["q"].ravel().tolist() == [0, 1, 2, 3]
    (heading,) = (array for name, array in done.world.state.items() if name.endswith("/heading"))
    assert heading.reshape(-1, 3)[done.slots()].tolist() == [[0, 0.45, 0]]


@pytest.mark.parametrize(
    ("parts", "estimate"),
    [
        ({"size": (10**5, 10**5, 0)}, "GiB"),
        ({"in_lattice": tag("Domain", tag("Circle", diameter=30_000))}, "GiB"),
        (
            {
                "size": (999, 999, 0),
                "cells": population("a", objects("Sphere", (99, 99, 1), center=(0, 0, 0), radius=999)),
            },
            "GiB",
        ),
        ({"membrane": 10**7}, "10,000,000 nodes"),
        ({"cells": population("a", size=10**9)}, "cells"),
        ({"cells": population("a", objects("Point", (10**4,) * 3, center=(0, 0, 0)))}, "cells"),
    ],
)
def test_sizes_past_the_limits_are_refused_before_they_are_allocated(parts, estimate):
    assert estimate in refusal(types={"a": []}, **parts)
