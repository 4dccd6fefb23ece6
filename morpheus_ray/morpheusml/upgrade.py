"""Rewrites every version of MorpheusML into the one form that the declarations describe."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from morpheus_ray.morpheusml.diagnostics import Diagnostics, quoted
from morpheus_ray.morpheusml.document import Node
from morpheus_ray.morpheusml.elements import ANALYSIS, GLOBAL
from morpheus_ray.morpheusml.old_versions import MOVES_BY_VERSION, SYNONYMS, WRAPPERS, Move

LATEST_VERSION = 5
RULES_AS_EQUATIONS = {"Equation": "Rule", "VectorEquation": "VectorRule"}  # among rules, these mean the same

_TYPES = "CellTypes/CellType"
_OPTIMAL_ORDER = {"linear": 1, "square": 2, "hexagonal": 1, "hexagonal-old": 1, "cubic": 2}
_OPTIMAL_SURFACE_ORDER = {"linear": 1, "square": 4, "hexagonal": 4, "hexagonal-old": 4, "cubic": 6}
_SECONDS = {"min": "60", "minute": "60", "hour": "3600"}
_METRES = dict.fromkeys(("mm", "millimeter"), "1e-3") | dict.fromkeys(("µm", "micron", "micrometer"), "1e-6")
_METRES |= dict.fromkeys(("nanon", "nanometer"), "1e-9")
UNITS = {
    **dict.fromkeys(("StartTime", "StopTime", "SaveInterval"), ("value", _SECONDS)),
    "NodeLength": ("value", _METRES),
    "Diffusion": ("rate", {"mm²/s": "1e-6", "µm²/s": "1e-12"}),
}


def upgrade(root: Node, diagnostics: Diagnostics) -> bool:
    """Returns whether the file was written for a release after 2.2."""
    if root.tag not in ("MorpheusModel", "CellularPottsModel"):
        raise diagnostics.fatal(
            root.line,
            f"the root element must be MorpheusModel, not {quoted(root.tag)}",
            'wrap the model in <MorpheusModel version="4">',
        )
    root.tag = "MorpheusModel"
    written = root.attributes.get("version", "1")
    version = next((known for known in range(1, LATEST_VERSION + 1) if written in (f"{known}", f"{known}.0")), None)
    if version is None:
        raise diagnostics.fatal(
            root.line, f"file version {quoted(written)} is not one of 1 to {LATEST_VERSION}", 'write version="4"'
        )

    for move in (move for old, moves in MOVES_BY_VERSION.items() if version <= old for move in moves):
        _apply(move, root)
    if version <= 3:
        _drop_emptied_wrappers(root)
    if version <= 2:
        _add_what_version_3_requires(root)
    _move_strays(root, diagnostics)
    for move in SYNONYMS:
        _apply(move, root)
    for node in root.walk():
        _respell(node)
    if version >= 5:
        for division in root.find_all(f"{_TYPES}/CellDivision"):
            division.attributes.setdefault("trigger", "on-change")
    _move_diffusion_to_its_field(root, version, diagnostics)
    _move_plot_options(root)
    _gather_global_parts(root)
    names_optimal = any(node.tag in ("Order", "Name") and node.text.lower() == "optimal" for node in root.walk())
    _name_optimal_orders(root)
    _add_medium(root)
    return version >= 5 or names_optimal


def _apply(move: Move, root: Node) -> None:
    """Nothing that the model already has at the target is replaced."""
    source_path, _, source_attribute = move.source.partition("@")
    target_path, _, target_attribute = move.target.partition("@")
    for base in root.find_all(move.within):
        if target_attribute:
            for holder in base.find_all(source_path):
                value = holder.attributes.get(source_attribute) if source_attribute else holder.text
                if value is not None and target_attribute not in base.ensure(target_path).attributes:
                    base.ensure(target_path).attributes[target_attribute] = value
                    holder.attributes.pop(source_attribute, None)
                    holder.text = holder.text if source_attribute else ""
            continue
        source_parent, _, old_tag = source_path.rpartition("/")
        target_parent, _, new_tag = target_path.rpartition("/")
        for parent in base.find_all(source_parent):
            nodes = parent.find_all(old_tag)
            if nodes and source_parent != target_parent:
                base.ensure(target_parent).children += parent.take(old_tag)
            for node in nodes:
                node.tag = new_tag


def _drop_emptied_wrappers(node: Node) -> None:
    for child in node.children:
        _drop_emptied_wrappers(child)
    node.children = [
        child
        for child in node.children
        if child.children or child.attributes or child.text or child.tag not in WRAPPERS
    ]


def _add_what_version_3_requires(root: Node) -> None:
    for path, mode in (("SurfaceConstraint", "aspherity"), ("LengthConstraint", "length")):
        for constraint in root.find_all(f"{_TYPES}/{path}"):
            constraint.attributes.setdefault("mode", mode)
    for potts in root.find_all("CPM"):
        if not potts.find("ShapeSurface/Neighborhood"):
            shared = root.find("Space/Lattice/Neighborhood") or _first_order(potts.line)
            potts.ensure("ShapeSurface").children.append(replace(shared, children=list(map(replace, shared.children))))


def _first_order(line: int) -> Node:
    return Node("Neighborhood", line, children=[Node("Order", line, text="1")])


def _respell(node: Node) -> None:
    attributes = node.attributes
    if "spherical" in attributes and "notation" not in attributes:
        attributes["notation"] = "φ,θ,r" if attributes.pop("spherical").lower() in ("true", "1") else "x,y,z"
    if node.tag in UNITS and "unit" in attributes:
        name, factors = UNITS[node.tag]
        _scale(node, name, factors.get(attributes.pop("unit").lower(), "1"))
    if node.tag == "Cell" and attributes.get("name", "").isdecimal():
        attributes.setdefault("id", attributes["name"])
    if node.tag == "DiscreteSystem":
        node.tag, attributes["trigger"] = "Event", "when-true"
        node.children.append(Node("Condition", node.line, text="1"))
    if node.tag == "Lattice" and not node.find("Neighborhood"):
        node.children.append(_first_order(node.line))
    if node.tag in ("System", "Event", "Triggers"):
        for child in node.children:
            child.tag = RULES_AS_EQUATIONS.get(child.tag, child.tag)


def _scale(node: Node, attribute: str, factor: str) -> None:
    if factor != "1" and attribute in node.attributes:
        node.attributes[attribute] = f"({node.attributes[attribute]}) * ({factor})"


def _move_diffusion_to_its_field(root: Node, version: int, diagnostics: Diagnostics) -> None:
    everywhere = _spatial_symbols(root.find_all("Global"))
    for section in root.find_all("Global") + root.find_all(_TYPES):
        own = _spatial_symbols([section])
        for system in section.find_all("System"):
            for equation in system.find_all("DiffEqn"):
                name = equation.attributes.get("symbol-ref", "")
                target = own.get(name) or everywhere.get(name)
                for diffusion in equation.take("Diffusion"):
                    if not equation.find("Expression"):
                        equation.children.append(Node("Expression", equation.line, text="0"))
                    if target is None:
                        diagnostics.error(
                            diffusion.line,
                            f"Diffusion: {quoted(name)} is no Field or MembraneProperty",
                            "declare it as one, or remove the Diffusion",
                        )
                        continue
                    diffusion.attributes.setdefault("rate", diffusion.text or "0")
                    diffusion.text, diffusion.origin = "", equation
                    for earlier in target.take("Diffusion"):
                        if earlier.attributes.get("rate", "0").strip("0."):
                            diagnostics.error(
                                diffusion.line, f"Diffusion: line {earlier.line} also gives a rate", "keep only one"
                            )
                    target.children.append(diffusion)
                if version >= 5 and target:  # from this version on, the system's clock also drives diffusion
                    for diffusion in target.find_all("Diffusion"):
                        _scale(diffusion, "rate", system.attributes.get("time-scaling", "1"))


def _spatial_symbols(sections: list[Node]) -> dict[str, Node]:
    nodes = (node for section in sections for node in section.children if node.tag in ("Field", "MembraneProperty"))
    return {node.attributes.get("symbol", ""): node for node in nodes}


def _move_plot_options(root: Node) -> None:
    for plotter in root.find_all("Analysis/Gnuplotter"):
        terminal = plotter.find("Terminal")
        if terminal and (opacity := terminal.attributes.pop("opacity", None)):
            for cells in plotter.find_all("Plot/Cells"):
                cells.attributes.setdefault("opacity", opacity)
        for plot in plotter.find_all("Plot"):
            for layer in plot.children:
                if plane := layer.attributes.pop("slice", None):
                    plot.attributes.setdefault("slice", plane)


def _move_strays(root: Node, diagnostics: Diagnostics) -> None:
    """Morpheus runs an output wherever it stands, and a field in a cell type."""
    outputs = ["DependencyGraph", *(child.declaration.tag for child in ANALYSIS.children)]
    sections = root.find_all("Global") + root.find_all(_TYPES)
    uses = Counter(node.attributes.get("symbol") for section in sections for node in section.children)
    for section in sections:
        homes = dict.fromkeys(section.take(*outputs), "Analysis")
        if section.tag == "CellType":
            fields = section.find_all("Field") + section.find_all("VectorField")
            homes |= {node: "Global" for node in fields if uses[node.attributes.get("symbol")] == 1}
            section.children = [node for node in section.children if node not in homes]
        for node, home in homes.items():
            root.ensure(home).children.append(node)
            diagnostics.warn(
                node.line,
                f"{node.tag} belongs in {home}, and is run as if it stood there",
                "move it there, or Morpheus may refuse it",
            )


def _gather_global_parts(root: Node) -> None:
    """Morpheus gives these the global scope although they stand elsewhere."""
    tags = [child.declaration.tag for child in GLOBAL.children]
    for section in root.find_all("Analysis")[:1] + root.find_all("CPM/Interaction/Contact"):
        if parts := section.take(*tags):
            root.ensure("Global").children += parts


def _name_optimal_orders(root: Node) -> None:
    lattice = root.find("Space/Lattice")
    structure = lattice.attributes.get("class", "") if lattice else ""
    for path in ("Space/Lattice", "CPM/MonteCarloSampler", "CPM/ShapeSurface"):
        orders = _OPTIMAL_SURFACE_ORDER if path == "CPM/ShapeSurface" else _OPTIMAL_ORDER
        for size in root.find_all(f"{path}/Neighborhood/Order") + root.find_all(f"{path}/Neighborhood/Name"):
            if size.text.lower() == "optimal":
                size.tag, size.text = "Order", str(orders.get(structure, 1))


def _add_medium(root: Node) -> None:
    section = root.find("CellTypes")
    cell_types = section.find_all("CellType") if section else []
    if section and cell_types and all(node.attributes.get("class") != "medium" for node in cell_types):
        names = {node.attributes.get("name") for node in cell_types}
        name = "Medium"
        while name in names:
            name += "_"
        section.children.append(Node("CellType", section.line, {"class": "medium", "name": name}))
