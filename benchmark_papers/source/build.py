"""Rebuilds the practice papers: simulates each solution, draws its figure and typesets the PDF.

uv run --with typst python benchmark_papers/source/build.py [--engine morpheus] [STEM ...]
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import typst
from lxml import etree
from lxml.builder import E
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

SOURCE = Path(__file__).parent
PAPERS = SOURCE.parent
STYLE = {"font.size": 8, "axes.titlesize": 8, "axes.spines.top": False, "axes.spines.right": False, "svg.hashsalt": ""}


@dataclass(frozen=True)
class Solution:
    path: Path
    simulator: Sequence[str]

    def log(self, symbols: str, every: float, per_site: bool = False) -> pd.DataFrame:
        """Runs the model with one Logger in place of its own outputs."""
        model = etree.parse(self.path)
        columns = [E.Symbol({"symbol-ref": symbol}) for symbol in symbols.split()]
        model.find("Analysis")[:] = [
            E.Logger(
                {"time-step": str(every)},
                E.Input({"force-node-granularity": str(per_site).lower()}, *columns),
                E.Output(E.TextOutput({"file-format": "csv"})),
            )
        ]
        with tempfile.TemporaryDirectory() as folder:
            model.write(Path(folder, "model.xml"))
            command = [*self.simulator, "-f", "model.xml", "--outdir", "."]
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
            return pd.read_csv(Path(folder, "logger.csv"), sep="\t")


def three_frames_and_a_graph(times: Sequence[int]) -> tuple[Figure, list[Axes], Axes]:
    figure, (*frames, graph) = plt.subplots(1, 4, figsize=(7, 1.85), width_ratios=[1, 1, 1, 1.2], layout="constrained")
    for letter, time, frame in zip("ABC", times, frames, strict=True):
        frame.set_title(rf"$\bf {letter}$   t = {time}", loc="left")
        frame.set_axis_off()
    graph.set_title(r"$\bf D$", loc="left")
    graph.set_xlabel("time")
    return figure, frames, graph


def as_grid(sites: pd.DataFrame, symbol: str, side: int) -> np.ndarray:
    grid = np.zeros((side, side))
    grid[sites["space.y"].astype(int), sites["space.x"].astype(int)] = sites[symbol]
    return grid


def cell_sorting(solution: Solution) -> Figure:
    times = [100, 1000, 6000]
    figure, frames, graph = three_frames_and_a_graph(times)
    sites = solution.log("cell.type cell.id", 100, per_site=True)
    colours = np.array([[255, 255, 255], [45, 80, 140], [240, 215, 140]], dtype=np.uint8)
    for time, frame in zip(times, frames, strict=True):
        now = sites[sites["time"] == time]
        types, cells = (np.kron(as_grid(now, symbol, 90), np.ones((5, 5))) for symbol in ("cell.type", "cell.id"))
        image = colours[types.astype(int)]
        image[(cells != np.roll(cells, 1, 0)) | (cells != np.roll(cells, 1, 1))] = 20
        frame.imshow(image, origin="lower", interpolation="none")
    lengths = solution.log("L_dl L_dM", 20).set_index("time").loc[100:]
    graph.plot(lengths[["L_dl", "L_dM"]] / lengths["L_dl"].iloc[0], label=["dark-light", "dark-medium"], linewidth=1)
    graph.set(ylabel="boundary length", ylim=(0, 1.25))
    graph.legend(frameon=False, borderaxespad=0)
    return figure


def turing_spots(solution: Solution) -> Figure:
    times = [0, 30, 120]
    figure, frames, graph = three_frames_and_a_graph(times)
    sites = solution.log("u", 2)
    for time, frame in zip(times, frames, strict=True):
        grid = as_grid(sites[sites["time"] == time], "u", 80)
        image = frame.imshow(grid, origin="lower", vmin=0, vmax=3.2, interpolation="none")
    figure.colorbar(image, ax=frames[-1], shrink=0.9)
    graph.plot(sites.groupby("time")["u"].agg(["max", "min"]), label=["maximum", "minimum"], linewidth=1)
    graph.set_ylabel("activator $u$")
    graph.legend(frameon=False)
    return figure


def lateral_inhibition(solution: Solution) -> Figure:
    times = [20, 60, 120]
    figure, frames, graph = three_frames_and_a_graph(times)
    cells = solution.log("cell.center.x cell.center.y d", 1)
    angles = np.radians(np.arange(30, 390, 60))
    hexagon = np.column_stack([np.cos(angles), np.sin(angles)]) / np.sqrt(3)
    for time, frame in zip(times, frames, strict=True):
        now = cells[cells["time"] == time]
        centres = np.column_stack([now["cell.center.x"].round(1) % 24, now["cell.center.y"]])
        tiles = PolyCollection(centres[:, None] + hexagon, array=now["d"], cmap="Reds", clim=(0, 1))
        tiles.set(edgecolor="0.4", linewidth=0.2)
        frame.add_collection(tiles)
        frame.set(xlim=(-1, 24.5), ylim=(-1, 21), aspect="equal")
    figure.colorbar(tiles, ax=frames[-1], shrink=0.8)
    graph.plot(cells.pivot_table("d", "time", "cell.id").iloc[:, :40], color="firebrick", linewidth=0.5, alpha=0.6)
    graph.set_ylabel("Delta $d$")
    return figure


def repressilator(solution: Solution) -> Figure:
    figure, (course, plane) = plt.subplots(1, 2, figsize=(7, 2.1), width_ratios=[2.6, 1], layout="constrained")
    proteins = solution.log("p1 p2 p3", 0.5).set_index("time")
    course.plot(proteins[["p1", "p2", "p3"]], label=["LacI", "TetR", "CI"], linewidth=1)
    course.set(xlabel="time", ylabel="protein")
    course.legend(frameon=False)
    plane.plot(proteins["p1"], proteins["p2"], color="0.2", linewidth=0.7)
    plane.set(xlabel="LacI", ylabel="TetR")
    course.set_title(r"$\bf A$", loc="left")
    plane.set_title(r"$\bf B$", loc="left")
    return figure


FIGURES: dict[str, Callable[[Solution], Figure]] = {
    "01_cell_sorting": cell_sorting,
    "02_turing_spots": turing_spots,
    "03_lateral_inhibition": lateral_inhibition,
    "04_repressilator": repressilator,
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Rebuild the practice papers.")
    parser.add_argument("stems", nargs="*", default=list(FIGURES))
    parser.add_argument("--engine", choices=["builtin", "morpheus"], default="builtin")
    arguments = parser.parse_args()
    builtin = [str(Path(sys.executable).with_name("morpheus-ray")), "simulate"]
    simulator = builtin if arguments.engine == "builtin" else [os.environ.get("MORPHEUS_BIN", "morpheus")]
    plt.rcParams.update(STYLE)
    for stem in arguments.stems:
        svg = io.StringIO()
        FIGURES[stem](Solution(PAPERS / "solutions" / f"{stem}.xml", simulator)).savefig(svg, format="svg")
        pdf = typst.compile(SOURCE / f"{stem}.typ", sys_inputs={"figure": svg.getvalue()}, ignore_system_fonts=True)
        (PAPERS / f"{stem}.pdf").write_bytes(pdf)
        print(f"{stem}.pdf: {len(pdf) // 1000} KB")


if __name__ == "__main__":
    main()
