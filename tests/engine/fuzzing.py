"""Models drawn from the element declarations, and mutants of the shipped ones.

`python -m tests.engine.fuzzing FIRST LAST` runs those seeds, and prints each before it starts.
"""

import sys
from itertools import islice
from pathlib import Path
from random import Random

import numpy as np
from lxml import etree

from morpheus_ray.engine import limits
from morpheus_ray.engine.simulation import Simulation
from morpheus_ray.morpheusml import parse_model
from morpheus_ray.morpheusml.elements import CELL_TYPE, GLOBAL, populations, potts, space_time
from morpheus_ray.morpheusml.problems import ModelError
from morpheus_ray.morpheusml.schema import REQUIRED, Access, Lookup, Type
from tests.engine.recount import check_bookkeeping
from tests.engine.support import LATTICES, declare, escaped, model, neighborhood, objects, population, tag, when

SHIPPED = sorted(Path(__file__).parents[2].glob("references/*/*.xml"))
PAUSES = 30
TAME = ["0", "1", "1", "2", "3", "0.5", "5", "0.1"]
WILD = ["-1", "-7.5", "1e-9", "1e-300", "1e4", "1e8", "1e18", "1e300", "-1e300", "0/0", "1/0", "-1/0"]
FORMS = ["{}", "{}", "{}", "{} + {}", "{} * {}", "{} > {}", "{} / {}", "rand_uni(0, 1) < {}", "if({} > 1, {}, 0)"]
# For each scope: what can be written, the vectors that can, and what can only be read.
EVERYWHERE = ["x", "u", "late"], ["xv", "uv"], ["t", "c", "s.x", "xv.abs", "f(2)"]
IN_CELLS = ["p", "p", "q", "past"], ["pv", "pv"], ["cell.volume", "cell.length", "cell.center.y", "cell.id", "m.phi"]
SKIPPED = {"TIFFReader", "CSVReader", "Image", "Data", "InitHexLattice", "Checkpoint"}  # they need a file, or a size


class Generator:
    def __init__(self, seed):
        self.random = Random(seed)
        self.choice, self.names = self.random.choice, (f"new{n}" for n in range(10**6))
        self.wildness = self.choice([0, 0.05, 0.3])

    def number(self):
        return self.choice(WILD if self.random.random() < self.wildness else TAME)

    def scalar(self, scope):
        atoms = [self.choice(scope[0] + scope[2]) if self.random.random() < 0.2 else self.number() for _ in range(2)]
        return self.choice(FORMS).format(*(f"({atom})" for atom in atoms))

    def value(self, attribute, scope):
        if attribute.lookup in (Lookup.GLOBAL, Lookup.PAIR) or (attribute.name == "time-step" and not self.wildness):
            scope = EVERYWHERE if attribute.lookup is not Lookup.HERE else ([], [], ["c"])
        if attribute.lookup is Lookup.PAIR:
            scope = scope[0], scope[1], [*scope[2], "cell1.cell.volume", "cell2.p"]
        numbers = [self.number().replace("/0", "e9") for _ in range(3)]
        return self.choice(
            {
                Type.CHOICE: list(attribute.choices),
                Type.FLAG: ["true", "false"],
                Type.INTEGER: ["1", "1", "2", "3", "7"],
                Type.NUMBER: numbers,
                Type.TRIPLE: [", ".join(numbers)],
                Type.TEXT: ["0,0,0", "1,0,0;2,0,0", "(0,1)"],
                Type.SCALAR: [self.scalar(scope)],
                Type.VECTOR: [*scope[1][:1], *[", ".join(self.scalar(scope) for _ in range(3))] * 2, ",".join(numbers)],
                Type.SYMBOL: scope[0] + scope[2] * (attribute.access is Access.READ),
                Type.VECTOR_SYMBOL: scope[1],
                Type.NEW_SYMBOL: [next(self.names)],
                Type.CELL_TYPE: ["a", "a", "b", "medium", "medium2"],
            }[attribute.type]
        )

    def element(self, declaration, scope):
        offered = [child for child in declaration.children if child.declaration.tag not in SKIPPED]
        names = {each.name for each in declaration.attributes} | {child.declaration.tag for child in offered}
        chosen = self.choice([name for name in declaration.one_of if name in names] or [None])
        attributes, children = {}, []
        for each in declaration.attributes:
            is_wanted = each.name == chosen if each.name in declaration.one_of else self.random.random() < 0.6
            if (each.default == REQUIRED or is_wanted) and each.name and not each.on:
                value = self.value(each, scope)
                children += [tag(each.name, escaped(value))] * each.is_child
                attributes |= {} if each.is_child else {each.name: value}
        for child in offered:
            name, share = child.declaration.tag, min(0.6, 1.5 / len(offered))
            if child.is_required or (name == chosen if chosen else self.random.random() < share):
                children.append(self.element(child.declaration, scope))
        return tag(declaration.tag, *children, **attributes)

    def some(self, parent, scope, most):
        offered = [child.declaration for child in parent.children if child.declaration.tag not in SKIPPED]
        weights = [0.2 if each.attributes and each.attributes[0].defines else 1 for each in offered]
        return [self.element(each, scope) for each in self.random.choices(offered, weights, k=self.choice(most))]

    def cell_type(self, most):
        scope = tuple(a + b for a, b in zip(IN_CELLS, EVERYWHERE, strict=True))
        return [
            declare("Property", "p", 4),
            declare("PropertyVector", "pv", "1, 0, 0"),
            declare("DelayProperty", "past", 1, delay=1),
            declare("MembraneProperty", "q", "m.phi", tag("Diffusion", rate=self.choice([0, 0, 1]))),
            *self.some(CELL_TYPE, scope, most),
        ]

    def model(self):
        choice, constants = self.choice, (["p"], ["pv"], ["c", "size.x"])
        extras = "".join(self.some(populations.POPULATION, constants, [0, 0, 1]))
        placed = objects("Sphere", (2, 2, 1), (3, 3, 0), center=(1, 0, 0), radius=choice([0.5, 2, 2, 20]))
        interaction = "".join(self.element(potts.CONTACT, EVERYWHERE) for _ in range(choice([0, 0, 0, 1])))
        sampler = tag("MCSDuration", value=choice([1, 1, 0.3, self.number()]))
        sampler += tag("MetropolisKinetics", temperature=self.number()) + neighborhood(choice([1, 2, 3]))
        scaling = choice(["norm", "size", "none", "classic"])
        cpm = tag(
            "CPM",
            tag("Interaction", interaction, collapse=choice(["true", "false"])),
            tag("ShapeSurface", neighborhood(choice([1, 2, 4])), scaling=scaling),
            tag("MonteCarloSampler", sampler, stepper=choice(["edgelist", "random"])),
        )
        types = {"a": self.cell_type([1, 2, 3]), "b": self.cell_type([0, 0, 1]), "medium2": self.cell_type([0, 0, 1])}
        has_cells = self.random.random() < 0.9
        wall = tag("BoundaryValue", boundary=choice(["x", "-y", "domain"]), value="medium2") * choice([0, 0, 1])
        return model(
            declare("Constant", "c", 2),
            declare("Variable", "x", 1),
            declare("Variable", "p", 1),
            declare("VariableVector", "xv", "1, 2, 0"),
            declare("DelayVariable", "late", 1, delay=0.5),
            declare("Field", "u", "s.x", tag("Diffusion", rate=choice([0, 0.1]))),
            declare("VectorField", "uv", "s"),
            tag("Function", tag("Parameter", symbol="n"), tag("Expression", "n * x"), symbol="f"),
            *self.some(GLOBAL, EVERYWHERE, [0, 0, 1, 2]),
            size=[choice([1, 2, 3, 7, 9, 12]) for _ in range(3)],
            lattice=choice(list(LATTICES)),
            boundary=[choice(["periodic", "periodic", "noflux", "constant", "flux"]) for _ in range(3)],
            order=choice([1, 1, 2, 2, 3]),
            stop=choice([0, 3, 5, 5, 5]),
            types=types if has_cells else None,
            potts=choice([cpm] * 5 + [""]) * has_cells,
            cells=population("a", choice([placed] * 5 + [""]), extras, size=choice([0] * 9 + [3])) + wall,
            in_lattice="".join(self.element(space_time.DOMAIN, ([], [], ["s.x"])) for _ in range(choice([0, 0, 0, 1]))),
            in_time=when("StopCondition", self.scalar(([], [], ["t", "x"]))) * choice([0, 0, 0, 0, 1]),
            membrane=choice([2, 3, 8, 8]),
            version=choice([4, 5]),
        )

    def mutant(self, path):
        root = etree.parse(path).getroot()
        root.find("Space/Lattice/Size").set("value", ", ".join(self.choice(["1", "2", "25", "40"]) for _ in range(3)))
        etree.strip_elements(root, "Analysis")
        elements = [each for each in root.iter(etree.Element) if each.getparent() is not None]
        names = [each.get("symbol") for each in elements if each.get("symbol")] + ["cell.volume"]
        for each in self.random.choices(elements, k=self.choice([1, 2, 4])):
            value = self.choice([*WILD, *TAME, *self.random.choices(names, k=6)])
            if spots := [name for name, text in each.items() if any(map(str.isdigit, text))]:
                name = self.choice(spots)
                parts = each.get(name).split(",")
                parts[self.random.randrange(len(parts))] = value
                each.set(name, ",".join(parts))
            elif (each.text or "").strip():
                each.text = value
            elif each.getparent() is not None and each.tag not in ("Space", "Lattice", "Time"):
                each.getparent().remove(each)
        return etree.tostring(root, encoding="unicode")


def model_for(seed):
    generator = Generator(seed)
    return generator.model() if seed % 4 else generator.mutant(generator.choice(SHIPPED))


def try_model(text, folder=Path()):
    """The reason for a refusal, or nothing if the model runs."""
    try:
        with np.errstate(all="ignore"), Simulation(parse_model(text, folder=folder), 1) as simulation:
            for _ in islice(simulation.run(lambda: -np.inf), PAUSES):
                pass
    except ModelError as error:
        return str(error)
    if simulation.world.model.cell_types:
        check_bookkeeping(simulation.world)
    return ""


if __name__ == "__main__":
    limits.MOST_SITES = 10**6  # larger lattices are valid, but slow
    for seed in range(int(sys.argv[1]), int(sys.argv[2])):
        print(seed, end=" ", flush=True)
        print("refused" if try_model(model_for(seed)) else "ran")
