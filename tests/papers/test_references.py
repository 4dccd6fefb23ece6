import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from morpheus_ray.papers import (
    CATEGORIES,
    UnknownReferenceError,
    closest_reference,
    find_papers,
    list_references,
    rank_references,
    read_reference,
    stage_paper,
)
from morpheus_ray.papers.similarity import similarities

CORE_ELEMENTS = """Constant Variable Function Field Diffusion System DiffEqn Rule Intermediate Equation Event Mapper CPM
    Interaction Property VolumeConstraint SurfaceConstraint Chemotaxis NeighborhoodReporter CellDivision CellDeath
    ChangeCellType InitCircle InitRectangle InitCellObjects InitCellLattice InitProperty Logger Gnuplotter ModelGraph
    PersistentMotion DirectedMotion MotilityReporter Protrusion MembraneProperty HomophilicAdhesion LengthConstraint
    MechanicalLink DelayVariable Domain AddCell Shrinkage VectorField"""


def test_the_references_show_every_core_element_lattice_and_kind_of_solver():
    references = list_references()
    elements = [element for each in references for element in etree.fromstring(each.xml.encode()).iter("{*}*")]
    assert {reference.category for reference in references} == set(CATEGORIES)
    assert set(CORE_ELEMENTS.split()) <= {element.tag for element in elements}
    assert {e.get("class") for e in elements if e.tag == "Lattice"} == {"linear", "square", "hexagonal", "cubic"}
    assert {e.get("type") for e in elements if e.tag == "Condition"} >= {"periodic", "noflux", "constant"}
    solvers = " ".join(element.get("solver", "") for element in elements)
    assert all(kind in solvers for kind in ["fixed", "adaptive", "stochastic"])


@pytest.mark.parametrize("paper", find_papers(), ids=lambda paper: paper.stem)
def test_a_practice_paper_is_complete_and_hides_the_reference_most_like_it(paper, tmp_path):
    staged = stage_paper(paper, tmp_path)
    assert paper.focus and paper.solution and len(paper.pdf) < 300_000
    assert "PRACTICE PAPER" in staged.text and "doi:" in staged.text
    assert {(item.kind, item.confidence) for item in staged.manifest.items} == {("figure", "high"), ("table", "high")}
    assert staged.warnings == []
    assert closest_reference(staged.text, paper.focus).path in paper.hidden_references
    assert closest_reference(staged.text, paper.focus, paper.hidden_references).path not in paper.hidden_references


def test_a_hidden_reference_cannot_be_listed_or_read():
    hidden = ["CPM/growing_colony.xml"]
    assert "<CellDivision" in read_reference("cpm", "Growing_Colony").xml
    assert len(list_references(hidden)) == len(list_references()) - 1
    for name in ["growing_colony.xml", "GROWING_COLONY", "../CPM/growing_colony.xml"]:
        with pytest.raises(UnknownReferenceError) as error:
            read_reference("CPM", name, hidden)
        offered = str(error.value).partition("It has:")[2]
        assert "checkerboard_mosaic.xml" in offered and "growing_colony" not in offered


def test_an_unknown_category_lists_the_categories():
    with pytest.raises(UnknownReferenceError, match="CPM, PDE, ODE"):
        read_reference("..", "solutions")


def test_the_focus_decides_between_the_topics_of_a_paper():
    text = "Tumors consume oxygen and turn necrotic. Excitable cardiac tissue carries spiral waves."
    assert closest_reference(text, "the spiral").name == "spiral_wave.xml"
    assert closest_reference(text, "the tumor").name == "tumour_necrotic_core.xml"


def test_similarity_is_a_cosine_that_favours_rare_words():
    # The weights are ln(4/2) for "notch" and ln(4/1) for "delta", so the query points along (1, 2).
    assert similarities("Notch delta", ["notch", "delta NOTCH", "actin"]) == pytest.approx([1 / 5**0.5, 1, 0])


@given(st.text(), st.none() | st.text())
def test_any_text_ranks_every_reference(text, focus):
    scores = [score for _, score in rank_references(text, focus)]
    assert len(scores) == len(list_references())
    assert scores == sorted(scores, reverse=True) and scores[-1] >= 0 and scores[0] <= 1 + 1e-9
