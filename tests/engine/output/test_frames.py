import base64
import io

import numpy as np
import pymupdf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from PIL import Image

from morpheus_ray.engine.lattice import Lattice
from morpheus_ray.engine.output.movie import write_movies
from morpheus_ray.engine.output.projection import Projection, plane_size

WHITE, RED, YELLOW, BLUE, GREEN = (255, 255, 255), (255, 0, 0), (255, 255, 0), (0, 0, 255), (0, 100, 0)
BLUE_TO_RED = '<Color value="0" color="blue"/><Color value="40" color="red"/>'


def gnuplotter(*plots, options='decorate="false" time-step="1"', terminal='name="png" size="402 302 0"'):
    panels = "".join(plot if plot.startswith("<Plot") else f"<Plot>{plot}</Plot>" for plot in plots)
    return f"<Gnuplotter {options}><Terminal {terminal}/>{panels}</Gnuplotter>"


def pixels(path):
    return np.asarray(Image.open(path).convert("RGB")).astype(int)


def at(picture, x, y):
    """The colour at a point of the 4 x 3 lattice, in a frame without decoration."""
    return tuple(picture[round(300 - 100 * (y + 0.5)), round(100 * (x + 0.5))])


@pytest.fixture
def frame(simulate):
    return lambda *plots, **options: pixels(simulate(gnuplotter(*plots), **options) / "plot_00001.png")


def test_cells_are_coloured_by_type_and_outlined(frame):
    picture = frame("<Cells/>")
    assert [at(picture, *site) for site in [(0, 0), (1, 0), (0, 1), (3, 2), (2, 1)]] == [YELLOW] * 3 + [GREEN, WHITE]
    assert picture[195:206, 50].sum(axis=-1).min() < 100  # between two cells
    assert (picture[250, 90:110] == YELLOW).all()  # within one


def test_a_cell_without_the_value_is_left_blank(frame):
    picture = frame(f'<Cells value="p"><ColorMap>{BLUE_TO_RED}</ColorMap></Cells>')
    assert (at(picture, 0, 0), at(picture, 0, 1), at(picture, 3, 2)) == (BLUE, RED, WHITE)


@pytest.mark.parametrize(("limits", "adaptive"), [('min="0" max="40"', "true"), ("", "false")])
def test_fixed_ranges_keep_colours_at_their_values(frame, limits, adaptive):
    picture = frame(f'<Cells value="p" {limits}><ColorMap adaptive-range="{adaptive}">{BLUE_TO_RED}</ColorMap></Cells>')
    assert at(picture, 0, 0) == pytest.approx((128, 0, 128), abs=1)


def test_translucent_cells_show_the_field_beneath(frame):
    picture = frame('<Field symbol-ref="f" min="0" max="10"/><Cells opacity="0.5"/>')
    assert (at(picture, 2, 2), at(picture, 0, 1)) == (RED, pytest.approx((255, 128, 0), abs=1))


@pytest.mark.parametrize("option", ["", 'flooding="true"', 'flooding="false"'])
def test_a_field_on_cells_is_shown_site_by_site(frame, option):
    picture = frame(f'<Cells value="f" min="0" max="2" {option}/>')
    assert at(picture, 0, 0) == (0, 0, 0) != at(picture, 1, 0)


def test_outlines_are_pale_between_dark_cells(frame):
    picture = frame('<Cells value="0 * p" min="0" max="1"/>')
    assert at(picture, 0, 0) == at(picture, 0, 1) == (0, 0, 0)
    assert picture[195:206, 50].min(axis=-1).max() > 150
    assert picture[150, 95:106].tolist().count([200] * 3) == 0  # beside the white medium


def test_a_membrane_is_coloured_by_direction(frame):
    picture = frame(f'<Cells value="rim" min="0" max="3"><ColorMap>{BLUE_TO_RED}</ColorMap></Cells>')
    assert (at(picture, 0, 0), at(picture, 1, 0)) == (RED, BLUE)


def test_coarsening_averages_blocks(frame):
    ramp = '<ColorMap><Color value="0" color="black"/><Color value="1" color="white"/></ColorMap>'
    picture = frame(f'<Field symbol-ref="f" min="0" max="25.5" coarsening="2">{ramp}</Field>')
    assert [at(picture, *site)[0] for site in [(0, 0), (1, 1), (2, 0), (3, 2)]] == pytest.approx(
        [55, 55, 75, 225], abs=1
    )


def test_isolines_follow_round_values(frame):
    picture = frame('<Field symbol-ref="s.x" surface="false" isolines="2"/>')
    columns = np.flatnonzero(picture[150, 2:-2].sum(axis=-1) < 600) + 2
    assert set(np.rint(columns / 50)) == {3, 5}


def test_a_slice_shows_its_plane(frame):
    field = '<Field symbol-ref="f" min="50" max="100"/>'
    planes = [frame(f'<Plot slice="{z}">{field}</Plot>', lattice="cubic", size="4, 3, 2") for z in (0, 1)]
    assert [at(picture, 2, 1) for picture in planes] == [WHITE, RED]


def test_what_is_outside_the_domain_is_grey(frame):
    domain = '<Domain boundary-type="noflux"><Expression>s.x &lt; 2</Expression></Domain>'
    picture = frame('<Field symbol-ref="f" max="21"/>', cells="", space=domain)
    assert (at(picture, 1, 2), at(picture, 3, 2)) == (RED, (238, 238, 238))


@pytest.mark.parametrize(("center", "span"), [("midpoint", (50, 150)), ("origin", (100, 200))])
def test_cell_arrows_have_the_length_of_their_vectors(frame, center, span):
    picture = frame(f'<CellArrows orientation="d" center="{center}"/>')
    columns = np.flatnonzero((picture[240:260, 2:-2] < 200).any(axis=(0, 2))) + 2
    assert (columns.min(), columns.max()) == pytest.approx(span, abs=2)


def test_vector_fields_and_labels_have_their_colours(frame):
    picture = frame(
        '<VectorField value="0, 0.5, 0" color="blue"/><CellLabels value="p" fontsize="20" fontcolor="red"/>'
    )
    is_red, is_blue = (picture[..., channel] - picture[..., 1] > 100 for channel in (0, 2))
    assert set(np.nonzero(is_blue)[1] // 100) == {0, 1, 2, 3}
    assert set(np.nonzero(is_red)[0] // 100) == {1, 2}  # the cell in the top row has no p


@pytest.mark.parametrize(
    ("lattice", "size", "count", "decorate", "expected"),
    [
        ("square", "20, 20, 0", 3, "false", (1200, 400)),
        ("square", "20, 20, 0", 1, "true", (678, 600)),
        ("linear", "100, 0, 0", 1, "true", (1200, 369)),
        ("square", "1, 1, 0", 4, "true", (678, 600)),
    ],
)
def test_frames_have_the_size_of_morpheus(simulate, lattice, size, count, decorate, expected):
    element = gnuplotter(
        *['<Field symbol-ref="f"/>'] * count, options=f'decorate="{decorate}" time-step="1"', terminal='name="png"'
    )
    assert Image.open(simulate(element, lattice, size, cells="") / "plot_00001.png").size == expected


def test_decoration_has_a_changing_time_stamp_and_a_colour_bar(simulate):
    out = simulate(gnuplotter('<Field symbol-ref="f"/>', options='time-step="1"', terminal='name="png"'))
    first, second = pixels(out / "plot_00000.png"), pixels(out / "plot_00001.png")
    changed = np.nonzero((first != second).any(axis=-1))[0]
    assert changed.min() > 0.9 * len(first)
    assert len(np.unique(first[:, -150:].reshape(-1, 3), axis=0)) > 200


def test_frames_are_named_as_in_morpheus(simulate):
    out = simulate(
        gnuplotter("<Cells/>", options='time-step="0.5" condition="t > 0"')
        + gnuplotter("<Cells/>", options='time-step="1" file-numbering="sequential"', terminal='name="x11"')
    )
    found = sorted(path.name for path in out.glob("*.png"))
    assert found == ["plot-1_000.5.png", "plot-1_001.0.png", "plot-20000.png", "plot-20001.png"]
    assert [movie.name for movie in write_movies(out)] == ["plot-1_movie.gif", "plot-2_movie.gif"]


def test_every_terminal_gives_a_file_of_its_format(simulate):
    terminals = ["jpeg", "gif", "svg", "pdf", "postscript"]
    out = simulate("".join(gnuplotter("<Cells/>", terminal=f'name="{name}" size="402 302 0"') for name in terminals))
    for name in ("plot-1_00001.jpg", "plot-2_00001.gif"):
        assert at(pixels(out / name), 0, 0) == pytest.approx(YELLOW, abs=4)
    link = etree.parse(out / "plot-3_00001.svg").getroot()[0].get("{http://www.w3.org/1999/xlink}href")
    assert at(pixels(io.BytesIO(base64.b64decode(link.partition(",")[2])))[::2, ::2], 0, 0) == YELLOW
    page = pymupdf.open(out / "plot-4_00001.pdf")[0].get_pixmap(dpi=96)
    assert page.pixel(50, 250) == pytest.approx(YELLOW, abs=4)
    assert (out / "plot-5_00001.eps").read_bytes().startswith(b"%!PS-Adobe-3.0 EPSF")


@pytest.mark.parametrize(
    ("element", "cause"),
    [
        (gnuplotter('<Plot slice="1"><Cells/></Plot>'), "slice 1 lies outside"),
        (gnuplotter('<CellLinks color="sky"/>'), "unknown colour 'sky'"),
        (gnuplotter("<Cells/>", terminal='name="png" size="100000 600 0"'), "from 16 to 8000"),
        (gnuplotter('<Field symbol-ref="f" isolines="9999"/>'), "at most 200"),
        (gnuplotter('<Field symbol-ref="f" max="f"/>'), "must not vary"),
    ],
)
def test_what_cannot_be_drawn_is_refused(refusal, element, cause):
    assert cause in refusal(element)


@pytest.mark.parametrize("size", ["16 16 0", "16 900 0", "900 16 0", "70 60 0"])
@pytest.mark.parametrize("value", ["f", "1/0", "0/0", "1e308 * (2 * (f > 5) - 1)"])
def test_tiny_frames_and_wild_values_are_drawn(simulate, size, value):
    layers = f'<Field symbol-ref="{value}" isolines="3"/><Cells value="{value}"/><CellLabels value="{value}"/>'
    layers += f'<CellArrows orientation="{value}, 1, 0"/>'
    out = simulate(gnuplotter(layers, layers, options='time-step="0"', terminal=f'name="png" size="{size}"'))
    assert max(pixels(out / "plot_00001.png").shape) <= max(map(int, size.split()))


@given(st.sampled_from(["square", "hexagonal"]), st.integers(1, 9), st.integers(1, 9), st.booleans(), st.booleans())
def test_each_site_is_drawn_where_its_centre_is_placed(kind, columns, rows, wraps_x, wraps_y):
    boundaries = {axis: "periodic" for axis, wraps in zip("xy", (wraps_x, wraps_y), strict=True) if wraps}
    lattice = Lattice(kind, (columns, rows, 1), boundaries)
    projection = Projection(lattice, *(round(10 * side) for side in plane_size(lattice)))
    positions = np.array([(x, y, 0) for y in range(rows) for x in range(columns)])
    images = positions + np.array([2 * columns * wraps_x, -rows * wraps_y, 0])
    x, y = projection.place(lattice.to_cartesian(images)).astype(int).T
    sites = projection.site_of_pixel
    assert sites[y, x.clip(0, sites.shape[1] - 1)].tolist() == list(range(columns * rows))


def test_a_movie_runs_in_order_of_time(tmp_path):
    for name, color in {"plot_100000": BLUE, "plot_00000": RED, "plot_20000": YELLOW, "lone_00000": RED}.items():
        Image.new("RGB", (8, 8), color).save(tmp_path / f"{name}.png")
    (movie,) = write_movies(tmp_path)
    with Image.open(movie) as image:
        assert [image.seek(k) or image.convert("RGB").getpixel((4, 4)) for k in range(3)] == [RED, YELLOW, BLUE]
