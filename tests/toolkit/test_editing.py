import pytest
from hypothesis import given
from hypothesis import strategies as st

from morpheus_ray.toolkit.editing import Edit, apply_edits
from morpheus_ray.toolkit.results import ToolError
from tests.toolkit.workbench import MODEL

TITLED = MODEL.replace("Decay", "Größe")


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        ("<A>\n    <B/>\n</A>", "<A> <B/>", r"<A>\1", "<A>\\1\n</A>"),
        ("k2 * k + 1", " k ", " j ", "k2 * j + 1"),
        ("<A/>\n  <B/>\n", "  <B/>\r\n", "  <B/>\r\n  <C/>\r\n", "<A/>\n  <B/>\n  <C/>\n"),
        ("f(a) * b", "(a) *", "", "f b"),
    ],
)
def test_white_space_is_lenient_and_all_else_literal(text, old, new, expected):
    assert apply_edits(text, [Edit(old=old, new=new)]) == expected


@given(st.text("ab", max_size=8), st.text("ab", min_size=1, max_size=3))
def test_an_edit_is_made_only_where_it_is_the_only_one_possible(text, old):
    places = [start for start in range(len(text)) if text.startswith(old, start)]
    if len(places) == 1:
        assert apply_edits(text, [Edit(old=old, new="X")]) == text.replace(old, "X")
    else:
        with pytest.raises(ToolError, match=f"{len(places)} times" if places else "not in the model"):
            apply_edits(text, [Edit(old=old, new="X")])
    if places:
        assert apply_edits(text, [Edit(old=old, new="X", replace_all=True)]) == text.replace(old, "X")


@pytest.mark.parametrize(
    ("old", "cause"),
    [
        ('<Diffusion rate="2"/></Field>', "The nearest is line 13"),
        ('symbol-ref="u"', "2 times, on lines 16, 17"),
        ("</Space>\n<Space>", "not in this order"),
        (" ", "old is empty"),
        ("</MorpheusModel>", "whole model"),
    ],
)
def test_one_bad_edit_leaves_the_model_as_it_was(bench, old, cause):
    bench.write_model_xml(MODEL)
    with pytest.raises(ToolError, match=cause):
        bench.edit_model_xml([Edit(old="Decay", new="Growth"), Edit(old=old, new="")])
    assert (bench.folder / "model.xml").read_text() == MODEL


def test_an_edit_is_checked_and_kept_as_a_version(bench):
    bench.write_model_xml(MODEL)
    edited = bench.edit_model_xml([Edit(old="space.x", new="spade.x"), Edit(old="spade.x", new="spade.y")])
    assert (edited.ok, edited.valid, edited.version_path) == (True, False, "xml_versions/model_v002.xml")
    assert edited.errors[0].startswith("model.xml:13: error: ")
    assert (bench.check_model().ok, bench.check_model().errors) == (False, edited.errors)
    assert bench.check_model(xml_content=MODEL).ok


@pytest.mark.parametrize(
    ("declared", "encoding"), [("UTF-8", "utf-8-sig"), ("ISO-8859-1", "latin-1"), ("UTF-16", "utf-16")]
)
def test_a_model_saved_elsewhere_reads_as_the_clean_one(bench, declared, encoding):
    saved = TITLED.replace("UTF-8", declared)
    (bench.folder / "model.xml").write_text(saved, encoding=encoding, newline="\r\n")
    as_saved = (bench.folder / "model.xml").read_bytes()
    assert (bench.read_file_text("model.xml").text, bench.check_model().valid) == (saved, True)
    bench.edit_model_xml([Edit(old="Größe", new="Maß")])
    assert (bench.folder / "model.xml").read_bytes() == MODEL.replace("Decay", "Maß").encode()
    assert (bench.folder / "xml_versions/model_v001.xml").read_bytes() == as_saved
