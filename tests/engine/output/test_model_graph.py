import re
from itertools import combinations

import pymupdf
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from PIL import Image

from morpheus_ray.engine.output.graph import NODE_HEIGHT, Graph, Node, lay_out

DECAY = """<Constant symbol="k" value="1"/><Constant symbol="spare" value="k" tags="extra"/>
<System solver="euler" time-step="0.1">
  <DiffEqn symbol-ref="v" name="{name}"><Expression>-k * v</Expression></DiffEqn>
</System>"""


def graph(simulate, options, name="decay"):
    return simulate(f"<ModelGraph {options}/>", cells="", globals=DECAY.format(name=name))


def edges(folder):
    dot = (folder / "model_graph.dot").read_text(encoding="utf-8")
    labels = dict(re.findall(r'(n\d+) \[label="(.*)", shape', dot))
    return {(labels[source], labels[target]) for source, target in re.findall(r"(n\d+) -> (n\d+)", dot)}


def test_edges_run_from_what_is_read_to_what_is_written(simulate):
    first, second = graph(simulate, 'format="dot"'), graph(simulate, 'format="dot"')
    step = "DiffEqn: decay"
    assert edges(first) == {("s", "f"), ("k", "spare"), ("k", step), ("v", step), (step, "v")}
    assert (first / "model_graph.dot").read_bytes() == (second / "model_graph.dot").read_bytes()


def test_options_leave_parts_out(simulate):
    assert edges(graph(simulate, 'reduced="true" exclude-symbols="s, x"')) == {("v", "System"), ("System", "v")}
    assert ("k", "spare") not in edges(graph(simulate, 'include-tags="#untagged"'))
    assert "label=" in (graph(simulate, 'include-tags="none" exclude-symbols="*"') / "model_graph.dot").read_text()


def test_names_stay_text(simulate):
    out = graph(simulate, 'format="svg"', name="&quot;]; x -> y &lt;b&gt; &amp; \\")
    assert ("k", r"DiffEqn: \"]; x -> y <b> &amp; \\") in edges(out)
    assert 'DiffEqn: "]; x -> y <b> & \\' in list(etree.parse(out / "model_graph.svg").getroot().itertext())


def test_other_formats_come_beside_the_dot_file(simulate):
    png, pdf = graph(simulate, 'format="png"'), graph(simulate, 'format="pdf"')
    assert edges(png) == edges(pdf)
    assert (255, 243, 176) in {color for _, color in Image.open(png / "model_graph.png").convert("RGB").getcolors(9999)}
    assert pymupdf.open(pdf / "model_graph.pdf").page_count == 1


@given(st.sets(st.tuples(st.integers(0, 11), st.integers(0, 11)).filter(lambda edge: edge[0] != edge[1])))
def test_nodes_never_overlap(pairs):
    layout = lay_out(Graph([Node("x" * 3 * k, "Global", k % 2 == 0) for k in range(12)], sorted(pairs)))
    assert len(layout.shapes) == 12
    for a, b in combinations(layout.shapes, 2):
        apart = a.center - b.center
        assert abs(apart.real) > (a.width + b.width) / 2 or abs(apart.imag) > NODE_HEIGHT
    assert all(0 < s.center.real < layout.width and 0 < s.center.imag < layout.height for s in layout.shapes)
