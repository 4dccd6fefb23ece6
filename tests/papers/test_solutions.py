import pytest
from lxml import etree

from morpheus_ray.papers import find_papers, stage_paper
from morpheus_ray.toolkit.citations import Sources
from morpheus_ray.toolkit.folder import RunFolder
from morpheus_ray.toolkit.parameters import GUESSED, list_parameters


@pytest.mark.parametrize("paper", find_papers(), ids=lambda paper: paper.stem)
def test_each_number_of_a_practice_solution_is_found_in_its_paper(paper, tmp_path):
    stage_paper(paper, tmp_path)
    sources = Sources(RunFolder(tmp_path))
    parameters = list_parameters(etree.fromstring(paper.solution.encode()))
    verdicts = {each.line: sources.verify(each) for each in parameters if each.claim.source != GUESSED}
    assert len(verdicts) >= 10
    assert set(verdicts.values()) <= {"value and quote", "quote only", "value"}, verdicts
