"""A directed graph of symbols and processes: as DOT, laid out in columns, and as SVG."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from html import escape
from statistics import fmean

FONT = 13
NODE_HEIGHT = 26
READ_COLOR, WRITE_COLOR = "#2b5797", "#b0281a"
_ROW, _GAP, _MARGIN = 38, 70, 50
_LONGEST_LABEL = 48


@dataclass(frozen=True)
class Node:
    label: str
    group: str
    is_symbol: bool

    @property
    def fill(self) -> str:
        return "#fff3b0" if self.is_symbol else "#dde6f2"


@dataclass
class Graph:
    nodes: list[Node] = field(default_factory=list)
    edges: list[tuple[int, int]] = field(default_factory=list)

    def add(self, node: Node) -> int:
        self.nodes.append(node)
        return len(self.nodes) - 1

    def color(self, edge: tuple[int, int]) -> str:
        return READ_COLOR if self.nodes[edge[0]].is_symbol else WRITE_COLOR


@dataclass(frozen=True)
class Shape:
    node: Node
    text: str
    center: complex  # x + iy
    width: int


@dataclass(frozen=True)
class Curve:
    points: tuple[complex, complex, complex, complex]  # of a cubic Bezier curve
    color: str


@dataclass(frozen=True)
class Layout:
    shapes: list[Shape]
    curves: list[Curve]
    width: int
    height: int


def to_dot(graph: Graph) -> str:
    groups: dict[str, list[str]] = defaultdict(list)
    for index, node in enumerate(graph.nodes):
        shape = "ellipse" if node.is_symbol else "box"
        groups[node.group].append(
            f'    n{index} [label={_quoted(node.label)}, shape={shape}, fillcolor="{node.fill}"];'
        )
    lines = ["digraph model {", "  rankdir=LR;", "  node [style=filled];"]
    for index, (name, nodes) in enumerate(groups.items()):
        lines += [f"  subgraph cluster_{index} {{", f"    label={_quoted(name)};", *nodes, "  }"]
    lines += [f'  n{edge[0]} -> n{edge[1]} [color="{graph.color(edge)}"];' for edge in graph.edges]
    return "\n".join([*lines, "}", ""])


def _quoted(text: str) -> str:
    """Graphviz reads backslash escapes and HTML entities in a label."""
    return '"' + " ".join(text.split()).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'


def to_svg(graph: Graph) -> str:
    layout = lay_out(graph)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{layout.width}" height="{layout.height}" '
        f'font-family="DejaVu Sans, Verdana, sans-serif" font-size="{FONT}">',
        '<rect width="100%" height="100%" fill="white"/>',
        *(
            f'<marker id="head{color[1:]}" markerWidth="8" markerHeight="6" refX="8" refY="3" orient="auto">'
            f'<path d="M0,0 L8,3 L0,6" fill="{color}"/></marker>'
            for color in (READ_COLOR, WRITE_COLOR)
        ),
    ]
    for curve in layout.curves:
        start, *rest = (f"{point.real:.1f},{point.imag:.1f}" for point in curve.points)
        head = f"url(#head{curve.color[1:]})"
        lines.append(f'<path d="M{start} C{" ".join(rest)}" fill="none" stroke="{curve.color}" marker-end="{head}"/>')
    for shape in layout.shapes:
        x, y = shape.center.real, shape.center.imag
        lines.append(
            f'<rect x="{x - shape.width / 2}" y="{y - NODE_HEIGHT / 2}" width="{shape.width}" height="{NODE_HEIGHT}" '
            f'rx="{NODE_HEIGHT / 2 * shape.node.is_symbol}" fill="{shape.node.fill}" stroke="black"/>'
            f'<text x="{x}" y="{y + 0.35 * FONT}" text-anchor="middle">{escape(shape.text)}</text>'
        )
    return "\n".join([*lines, "</svg>", ""])


def lay_out(graph: Graph) -> Layout:
    """Columns from left to right along the edges; within one, each node lies near those that it is joined to."""
    columns = _columns(graph)
    joined: dict[int, list[int]] = defaultdict(list)
    for source, target in graph.edges:
        joined[source].append(target)
        joined[target].append(source)
    row = {node: index - len(column) / 2 for column in columns for index, node in enumerate(column)}
    for column in 2 * (columns + columns[::-1]):
        column.sort(key=lambda node: fmean(row[other] for other in joined[node] or [node]))
        row.update((node, index - len(column) / 2) for index, node in enumerate(column))
    height, left, shapes = max(map(len, columns)) * _ROW + 2 * _MARGIN, _MARGIN, {}
    for column in columns:
        texts = [_text(graph.nodes[node]) for node in column]
        widths = [round(0.62 * FONT * len(text)) + 22 for text in texts]
        for node, text, width in zip(column, texts, widths, strict=True):
            center = complex(left + max(widths) // 2, height // 2 + (row[node] + 0.5) * _ROW)
            shapes[node] = Shape(graph.nodes[node], text, center, width)
        left += max(widths) + _GAP
    curves = [_curve(shapes[edge[0]], shapes[edge[1]], graph.color(edge)) for edge in graph.edges]
    return Layout(list(shapes.values()), curves, left - _GAP + _MARGIN, height)


def _text(node: Node) -> str:
    text = " ".join((node.label if node.group == "Global" else f"{node.label} [{node.group}]").split())
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"


def _curve(source: Shape, target: Shape, color: str) -> Curve:
    side = 1 if target.center.real > source.center.real else -1
    # Edges that run backwards attach lower, clear of their forward twins.
    start = source.center + side * source.width / 2 - side * 3j
    end = target.center - side * target.width / 2 - side * 3j
    pull = (end - start).real / 2
    return Curve((start, start + pull, end - pull, end), color)


def _columns(graph: Graph) -> list[list[int]]:
    """Longest-path layers, once the edges that close a cycle are set aside."""
    after: dict[int, list[int]] = defaultdict(list)
    for source, target in graph.edges:
        after[source].append(target)
    finished: list[int] = []
    seen: set[int] = set()
    stack = [(-1, iter(sorted(range(len(graph.nodes)), key=lambda node: graph.nodes[node].is_symbol)))]
    while stack:
        node = next((other for other in stack[-1][1] if other not in seen), None)
        if node is None:
            finished.append(stack.pop()[0])
        else:
            seen.add(node)
            stack.append((node, iter(after[node])))
    order = {node: index for index, node in enumerate(reversed(finished[:-1]))}
    forward = sorted((sorted(edge, key=order.__getitem__) for edge in graph.edges), key=lambda edge: order[edge[0]])
    depth = dict.fromkeys(order, 0)
    for source, target in forward:
        depth[target] = max(depth[target], depth[source] + 1)
    latest: dict[int, int] = {}
    for source, target in forward:  # a node that nothing leads to moves up to its first reader
        if depth[source] == 0:
            latest[source] = min(latest.get(source, depth[target]), depth[target] - 1)
    layers: dict[int, list[int]] = defaultdict(list)
    for node, layer in sorted((depth | latest).items()):
        layers[layer].append(node)
    return [layers[layer] for layer in sorted(layers)]
