import numpy as np
import pytest
import tifffile
from PIL import Image, ImageSequence

from tests.engine.output.conftest import CELLS
from tests.engine.support import when

IDS = np.array([[2, 2, 0, 0], [3, 0, 0, 0], [0, 0, 0, 1]])
FIELD = np.arange(4) + 10 * np.arange(3)[:, None] + 100 * np.arange(2)[:, None, None]


def tiff(*channels, options="", rest=""):
    parts = "".join(f"<Channel symbol-ref={channel}/>" for channel in channels)
    return f'<TiffPlotter time-step="1" {options}>{parts}{rest}</TiffPlotter>'


def pages(path):
    with Image.open(path) as image:
        return [np.array(page) for page in ImageSequence.Iterator(image)]


@pytest.mark.parametrize("compression", ["true", "false"])
def test_a_timelapse_is_an_ome_stack(simulate, compression):
    element = tiff('"f"', '"cell.id"', options=f'compression="{compression}"')
    path = simulate(element, "cubic", "4, 3, 2", stop=2) / "f_cell.id.tif"
    with tifffile.TiffFile(path) as file:
        assert file.is_ome
        assert file.series[0].axes == "TZCYX"
        stack = file.asarray()
    assert (stack.shape, stack.dtype) == ((3, 2, 2, 3, 4), np.float32)
    np.testing.assert_array_equal(stack[2, :, 0], FIELD)
    np.testing.assert_array_equal(pages(path)[1], IDS)


@pytest.mark.parametrize(
    ("channel", "options", "expected"),
    [
        ('"cell.id"', "", IDS.astype(np.uint16)),
        ('"cell.id" celltype="B"', 'format="8bit"', (IDS == 1).astype(np.uint8)),
        ('"p"', 'format="16bit"', (10 * IDS * (IDS > 1)).astype(np.uint16)),
        ('"f" exclude-medium="true"', "", (FIELD[0] * (IDS > 0)).astype(np.float32)),
        ('"f" scale="true" minimum="0" maximum="15"', 'format="8bit"', (17 * FIELD[0]).clip(0, 255).astype(np.uint8)),
        ('"cell.id" no-outline="true"', "", np.zeros((3, 4), np.uint16)),
        ('"cell.id" outline="true"', "", IDS.astype(np.uint16)),
    ],
)
def test_channels_are_masked_and_scaled(simulate, channel, options, expected):
    (path,) = simulate(tiff(channel, options=options + ' timelapse="false"')).glob("*_00001.tif")
    np.testing.assert_array_equal(tifffile.imread(path), expected, strict=True)


def test_a_crop_holds_one_cell(simulate):
    out = simulate(tiff('"cell.id"', rest='<CropToCell cell-ids="2, 7"/>'))
    assert [path.name for path in out.glob("*.tif")] == ["cell.id_cell_0002.tif"]
    np.testing.assert_array_equal(pages(out / "cell.id_cell_0002.tif"), [[[2, 2, 0], [0, 0, 0]]] * 2)
    assert (out / "tiffplotter_boundingbox.txt").read_text() == "2\t0,0,0\t3,2,1\t3,2,1\n" * 2


@pytest.mark.parametrize("mode", ["binary", "ascii"])
def test_vtk_holds_each_site_with_x_running_fastest(simulate, mode):
    element = f'<VtkPlotter time-step="1" mode="{mode}"><Channel symbol-ref="f"/></VtkPlotter>'
    header, body = (
        (simulate(element, "cubic", "4, 3, 2") / "plot1_000001.vtk").read_bytes().split(b"LOOKUP_TABLE default\n")
    )
    assert b"DIMENSIONS 4 3 2\n" in header
    assert header.endswith(b"POINT_DATA 24\nSCALARS f float 1\n")
    values = np.frombuffer(body[:-1], ">f4") if mode == "binary" else np.array(body.split(), float)
    np.testing.assert_array_equal(values, FIELD.ravel())


@pytest.mark.parametrize(("size", "shape"), [("1, 3, 2", (4, 3, 1)), ("3, 1, 4", (8, 1, 3)), ("1, 1, 1", (2, 1, 1))])
def test_each_plane_of_a_thin_lattice_is_a_page(simulate, size, shape):
    assert np.shape(pages(simulate(tiff('"f"'), "cubic", size, cells="") / "f.tif")) == shape


def test_ids_beyond_16_bits_are_not_cut_off(simulate, refusal):
    out = simulate(tiff('"cell.id"'), cells=CELLS.replace('id="3"', 'id="70000"'))
    np.testing.assert_array_equal(tifffile.imread(out / "cell.id.tif")[1], np.where(IDS == 3, 70000, IDS))
    division = when("CellDivision", "t > 0", division_plane="random")
    growing = CELLS.replace('id="3"', 'id="65534"').replace("<PropertyVector", division + "<PropertyVector")
    assert 'set format="32bit"' in refusal(tiff('"cell.id"'), cells=growing)
