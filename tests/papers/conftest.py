import pymupdf
import pytest

from morpheus_ray.papers import Paper, stage_paper


@pytest.fixture(scope="session")
def make_pdf():
    """Each page is a list of (x, y, text) or (x, y, text, size), drawn in that order."""

    def make(*pages, **save_options):
        document = pymupdf.open()
        for texts in pages:
            page = document.new_page()
            for x, y, text, *size in texts:
                page.insert_text((x, y), text, fontsize=size[0] if size else 10)
        return document.tobytes(**save_options)

    return make


@pytest.fixture
def stage(tmp_path):
    return lambda pdf, **fields: stage_paper(Paper("given", "given.pdf", pdf, **fields), tmp_path / "job")
