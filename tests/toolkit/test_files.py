import contextlib
import io

import pymupdf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from morpheus_ray.papers import list_references
from morpheus_ray.toolkit.results import ToolError
from tests.toolkit.workbench import MODEL, Workbench, frames, png


def save_pdf(path, pages):
    with pymupdf.open() as document:
        for number in range(pages):
            document.new_page().insert_text((72, 72), f"Page {number + 1}")
        document.save(path)


def names(result):
    return [path.rpartition("/")[2] for path in result.selected_images]


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff"), max_size=60), st.integers(1, 20))
def test_pages_add_up_to_the_file(tmp_path, text, max_chars):
    bench = Workbench(tmp_path)
    (tmp_path / "paper.txt").write_text(text, encoding="utf-8-sig", newline="\r\n")
    for start in (0, -5):
        offset, pages = start, []
        while offset is not None:
            page = bench.read_file_text("paper.txt", max_chars, offset)
            offset, pages = page.next_offset, [*pages, page.text]
        assert "".join(pages) == text[start:]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_spreadsheets_text_reads_as_the_clean_one(bench, encoding):
    text = "time\tµm\n1\t2\n" * 3
    (bench.folder / "data.csv").write_bytes(f"\ufeff{text}".replace("\n", "\r\n").encode(encoding))
    for offset in (0, 3, -5, -500):
        assert bench.read_file_text("data.csv", offset=offset).text == text[offset:]


def test_what_cannot_be_read_says_what_can(bench):
    (bench.folder / "frame.png").write_bytes(png())
    with pytest.raises(ToolError, match="not UTF-8 text"):
        bench.read_file_text("frame.png")
    with pytest.raises(ToolError, match=r"The run folder holds: frame\.png"):
        bench.read_file_text("no/such.txt")
    with pytest.raises(ToolError, match="only on the run run_1"):
        bench.write_model_xml(MODEL, run_id="run_2")


@pytest.mark.parametrize("tool", ["read_file_text", "render_pdf_pages", "run_morpheus_model", "write_model_xml"])
@pytest.mark.parametrize("path", ["../run_12/a.xml", "..\\run_12\\a.xml", "{other}/a.xml", "link.xml", "door/a.xml"])
def test_no_path_leaves_the_run(bench, tmp_path, tool, path):
    (other := tmp_path / "run_12").mkdir()
    (other / "a.xml").write_text("secret")
    (bench.folder / "link.xml").symlink_to(other / "a.xml")
    (bench.folder / "door").symlink_to(other)
    path = path.format(other=other)
    with pytest.raises(ToolError, match="outside the run folder"):
        bench.write_model_xml(MODEL, file_name=path) if tool == "write_model_xml" else getattr(bench, tool)(path)
    assert (other / "a.xml").read_text() == "secret"


@pytest.mark.parametrize(
    "name",
    [
        "attempts/attempt_001/model.xml",
        "Attempts/a.xml",
        "a/../attempts/b.xml",
        "xml_versions/model_v001.xml",
        "technical_evaluation.json/a.xml",
        "plot_1.png",
        "stdout.log:a.xml",
        "",
    ],
)
def test_only_models_can_be_written(bench, name):
    with pytest.raises(ToolError):
        bench.write_model_xml(MODEL, file_name=name)
    assert list(bench.folder.iterdir()) == []


@given(st.lists(st.sampled_from(["..", ".", "/", "\\", "\0", "a", "a.xml", "x" * 300, "~", "references/"]), max_size=6))
def test_any_path_gives_a_result_or_a_refusal(tmp_path_factory, parts):
    around = tmp_path_factory.mktemp("around")
    bench, path = Workbench(around / "run"), "a/" * (parts[:1] in (["/"], ["\\"])) + "".join(parts)
    with contextlib.suppress(ToolError):
        bench.write_model_xml(MODEL, file_name=path)
    with contextlib.suppress(ToolError):
        assert bench.read_file_text(path).text == MODEL
    assert [entry.name for entry in around.iterdir()] == ["run"]


def test_a_hidden_reference_cannot_be_reached(tmp_path):
    hidden, visible, *_ = list_references()
    bench = Workbench(tmp_path, hidden_references=[hidden.path])
    listing = bench.list_references()
    assert hidden.path not in listing.titles
    assert hidden.name not in listing.categories[hidden.category]
    assert hidden.xml not in bench.read_reference(hidden.category, f"{hidden.category.lower()}-examples.md").content
    for name in (hidden.name, hidden.name.upper(), f"../{hidden.path}"):
        with pytest.raises(ToolError, match="no reference"):
            bench.read_reference(hidden.category, name)
        with pytest.raises(ToolError, match="no reference"):
            bench.read_file_text(f"references/{hidden.category}/{name}")

    example = bench.read_reference(visible.category.lower(), visible.name)
    assert (example.content, example.validation.valid) == (visible.xml, True)
    assert bench.read_file_text(example.path, offset=5).text == visible.xml[5:]


def test_the_manual_is_a_reference(bench):
    assert "morpheusml-language.md" in bench.list_references("miscellaneous").categories["Miscellaneous"]
    manual = bench.read_reference("Miscellaneous", "morpheusml-language.md")
    assert ("VolumeConstraint" in manual.content, manual.validation, manual.truncated) == (True, None, False)


def test_pages_come_back_as_images(bench):
    save_pdf(bench.folder / "paper.pdf", 12)
    result = bench.render_pdf_pages("paper.pdf", pages=[2, 40])
    assert [page.path for page in result.pages] == ["paper_pages/page_0002.png"]
    assert "no page 40" in result.warnings[0]
    assert Image.open(io.BytesIO(result.images[0].data)).size == (1108, 1568)

    result = bench.render_pdf_pages("paper.pdf", dpi=30)
    assert (len(result.pages), len(result.images)) == (12, 10)
    assert "from 11 on" in result.warnings[0]
    with pytest.raises(ToolError, match="the pages are 1 to 12"):
        bench.render_pdf_pages("paper.pdf", pages=[0])


@pytest.mark.parametrize(
    ("files", "limit", "expected"),
    [
        (frames(21), 5, ["plot_0", "plot_5", "plot_10", "plot_15", "plot_20"]),
        (frames(21), 1, ["plot_20"]),
        (frames(2) | frames(9, "logger_plot_u"), 5, ["plot_0", "plot_1", "logger_plot_u_0", "logger_plot_u_8"]),
        (frames(9, "plot-1") | frames(9, "plot-2"), 4, ["plot-1_0", "plot-1_8", "plot-2_0", "plot-2_8"]),
    ],
)
def test_frames_are_sampled_evenly(bench, files, limit, expected):
    bench.attempt(files)
    result = bench.sample_output_images(limit=limit)
    assert names(result) == [f"{name}.png" for name in expected]
    assert [picture.name for picture in result.images] == result.selected_images


def test_many_frames_are_shown_as_a_sheet(bench):
    bench.attempt(frames(12) | {"plot_12.png": png()[:40]})
    result = bench.sample_output_images(limit=13)
    assert [picture.name for picture in result.images] == ["attempts/attempt_001/sample_contact_sheet.png"]
    assert Image.open(bench.folder / result.contact_sheet_path).width == 3 * 320
    assert "plot_12.png cannot be read" in result.warnings[0]
    assert bench.sample_output_images().all_png_count == 13
