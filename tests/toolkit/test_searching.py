import pytest

from morpheus_ray.measurements import MEASUREMENTS
from morpheus_ray.papers import list_references
from tests.toolkit.workbench import Workbench


@pytest.mark.parametrize(
    ("query", "element", "in_example"),
    [("cells that divide", "CellDivision", "<CellDivision"), ("chemotaxis up a gradient", "Chemotaxis", "<Chemotaxis")],
)
def test_a_mechanism_finds_its_element_and_an_example(bench, query, element, in_example):
    hits = bench.search_references(query)
    assert element in [line.partition(" ")[0] for line in hits.elements]
    assert in_example in bench.read_file_text(hits.examples[0].path).text


def test_an_element_comes_with_a_use_of_it(bench):
    division, function, misspelt, measurements = bench.lookup_element(
        "<celldivision>, rand_norm Chemotaxs measurements"
    ).entries
    assert "@division-plane!" in division.manual
    assert "<CellDivision" in division.example
    assert "rand_norm(mean" in function.manual
    assert "did you mean 'Chemotaxis'" in misspelt.manual
    assert all(each.usage in measurements.manual for each in MEASUREMENTS.values())


def test_hidden_examples_stay_hidden(tmp_path):
    bench = Workbench(tmp_path, hidden_references=[each.path for each in list_references()])
    assert bench.search_references("cell sorting by adhesion").examples == []
    assert bench.lookup_element("Contact").entries[0].example is None


def test_the_manual_can_be_read_in_pages(bench):
    manual = ("Miscellaneous", "morpheusml-language.md")
    first = bench.read_reference(*manual, max_chars=1000)
    assert (
        first.content + bench.read_reference(*manual, offset=first.next_offset).content
        == bench.read_reference(*manual).content
    )
