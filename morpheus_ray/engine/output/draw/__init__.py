"""Rasterising straight from arrays: pixels, strokes, text, colour scales, charts and image files."""
