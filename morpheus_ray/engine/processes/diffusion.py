"""Diffusion of fields and of membrane properties, and the values at a field's boundaries."""

from __future__ import annotations

import math

import numpy as np

from morpheus_ray.engine.expressions.focus import Focus
from morpheus_ray.engine.grid import NO_WALL, ROW_MULTIPLE, WALLS, Indices
from morpheus_ray.engine.kernels import diffusion as kernels
from morpheus_ray.engine.kernels.membranes import diffuse_on_membrane
from morpheus_ray.engine.kernels.schedule import DURATION
from morpheus_ray.engine.native.cache import Bound
from morpheus_ray.engine.native.signature import F64
from morpheus_ray.engine.native.values import Num, apply, negate, to_int
from morpheus_ray.engine.processes.loops import code_of, each_cell, each_site, within
from morpheus_ray.engine.processes.process import TIME, Process, Role, topics
from morpheus_ray.engine.processes.reduction import sphere_of
from morpheus_ray.engine.setup.space import wall_type
from morpheus_ray.engine.world import World
from morpheus_ray.morpheusml.model import Element, Granularity, Kind

LARGEST_OUTFLOW = 0.75  # the share of its content that a site may give away in one step
LARGEST_SHARE = 1e9  # of one step; past it, the substeps would never end


class Diffusion(Process):
    """Of a Field or a MembraneProperty, which is its element."""

    role = Role.DIFFUSION

    def __init__(self, world: World, element: Element) -> None:
        super().__init__(world, element)
        self.symbol, self.diffusion = element.symbol("symbol"), element.find("Diffusion")
        self.moving_walls = [
            each for each in element.find_all("BoundaryValue") if topics(each.expression("value").reads)
        ]
        self.reads = {self.symbol}.union(*(topics(each.expression("value").reads) for each in self.moving_walls))
        self.writes = {self.symbol}
        self.is_well_mixed = bool(self.diffusion and self.diffusion.flag("well-mixed"))
        self.spreads = False
        if self.diffusion and not self.is_well_mixed:
            rate, is_field = self.diffusion.expression("rate"), self.symbol.kind is Kind.FIELD
            if rate.granularity > (Granularity.GLOBAL if is_field else Granularity.CELL):
                raise self.diffusion.error("the rate must be the same everywhere")
            self.reads |= topics(rate.reads) - {TIME}
            self.spreads = bool(topics(rate.reads)) or world.number(self.diffusion, "rate", least=0) > 0
            if is_field and (now := world.number(self.diffusion, "rate", least=0)) > 0:
                neighbors = len(world.lattice.neighbors(1))
                self.step = LARGEST_OUTFLOW * world.lattice.node_length**2 / (neighbors * now)
        if element.has("time-step") and (longest := world.number(element, "time-step")) > 0:
            self.step = min(self.step, longest)

    @property
    def has_work(self) -> bool:
        return self.spreads or self.is_well_mixed or bool(self.moving_walls)

    def emit(self, whole: Focus) -> None:
        code = code_of(whole)
        for value in self.moving_walls:
            wall = self.world.grid.wall(value.string("boundary"))
            with code.loop(0, len(wall)) as n:
                site = whole.on_site(code.load(wall, n))
                site.assign(self.symbol, site.vector(value, "value"))
        if self.symbol.kind is Kind.MEMBRANE:
            with each_cell(whole, self.element.scope.cell_type) as cell:
                self._mix(cell) if self.is_well_mixed else self._on_membrane(cell)
        elif self.is_well_mixed:
            self._mix(whole)
        elif self.spreads:
            self._on_lattice(whole)

    def _share(self, focus: Focus, spacing: Num) -> Num:
        diffusion = self.diffusion
        assert diffusion
        share = focus.scalar(diffusion, "rate") * focus.load(self.world.clock.times, DURATION) / (spacing * spacing)
        is_sane = (share >= 0) & (share < LARGEST_SHARE)
        code_of(focus).fail_if(
            negate(is_sane), lambda: diffusion.error("the rate is negative, or too large to simulate")
        )
        return share

    def _on_membrane(self, cell: Focus) -> None:
        """The membrane is that of a round cell of the same volume."""
        world, volume = self.world, cell.body.volume
        is_ball = world.lattice.dimensions == 3
        girth = apply("cbrt", 6 * math.pi**2 * volume) if is_ball else apply("sqrt", 4 * math.pi * volume)
        with code_of(cell).when(volume > 0):
            share = self._share(cell, girth * (world.lattice.node_length / world.lattice.membrane_shape[1]))
            kernel = Bound(diffuse_on_membrane, sphere_of(world), *world.columns(self.symbol))
            code_of(cell).call(kernel, cell.slot * world.membrane_nodes, share)

    def _mix(self, focus: Focus) -> None:
        code, is_field = code_of(focus), self.symbol.kind is Kind.FIELD
        total, size = code.variable(0.0), code.variable(0.0)
        with each_site(focus) if is_field else within(focus, Granularity.MEMBRANE) as part:
            weight = (
                1.0
                if is_field
                else part.load(sphere_of(self.world).girth, part.node // self.world.lattice.membrane_shape[1])
            )
            total.value = total.value.add_in_any_order(weight * part.scalar(self.element, "symbol"))
            size.value = size.value.add_in_any_order(weight)
        mean = total.value / size.value
        with each_site(focus) if is_field else within(focus, Granularity.MEMBRANE) as part:
            part.assign(self.symbol, [mean])

    def _on_lattice(self, whole: Focus) -> None:
        """In as many steps as stability needs, should the rate have grown since the start."""
        world, code, (field,) = self.world, code_of(whole), self.world.columns(self.symbol)
        offsets = world.lattice.neighbors(1) @ world.grid.strides
        outflow = self._share(whole, world.lattice.node_length) * 2 * world.lattice.dimensions
        steps = to_int(apply("ceil", outflow / LARGEST_OUTFLOW - 0.01), 1, 2**40)
        share, duration = outflow / len(offsets) / steps, whole.load(world.clock.times, DURATION) / steps
        layout, edges, shared = self._layout(field, offsets), self._edges(offsets), np.zeros(1)
        band = code.program.function(1)
        band.call(Bound(kernels.diffuse_band, layout), band.parameters[0], band.load(shared, 0))
        code.store(shared, 0, share)
        with code.loop(0, steps):
            code.call(Bound(kernels.begin_step, field, edges), share, duration)
            world.team.emit_call(code, band)
            code.call(Bound(kernels.end_step, layout, edges))

    def _layout(self, field: F64, offsets: Indices) -> kernels.Diffusion:
        grid, bands, forward = self.world.grid, self.world.team.size, sorted(offsets[offsets > 0].tolist())
        first = max(forward[-1], grid.origin - grid.origin % ROW_MULTIPLE)
        starts = np.arange(first, grid.length - kernels.BLOCK, kernels.BLOCK)
        starts = starts[np.logical_or.reduceat(grid.inside, starts)]
        lag = math.ceil(forward[-1] / kernels.BLOCK)
        pending = self.world.scratch(bands * (2 * lag + 1) * kernels.BLOCK)
        second, third = [*forward, 0, 0][1:3]
        inside = grid.inside.view(np.uint8)
        return kernels.Diffusion(field, inside, starts, len(starts), bands, lag, pending, len(forward), second, third)

    def _edges(self, offsets: Indices) -> kernels.Edges:
        grid, lattice = self.world.grid, self.world.lattice
        beyond = np.tile(grid.outside, len(offsets))
        site = beyond - np.repeat(offsets, len(grid.outside))
        is_edge = grid.inside[site.clip(0, grid.length - 1)]
        order = np.argsort(site[is_edge], kind="stable")
        site, beyond = site[is_edge][order], beyond[is_edge][order]
        wall = grid.wall_of(beyond)
        types = np.array([wall_type(lattice, name, self.element) for name in WALLS])
        is_ghost = wall == NO_WALL
        counts = is_ghost | (types != "constant")[wall]
        stand_in = np.where(is_ghost, grid.mirrored(beyond), site)
        face = 2 * lattice.dimensions / len(offsets) / lattice.node_length  # per pair, relative to a site's volume
        influx = (~is_ghost & (types == "flux")[wall]) * face
        total = int(counts.sum())
        return kernels.Edges(site[counts], beyond[counts], stand_in[counts], influx[counts], np.zeros(total), total)
