import json

import pymupdf
import pytest
from PIL import Image

from morpheus_ray.papers import PaperError, render_pages


@pytest.fixture
def pdf(tmp_path, make_pdf):
    """Three pages, of which only the second has ink."""
    path = tmp_path / "paper.pdf"
    path.write_bytes(make_pdf([], [(60, 100, "ink", 40)], []))
    return path


def test_all_pages_by_default_at_the_size_asked_for(pdf, tmp_path):
    result = render_pages(pdf, tmp_path, dpi=72)
    assert [page.path for page in result.pages] == [f"paper_pages/page_000{n}.png" for n in (1, 2, 3)]
    images = [Image.open(tmp_path / page.path).convert("L") for page in result.pages]
    assert {image.size for image in images} == {(595, 842)}
    assert [image.getextrema()[0] for image in images] == [255, 0, 255]
    assert json.loads((tmp_path / result.manifest_path).read_text()) == result.model_dump()


def test_pages_out_of_range_and_past_the_maximum_warn(pdf, tmp_path):
    result = render_pages(pdf, tmp_path, [3, 0, 3, 9, 1, 2], 30, max_pages=2)
    assert (result.total_pages, result.selected_pages) == (3, [3, 1])
    assert result.warnings == [
        "There is no page 0, 9: the pages are 1 to 3.",
        "Only the first 2 of 3 pages were drawn.",
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"pages": [4, -1]}, "the pages are 1 to 3"), ({"dpi": 5000}, "dpi must be"), ({"max_pages": 0}, "at least 1")],
)
def test_bad_requests_say_what_is_allowed(pdf, tmp_path, options, cause):
    with pytest.raises(PaperError, match=cause):
        render_pages(pdf, tmp_path, **options)


def test_too_many_pixels_are_refused_before_any_is_drawn(pdf, tmp_path, make_pdf):
    pdf.write_bytes(make_pdf(*[[]] * 20))
    with pytest.raises(PaperError, match="fewer pages or a lower dpi"):
        render_pages(pdf, tmp_path, dpi=600)
    assert not (tmp_path / "paper_pages").exists()


def test_an_oversized_page_is_drawn_smaller(pdf, tmp_path):
    banner = pymupdf.open()
    banner.new_page(width=14000, height=70)
    pdf.write_bytes(banner.tobytes())
    result = render_pages(pdf, tmp_path)
    with Image.open(tmp_path / result.pages[0].path) as image:
        assert image.size == (8000, 40)
    assert "41 dpi" in result.warnings[0]


def test_a_supplement_does_not_replace_the_pages_of_the_paper(pdf, tmp_path, make_pdf):
    supplement = tmp_path / "methods.pdf"
    supplement.write_bytes(make_pdf([(60, 100, "other")]))
    assert render_pages(supplement, tmp_path, dpi=30).pages[0].path == "paper_pages/methods.pdf/page_0001.png"
