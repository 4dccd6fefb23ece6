import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from PIL import Image
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from morpheus_ray.engine.output.contacts import components

RUNNERS = """<CellTypes>
  <CellType name="medium" class="medium"/>
  <CellType name="A" class="biological">
    <VolumeConstraint target="30" strength="2"/><DirectedMotion direction="1, 0, 0" strength="1"/>
  </CellType>
</CellTypes>
<CPM>
  <Interaction/><ShapeSurface scaling="norm"><Neighborhood><Order>2</Order></Neighborhood></ShapeSurface>
  <MonteCarloSampler stepper="edgelist">
    <MCSDuration value="1"/><Neighborhood><Order>2</Order></Neighborhood><MetropolisKinetics temperature="2"/>
  </MonteCarloSampler>
</CPM>
<CellPopulations><Population type="A" size="0"><InitCellObjects mode="distance">
  <Arrangement repetitions="1, 2, 1" displacements="0, 12, 0"><Sphere center="10, 6, 0" radius="3"/></Arrangement>
</InitCellObjects></Population></CellPopulations>"""
PERIODIC = '<BoundaryConditions><Condition boundary="x" type="periodic"/></BoundaryConditions>'


def histogram(options, columns, plot=""):
    return f'<HistogramLogger time-step="1" {options}>{columns}{plot}</HistogramLogger>'


def test_a_histogram_counts_every_value_of_each_column(simulate):
    columns = '<Column symbol-ref="p" celltype="A"/><Column symbol-ref="f"/>'
    out = simulate(histogram('number-of-bins="3"', columns, '<Plot terminal="png"/>'))
    assert np.loadtxt(out / "histogram_p_f_000001.log").tolist() == [[0, 10, 0, 4], [10, 20, 0, 4], [20, 30, 2, 4]]
    picture = np.asarray(Image.open(out / "plot_histogram_p_f_000001.png").convert("RGB"))[60:]
    first, second = (np.count_nonzero((picture == ink).all(axis=-1)) for ink in [(0x94, 0, 0xD3), (0, 0x9E, 0x73)])
    assert first / second == pytest.approx(2 / 12, rel=0.05)


def test_logarithmic_bins_and_shares(simulate, refusal):
    options, column = 'number-of-bins="2" normalized="true" logarithmic-bins="true"', '<Column symbol-ref="f"/>'
    out = simulate(histogram(options + ' minimum="1" maximum="100"', column))
    np.testing.assert_allclose(np.loadtxt(out / "histogram_f_000000.log"), [[1, 10, 3 / 12], [10, 100, 8 / 12]])
    assert "positive minimum" in refusal(histogram(options + ' minimum="0"', column))


def test_displacement_and_tracks_agree_and_cross_periodic_boundaries(simulate):
    trackers = '<DisplacementTracker time-step="20" celltype="A"/><CellTracker time-step="20"/>'
    out = simulate(trackers, size="20, 24, 0", stop=600, cells=RUNNERS, space=PERIODIC)
    particles = etree.parse(out / "celltracks.xml").findall(".//particle")
    tracks = np.array([[[float(spot.get(axis)) for axis in "xyz"] for spot in track] for track in particles])
    distances = np.linalg.norm(tracks - tracks[:, :1], axis=-1).T
    expected = np.column_stack((np.arange(0, 601, 20), distances.mean(axis=1), (distances**2).mean(axis=1), distances))
    np.testing.assert_allclose(np.loadtxt(out / "A_displacement.dat"), expected)
    assert distances[-1].min() > 20


def test_contacts_are_listed_from_both_sides(simulate):
    out = simulate(
        '<ContactLogger time-step="1"/><ContactLogger time-step="1" celltype-from="B" ignore-medium="false"/>'
    )
    table = np.loadtxt(out / "contact_logger.txt", skiprows=1)
    assert table[:, :5].tolist() == [[time, a, 1, b, 1] for time in (0, 1) for a, b in [(2, 3), (3, 2)]]
    assert len(set(table[:, 5])) == 1
    assert np.loadtxt(out / "contact_logger_B.txt", skiprows=1)[0, :5].tolist() == [0, 1, 2, 0, 0]


def test_a_lasting_contact_ages(simulate):
    element = '<ContactLogger time-step="5" log-duration="true" ignore-medium="false"/>'
    table = np.loadtxt(simulate(element, size="20, 24, 0", stop=10, cells=RUNNERS) / "contact_logger.txt", skiprows=1)
    assert table[table[:, 3] == 0][:, [0, 6]].tolist() == [[time, time] for time in (0, 0, 5, 5, 10, 10)]


def test_clusters_are_sized_and_keep_their_numbers(simulate):
    out = simulate(
        '<ClusteringTracker time-step="1" celltype="A, B"/>'
        '<ClusteringTracker time-step="1" celltype="A" exclude="t > 0 and cell.id == 2">'
        '<ClusterID symbol-ref="p"/></ClusteringTracker>'
        '<Logger time-step="1"><Input><Symbol symbol-ref="p"/></Input>'
        '<Restriction><Cells cell-ids="3"/></Restriction></Logger>'
    )
    assert (out / "A_B_clustering.dat").read_text() == "0\t2\t1\n1\t2\t1\n"
    assert (out / "A_clustering.dat").read_text() == "0\t2\n1\t1\n"
    assert np.loadtxt(out / "logger.csv", skiprows=1).tolist() == [[0, 1], [1, 1]]


@given(st.lists(st.tuples(st.integers(0, 29), st.integers(0, 29)), max_size=40))
def test_components_agree_with_scipy(edges):
    pairs = np.array(edges, np.int64).reshape(-1, 2)
    _, expected = connected_components(coo_array((np.ones(len(pairs)), pairs.T), (30, 30)), directed=False)
    assert np.unique(components(30, pairs), return_inverse=True)[1].tolist() == expected.tolist()


def test_links_are_drawn_between_cell_centres(simulate):
    link = '<MechanicalLink strength="1" link-probability="1" unlink-probability="0"/>'
    pair = RUNNERS.replace('<DirectedMotion direction="1, 0, 0" strength="1"/>', link).replace("0, 12, 0", "0, 5, 0")
    plot = '<Plot><CellLinks color="blue"/></Plot>'
    frames = f'<Gnuplotter time-step="0" decorate="false"><Terminal name="png" size="400 480 0"/>{plot}</Gnuplotter>'
    out = simulate(frames + '<CellTracker time-step="0"/>', size="20, 24, 0", stop=5, cells=pair)
    ends = np.array(
        [[float(spot.get(axis)) for axis in "xy"] for spot in etree.parse(out / "celltracks.xml").iter("detection")]
    )
    picture = np.asarray(Image.open(out / "plot_00005.png").convert("RGB")).astype(int)[::-1]
    drawn = np.argwhere(picture[..., 2] - picture[..., 0] > 100)[:, ::-1] / 20 - 0.5
    np.testing.assert_allclose([drawn.min(axis=0), drawn.max(axis=0)], np.sort(ends, axis=0), atol=0.2)
