"""Properties of all declarations at once."""

import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from morpheus_ray.morpheusml import Kind, ModelError, load_model, parse_model
from morpheus_ray.morpheusml.dependencies import reads, writes
from morpheus_ray.morpheusml.elements import ROOT, parents
from morpheus_ray.morpheusml.reference import describe, reference_page
from morpheus_ray.morpheusml.schema import OPTIONAL, Access, Type

SAMPLES = {
    Type.TEXT: "a",
    Type.FLAG: "true",
    Type.INTEGER: "4",
    Type.NUMBER: "2.5",
    Type.TRIPLE: "1 2 3",
    Type.SCALAR: "2 * x",
    Type.VECTOR: "2 * v",
    Type.EITHER: "v",
    Type.SYMBOL: "x",
    Type.VECTOR_SYMBOL: "v",
    Type.ANY_SYMBOL: "v",
    Type.CELL_TYPE: "a",
    Type.CELL_TYPES: "a",
}


def sample(declaration, serials):
    """An element with every attribute and every child that it may have."""
    node = etree.Element(declaration.tag)
    for attribute in declaration.attributes:
        text = SAMPLES.get(attribute.type) or next(iter(attribute.choices), None) or f"s{next(serials)}"
        if attribute.name in declaration.one_of[1:]:
            continue
        if attribute.is_child:
            etree.SubElement(node, attribute.name).text = text
        elif attribute.name:
            node.find(attribute.on or ".").set(attribute.name, text)
    for child in declaration.children:
        if child.declaration.tag not in declaration.one_of[1:]:
            node.append(sample(child.declaration, serials))
    return node


def whole_language():
    root = sample(ROOT, iter(range(10_000)))
    for node in root.xpath("CellPopulations/BoundaryValue | CellPopulations/InitialValue"):
        node.set("value", "Medium")
    for node in root.xpath("//System/Rule"):
        node.set("symbol-ref", "y")
    for path, tag in (("Global", "Variable"), ("CellTypes/CellType", "Property")):
        for symbol, suffix, value in (("x", "", "1"), ("y", "", "1"), ("v", "Vector", "1 0 0")):
            etree.SubElement(root.find(path), tag + suffix, symbol=symbol, value=value)
    return root


def assert_sound(model):
    position = {symbol: index for index, symbol in enumerate(model.symbols)}
    for element in model.root.walk():
        assert all(element.has(each.name) for each in element.declaration.attributes if each.default != OPTIONAL)
    for symbol in model.symbols:
        if symbol.kind is not Kind.LOCAL and symbol.element and symbol.element.has("value"):
            assert all(position[source] < position[symbol] for source in symbol.element.expression("value").reads)
    assert not {symbol.kind for symbol in reads(model.root)} & {Kind.FUNCTION, Kind.COMPOSITE, Kind.LOCAL}
    assert Kind.CONSTANT not in {symbol.kind for symbol in writes(model.root)}


def test_a_model_with_every_element_loads():
    model = parse_model(etree.tostring(whole_language()))
    assert_sound(model)
    assert not model.warnings
    missing = set(parents()) - {element.declaration for element in model.root.walk()}
    assert {declaration.tag for declaration in missing} == {"Circle", "Hexagon"}  # Domain takes only one shape
    for element in model.root.walk():
        for attribute in element.declaration.attributes:
            if attribute.access is not Access.READ:
                assert element.symbol(attribute.name) in writes(element)


WORDS = ["", "x", "v", "a", "Medium", "s9", "s30", "s60", "-1", "1e400", "cell.id", "cell.volume", "x.rate", "1", "5"]
TAGS = sorted({declaration.tag for declaration in parents()} | {"Expression", "Reaction", "Order", "Object"})
LANGUAGE = whole_language()


@settings(max_examples=200)
@given(st.randoms(use_true_random=False), st.lists(st.text("xv.,()+-!?:^=<1 λ", max_size=8), max_size=3))
def test_a_mutated_model_loads_soundly_or_is_refused(random, texts):
    root = copy.deepcopy(LANGUAGE)
    root.set("version", random.choice("1234445"))
    for _ in range(random.randint(1, 6)):
        node, other = (random.choice(list(root.iter())[1:] or [root]) for _ in range(2))
        action = random.randrange(7)
        if action == 0 and node is not root:
            node.getparent().remove(node)
        elif action == 1:
            other.append(copy.deepcopy(node))
        elif action == 2:
            node.tag = random.choice(TAGS)
        elif action == 3 and node.attrib:
            del node.attrib[random.choice(node.keys())]
        elif node.attrib:
            node.set(random.choice(node.keys()), random.choice(WORDS + texts))
        else:
            node.text = random.choice(WORDS + texts)
    try:
        model = parse_model(etree.tostring(root))
    except ModelError as error:
        assert error.problems[0].severity == "error"
    else:
        assert_sound(model)


@given(st.integers(0, 3000), st.integers(0, 20), st.binary(max_size=6))
def test_damaged_bytes_load_soundly_or_are_refused(start, length, junk):
    content = etree.tostring(LANGUAGE, pretty_print=True)
    try:
        model = parse_model(content[:start] + junk + content[start + length :])
    except ModelError as error:
        assert error.problems[0].place.line >= 1
    else:
        assert_sound(model)


def test_the_reference_covers_every_declaration():
    page = reference_page()
    assert all(declaration.meaning in page for declaration in parents())
    assert "rand_norm" in page and "cell.volume" in page
    assert "### Chemotaxis" in reference_page(["Chemotaxis"]) and "### Logger" not in reference_page(["Chemotaxis"])


@pytest.mark.parametrize(
    ("tag", "expected"),
    [
        ("chemotaxis", '@contact-inhibition="false"'),
        ("Field", "### Field (in Plot)"),
        ("Order", "### Neighborhood"),
        ("Chemotaxs", "did you mean 'Chemotaxis'"),
        ("External", "shell commands"),
    ],
)
def test_describe(tag, expected):
    assert expected in describe(tag)


def test_public_models_load(shared):
    paths = [path for path in shared.glob("conformance/*/*/*.xml") if path.parts[-3] != "rejected"]
    assert len(paths) > 250
    for path in paths:
        assert_sound(load_model(path))


def test_models_that_morpheus_refuses_are_refused(shared):
    paths = list(shared.glob("conformance/rejected/*/model.xml"))
    assert paths
    for path in paths:
        with pytest.raises(ModelError, match=r"model\.xml:\d+: error: "):
            load_model(path)
