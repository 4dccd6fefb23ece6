"""A laid-out graph as a picture."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from morpheus_ray.engine.output.draw.canvas import BLACK, Box, Canvas, pack
from morpheus_ray.engine.output.draw.colors import rgb
from morpheus_ray.engine.output.draw.lettering import write
from morpheus_ray.engine.output.draw.strokes import arrows, lines
from morpheus_ray.engine.output.draw.terminal import LARGEST_SIDE, Terminal
from morpheus_ray.engine.output.graph import FONT, NODE_HEIGHT, READ_COLOR, WRITE_COLOR, Graph, lay_out

_PIECES = 16  # straight segments per curve


def save_graph(graph: Graph, path: Path) -> None:
    layout = lay_out(graph)
    zoom = min(1, LARGEST_SIDE / max(layout.width, layout.height))
    canvas = Canvas.blank(int(layout.width * zoom) + 1, int(layout.height * zoom) + 1)
    t = np.linspace(0, 1, _PIECES + 1)
    weights = np.array([(1 - t) ** 3, 3 * (1 - t) ** 2 * t, 3 * (1 - t) * t**2, t**3])
    for color in (READ_COLOR, WRITE_COLOR):
        controls = np.array([curve.points for curve in layout.curves if curve.color == color], complex).reshape(-1, 4)
        paths = zoom * controls @ weights
        points, ink = np.stack((paths.real, paths.imag), axis=-1), int(pack(rgb(color)))
        lines(canvas, points[:, :-1].reshape(-1, 2), points[:, 1:].reshape(-1, 2), ink, 1.1)
        heading = np.sign(points[:, -1] - points[:, 0]) * (zoom * 16, 0)
        arrows(canvas, points[:, -1] - heading, points[:, -1], ink, 1.1, style=1)
    for shape in layout.shapes:
        x, y, width, height = (zoom * part for part in (shape.center.real, shape.center.imag, shape.width, NODE_HEIGHT))
        box = Box(round(x - width / 2), round(y - height / 2), round(width), round(height))
        canvas.fill(box.grown(1), BLACK)
        canvas.fill(box, int(pack(rgb(shape.node.fill))))
        write(canvas, shape.text, (x, y), round(zoom * FONT), room=box.width)
    Terminal(path.suffix[1:], canvas.width, canvas.height).save(canvas, path)
