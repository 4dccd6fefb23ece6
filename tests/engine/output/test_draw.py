import io
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from morpheus_ray.engine.output.draw.axis import Axis, Limits
from morpheus_ray.engine.output.draw.canvas import BLACK, WHITE, Box, Canvas, blend, pack
from morpheus_ray.engine.output.draw.chart import Chart
from morpheus_ray.engine.output.draw.colors import Scale, palette, rgb
from morpheus_ray.engine.output.draw.lettering import write
from morpheus_ray.engine.output.draw.strokes import dots, lines
from morpheus_ray.engine.output.draw.terminal import Terminal, png

channels = st.tuples(*[st.integers(0, 255)] * 3)
limits = st.none() | st.floats()


def ink(canvas):
    return 1 - (canvas.pixels & 255) / 255


@given(arrays(np.uint32, array_shapes(min_dims=2, max_dims=2)))
def test_a_png_decodes_to_its_pixels(pixels):
    assert Image.open(io.BytesIO(png(Canvas(pixels)))).tobytes() == pixels.tobytes()


@given(channels, channels, st.integers(0, 256))
def test_blending_mixes_each_channel(under, over, opacity):
    expected = [(a * (256 - opacity) + b * opacity) // 256 for a, b in zip(under, over, strict=True)]
    assert blend(pack(under), pack(over), opacity) == pack(expected)


@given(st.lists(st.floats()), limits, limits, st.booleans(), st.booleans())
def test_any_data_and_limits_give_a_chart(values, minimum, maximum, logarithmic, rounded):
    axis = Limits(minimum, maximum, logarithmic).fit(values, rounded=rounded)
    assert axis.share([axis.low, axis.high]) == pytest.approx([0, 1], abs=1e-2)
    assert all(-0.02 < share < 1.02 for share, _ in axis.ticks(8))
    assert len({text for _, text in axis.ticks(8)}) == len(axis.ticks(8)) <= 10
    Chart(Terminal("png", 200, 150), axis, axis, key=Scale(axis, palette("hot")), grid=True)


@given(st.lists(st.floats(-1e9, 1e9), min_size=1))
def test_an_open_axis_holds_all_data(values):
    shares = Limits().fit(values, rounded=True).share(values)
    assert -1e-4 < shares.min() <= shares.max() < 1 + 1e-4


def test_ticks_are_round():
    assert [text for _, text in Axis(-0.12, 0.31).ticks(5)] == ["\N{MINUS SIGN}0.1", "0", "0.1", "0.2", "0.3"]
    assert [text for _, text in Axis(0.5, 2000, logarithmic=True).ticks(5)] == ["1", "10", "100", "1000"]


@given(st.floats(0, 2 * math.pi), st.floats(1.2, 8))
def test_a_line_has_its_width_at_every_angle(angle, width):
    canvas, half = Canvas.blank(100, 100), 35 * np.array([[math.cos(angle), math.sin(angle)]])
    lines(canvas, 50.3 - half, 50.3 + half, BLACK, width)
    assert ink(canvas).sum() == pytest.approx(70 * width + math.pi * width**2 / 4, rel=0.12)


@given(arrays(np.float64, (6, 4)), st.floats(0, 1e9))
def test_strokes_stay_inside_their_canvas(segments, width):
    canvas, box = Canvas.blank(30, 30), Box(10, 10, 10, 10)
    lines(canvas.part(box), segments[:, :2], segments[:, 2:], BLACK, width)
    dots(canvas.part(box), segments[:, :2], BLACK, width)
    canvas.fill(box, WHITE)
    assert (canvas.pixels == WHITE).all()


def test_a_line_from_far_away_crosses_the_canvas():
    canvas = Canvas.blank(20, 20)
    lines(canvas, np.array([[-1e9, 10.5]]), np.array([[1e9, 10.5]]), BLACK, 2)
    assert (canvas.pixels[10] == BLACK).all()


@pytest.mark.parametrize("count", [2, 50_000])
def test_the_last_dot_lies_on_top(count):
    canvas = Canvas.blank(9, 9)
    dots(canvas, np.full((count, 2), 4.5), [BLACK] * (count - 1) + [int(pack(rgb("red")))], 3)
    assert canvas.pixels[4, 4] == pack((255, 0, 0))


def test_long_text_stays_in_its_room():
    canvas = Canvas.blank(300, 30)
    write(canvas, "a very long\ntitle " * 500, (150, 15), 14, room=100)
    columns = np.flatnonzero(ink(canvas).any(axis=0))
    assert 99 <= columns.min() < 110 < 190 < columns.max() <= 201


@pytest.mark.parametrize(
    ("name", "expected"),
    [("green", (0, 255, 0)), ("Dark-Green", (0, 100, 0)), ("grey20", (51, 51, 51)), ("#0a0b0c", (10, 11, 12))],
)
def test_colours_have_the_values_of_gnuplot(name, expected):
    assert rgb(name) == expected
