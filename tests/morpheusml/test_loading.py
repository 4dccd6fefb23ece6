import gzip

import pytest

from morpheus_ray.morpheusml import ModelError, load_model, parse_model
from morpheus_ray.morpheusml.document import MAX_BYTES
from tests.morpheusml.support import cell_type, element, errors, evaluate, function, load, the_error, xml

GREEK = xml('\n<Constant symbol="λ" value="2" name="é"/>\n<Constant symbol="b" value="3*λ" stale="1"/>')


def constant(model, name):
    return evaluate(model.root.scope.find(name).element.expression("value").terms[0])


@pytest.mark.parametrize(
    "content",
    [
        GREEK.encode(),
        GREEK.encode("utf-8-sig"),
        GREEK.encode("utf-16"),
        GREEK.replace("\n", "\r\n").encode(),
        gzip.compress(GREEK.encode(), mtime=0),
        ('<?xml version="1.0" encoding="ISO-8859-1"?>' + GREEK).encode("latin-1", "xmlcharrefreplace"),
        ('  <?xml version="1.0"?>' + GREEK).encode(),
        GREEK.replace("<Global>", "<Global><!-- ---- rates ---- -->").encode(),
        GREEK.replace("3*λ", "if(1<λ, 6, 0)").encode(),
        GREEK.replace("version=", 'xmlns="urn:morpheus" version=').encode(),
    ],
    ids=["plain", "bom", "utf-16", "crlf", "gzip", "latin-1", "late", "dashes", "less-than", "namespace"],
)
def test_files_as_people_save_them(content, tmp_path):
    path = tmp_path / "model.xml"
    path.write_bytes(content)
    model = load_model(path)
    assert constant(model, "b") == 6
    assert model.root.scope.find("λ").description == "é"
    assert [str(warning.place) for warning in model.warnings] == [f"{path}:7"]
    assert model.folder == tmp_path


@pytest.mark.parametrize("start", ["\ufeff", '<?xml version="1.0" encoding="UTF-16"?>'])
def test_text_is_already_decoded(start):
    assert constant(parse_model(start + GREEK), "λ") == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b" \n", "1: error: the file is empty"),
        (b"<sbml/>", "must be MorpheusModel, not 'sbml'"),
        (xml(version=6), "version '6' is not one of 1 to 5"),
        (xml("\n<System>"), "6: error: this is not well-formed XML"),
        (xml("<Function><Expression>a < b</Expression></Function>"), "write < as &lt;"),
        ('\n<!DOCTYPE m [<!ENTITY e "1">]>' + xml(function("f", "1")), "2: error: a model may not have a DOCTYPE"),
        (xml("<a>" * 100 + "</a>" * 100), "nested more than 32 deep"),
        (gzip.compress(GREEK.encode())[:50], "gzip file is damaged"),
    ],
    ids=["empty", "root", "version", "unclosed", "less-than", "entity", "deep", "truncated"],
)
def test_unreadable_files(content, message):
    (error,) = errors(content)
    assert message in error


def test_a_file_that_unpacks_too_large_is_refused():
    assert "larger than 64 MB" in errors(gzip.compress(b" " * (MAX_BYTES + 1), 1))[0]


def test_a_missing_file_is_a_model_error(tmp_path):
    with pytest.raises(ModelError, match=r"absent\.xml:1: error: the file cannot be read"):
        load_model(tmp_path / "absent.xml")


def test_all_problems_are_reported_in_order_of_line():
    content = """
        <VolumeConstrant target="1" strength="1"/>
        <VolumeConstraint target="stp" strength="1"/>
        <SurfaceConstraint mode="aspericity" target="1"/>
        <Contact/>"""
    assert errors(xml("", cell_type(content))) == [
        "model.xml:7: error: CellType cannot hold 'VolumeConstrant'; did you mean 'VolumeConstraint'?",
        "model.xml:8: error: VolumeConstraint/@target: there is no symbol 'stp'; did you mean 'stop'?",
        "model.xml:9: error: SurfaceConstraint/@mode: 'aspericity' is not one of 'surface', 'aspherity'; "
        "did you mean 'aspherity'?",
        "model.xml:9: error: SurfaceConstraint needs the attribute 'strength'; add strength=\"EXPRESSION\"",
        "model.xml:10: error: CellType cannot hold 'Contact'; remove it, or move it to Interaction",
    ]


def test_the_list_of_errors_is_bounded():
    assert len(errors(xml("<Nonsense/>\n" * 1000))) == 101


def test_external_is_refused_with_the_reason():
    assert "shell commands" in the_error(rest="<Analysis><External/></Analysis>")


def test_what_morpheus_ignores_is_a_warning():
    model = load("""<Field symbol="u" name="activator" tags="pde"><Annotation>fine</Annotation>
        <Diffusion rte="1"/>
        <Decay/></Field>
        <!-- <Disabled>
        <Field symbol="w"/></Disabled> --><!-- a remark -->""")
    assert [str(warning) for warning in model.warnings] == [
        "model.xml:6: warning: Diffusion has no attribute 'rte', so it is ignored; did you mean 'rate'?",
        "model.xml:7: warning: Field has no child 'Decay', so it is ignored; "
        "remove it, or use one of 'Diffusion', 'BoundaryValue', 'TIFFReader', 'Data'",
        "model.xml:8: warning: this part is disabled and is left out; enable it, or delete it",
    ]


def test_defaults_and_types_are_filled_in():
    model = load('<Event trigger="when true" persistent="False"><Condition history="1">time</Condition></Event>')
    event = element(model, "Event")
    assert (event.string("trigger"), event.flag("persistent"), event.flag("history")) == ("when-true", False, True)
    assert evaluate(event.expression("delay").terms[0]) == 0
    assert not event.has("time-step")
    assert not event.children
    assert evaluate(model.root.child("Space/Lattice/NodeLength").expression("value").terms[0]) == 1


def test_a_checkpoint_of_morpheus_gives_its_saved_values():
    cells = """<CellPopulations><Population type="a"><Cell name="7"><Nodes>1, 1, 0</Nodes>
        <PropertyData symbol-ref="p" value="0.5"/><PropertyData symbol-ref="gone" value="1"/></Cell></Population>
        </CellPopulations>"""
    saved = '<Variable symbol="x" value="1" value="-0.5"/><Constant symbol="k" value="1" value="2"/>'
    model = load(saved, cell_type('<Property symbol="p" value="0"/>'), cells)
    assert (constant(model, "x"), constant(model, "k")) == (-0.5, 1)
    assert element(model, "Cell").integer("id") == 7
    assert [data.number("value") for data in element(model, "Cell").children] == [0.5]
    assert len(model.warnings) == 3


@pytest.mark.parametrize(
    ("overrides", "name", "expected"),
    [({"λ": "1 + 4"}, "b", 15), ({"stop": "b"}, "stop", 6), ({"Time/StopTime/@value": "99"}, "stop", 99)],
)
def test_overrides(overrides, name, expected):
    assert constant(parse_model(GREEK, overrides=overrides), name) == expected


def test_an_override_picks_one_element_by_its_position():
    text = xml("".join(f'<Constant symbol="{name}" value="0"/>' for name in "abc"))
    model = parse_model(text, overrides={"Global/Constant[2]/@value": "5"})
    assert [constant(model, name) for name in "abc"] == [0, 5, 0]


def test_an_override_prefers_the_global_symbol():
    text = xml('<Constant symbol="p" value="0"/>', cell_type('<Property symbol="p" value="1"/>'))
    model = parse_model(text, overrides={"p": "5"})
    values = [evaluate(element(model, tag).expression("value").terms[0]) for tag in ("Constant", "Property")]
    assert values == [5, 1]


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"stpo": "1"}, "cannot set 'stpo': no symbol of this name has a value; did you mean 'stop'?"),
        ({"b": "2 +"}, "Constant/@value: expected a number"),
        ({"Time/Stop/@value": "1"}, "no element at 'Time/Stop/'"),
        ({"Time/StopTime[2]/@value": "1"}, "no element at 'Time/StopTime[2]/'"),
        ({"Time/StopTime[0]/@value": "1"}, "no element at 'Time/StopTime[0]/'"),
        ({"Time/StopTime/@valeu": "1"}, "no attribute 'valeu' to set; did you mean 'value'?"),
    ],
)
def test_faulty_overrides(overrides, cause):
    (error,) = errors(GREEK, overrides=overrides)
    assert cause in error
