import csv
import shutil

import pytest
from PIL import Image

from morpheus_ray.papers import list_references
from morpheus_ray.toolkit.checking import check_file
from morpheus_ray.toolkit.citations import INDIRECT
from morpheus_ray.toolkit.editing import Edit
from tests.toolkit.test_models import reading
from tests.toolkit.workbench import MODEL

PAPER = """=== Page 1 of 2 ===

We used 2,500 cells, of which 30% divide; the rate is 5 \u00d7 10\u22123 and D = 10\u207b\u2074.

=== Page 2 of 2 ===

Binding has k = 0.15, and the pro-
tein has a half-life of 60 min.
"""


def table(bench):
    with (bench.folder / "export/parameters.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["parameter"]: row for row in csv.DictReader(file)}


def export(bench, xml):
    (bench.folder / "paper.txt").write_text(PAPER, encoding="utf-8")
    bench.write_model_xml(MODEL.replace("<Global>", f"<Global>\n{xml}"))
    return bench.export_model()


@pytest.mark.parametrize(
    ("value", "comment", "expected"),
    [
        ("0.15", "page 2", ("paper", "2", "value")),
        ("1.5e-1", 'Source: p. 2, "k = 0.15"', ("paper", "2", "value and quote")),
        ("0.0116", 'page 2 "the protein has a half-life of 60 min"; as ln 2 / 60', ("paper", "2", "quote only")),
        *((value, "page 1", ("paper", "1", "value")) for value in ("2500", "0.3", "0.005", "1e-4")),
        ("0.15", "page 1", ("paper", "1", "no: the value is not in the text there")),
        ("0.1", "page 2", ("paper", "2", "no: the value is not in the text there")),
        ("0.1", 'page 2 "k = 0.1"', ("paper", "2", "no: the quote is not in the text there")),
        *(("0.7", f"page 2, {how}", ("paper", "2", INDIRECT)) for how in ("derived: 42 / 60", "read off Fig. 3")),
        ("0.15", "page 3", ("paper", "3", "no: there is no such page")),
        ("0.15", "description", ("description", "", "no: the run has no text of this source")),
        ("7", "supplements/S1.csv", ("supplements/S1.csv", "", "value")),
        ("7", "supplements/S2.txt", ("supplements/S2.txt", "", "value")),
        ("7", "supplements/../../x", ("supplements/../../x", "", "no: the run has no text of this source")),
        ("0.15", "Guessed, unlike page 2", ("guessed", "", "")),
        ("0.15", "twice what page 2 has", ("not accounted for", "", "")),
        ("0", "the control", ("not accounted for", "", "")),
    ],
)
def test_a_claim_is_checked_against_its_page(bench, value, comment, expected):
    (bench.folder / "supplements").mkdir()
    (bench.folder / "supplements/S1.csv").write_text("name;value\r\nk;7\r\n", encoding="utf-8-sig")
    (bench.folder / "supplements/S2.txt").write_text("name\tvalue\r\nk\t7\r\n", encoding="utf-16")
    (bench.folder.parent / "x").write_text("7")
    export(bench, f'<Constant symbol="k" value="{value}"/> <!-- {comment} -->')
    row = table(bench)["Constant[k]"]
    assert (row["source"], row["page"], row["verified"]) == expected


def test_a_comment_covers_only_its_own_element(bench):
    result = export(
        bench,
        """<Constant symbol="a" value="0.15"/> <!-- page 2 -->
        <Constant symbol="b" value="0.15"/>
        <Variable symbol="x" value="0"/>
        <!-- guessed -->
        <!-- time-scaling: page 2 -->
        <System solver="Heun [fixed, O(2)]" time-step="0.5" time-scaling="60">
          <DiffEqn symbol-ref="x"><Expression>1 - x^2 * a</Expression></DiffEqn>
          <Rule symbol-ref="x"><Expression>x + 3</Expression></Rule>
        </System>""",
    )
    assert {name: row["source"] for name, row in table(bench).items() if "Lattice" not in name} == {
        "StopTime": "not accounted for",
        "Constant[a]": "paper",
        "Constant[b]": "not accounted for",
        "System/@time-step": "guessed",
        "System/@time-scaling": "paper",
        "System/Rule[x]/Expression": "guessed",
        "Field[u]/Diffusion/@rate": "not accounted for",
    }
    assert dict(result.parameters) == {"verified": 2, "cited_but_not_verified": 0, "guessed": 2, "not_accounted_for": 5}
    assert "line 14: Constant[b] = 0.15: not accounted for" in result.to_account_for


def test_a_wrong_comment_is_named_once(bench):
    constants = (
        f'<Constant symbol="{name}" value="7"/> <!-- page 2{how} -->'
        for name, how in zip("abc", ["", "", ", derived"], strict=True)
    )
    result = export(bench, "\n".join(constants))
    assert [line for line in result.to_account_for if "Constant" in line] == [
        "line 13: Constant[a] = 7 and 1 more: the value is not in the text there"
    ]
    assert result.parameters.cited_but_not_verified == 3


def test_text_stays_text(bench):
    constants = '<Constant symbol="λ" value="-2" name="@SUM(A1)"/><Constant symbol="b" value="1/3"/>'
    export(bench, f'{constants} <!-- guessed "+1+1" =HYPERLINK(A1) -->')
    first, second = (table(bench)[f"Constant[{name}]"] for name in "λb")
    assert (first["value"], first["meaning"]) == ("-2", "'@SUM(A1)")
    assert (second["value"], second["quote"], second["note"]) == ("'1/3", "'+1+1", "'=HYPERLINK(A1)")
    bench.edit_model_xml([Edit(old="Decay", new="![x](y) &lt;img&gt;")])
    bench.export_model()
    assert (bench.folder / "export/README.md").read_text(encoding="utf-8").startswith("# !\\[x\\](y) \\<img\\>\n")


@pytest.mark.parametrize(
    ("file", "written", "exported"),
    [
        ("in/a.tif", ".\\in\\a.tif", "in/a.tif"),
        ("a.tif", ":/examples/a.tif", "a.tif"),
        ("README.md",) * 2 + ("data/README.md",),
    ],
)
def test_the_folder_works_anywhere(bench, tmp_path, file, written, exported):
    (bench.folder / "in").mkdir()
    Image.new("L", (20, 20), 255).save(bench.folder / file, "TIFF")
    bench.attempt(model=reading(written))
    assert bench.export_model().files == ["model.xml", exported, "parameters.csv", "README.md"]
    moved = shutil.move(bench.folder / "export", tmp_path / "elsewhere")
    assert (moved / "model.xml").read_text() == reading(exported)
    assert check_file(moved / "model.xml").ok
    assert "ran to its end on the engine builtin 1.0" in (moved / "README.md").read_text()


@pytest.mark.parametrize(
    ("model", "said"),
    [
        (MODEL, "finds nothing that it would refuse"),
        (MODEL.replace('rate="1"', 'rate="2 * 3"'), "Official Morpheus would refuse it, or run it differently"),
        (list_references()[0].xml, f"the example `{list_references()[0].path}` of morpheus-ray, unchanged"),
        (MODEL.replace("space.x", "speed"), "The model has errors"),
        (MODEL.replace("</Space>", ""), "The model has errors"),
    ],
)
def test_the_readme_says_what_a_reader_must_know(bench, model, said):
    bench.write_model_xml(model)
    bench.export_model()
    readme = (bench.folder / "export/README.md").read_text(encoding="utf-8")
    assert (said in readme, "has not been simulated" in readme) == (True, True)


def test_exporting_again_loses_no_change(bench):
    export(bench, "")
    (bench.folder / "export/model.xml").write_text("changed by its owner")
    bench.export_model()
    assert (bench.folder / "xml_versions/model_v002.xml").read_text() == "changed by its owner"
