"""What to measure when the user does not say."""

from __future__ import annotations

from morpheus_ray.morpheusml import Kind, Model, Symbol
from morpheus_ray.morpheusml.dependencies import writes

MOST_DEFAULTS = 12


def default_measurements(model: Model) -> list[str]:
    """Taken in turn from cells, fields, variables and properties, so that none crowds out the others."""
    scope, written = model.root.scope, writes(model.root)
    types = [each.string("name") for each in model.cell_types if each.string("class") != "medium"]
    named = [name for name in types if name.isidentifier() and name not in scope.symbols]
    of_cells = [f"count({name})" for name in named] if len(named) > 1 else ["count()"] * bool(types)
    if types and model.root.find("CPM"):
        of_cells = ["mixing()"] * (len(types) > 1) + ["area()", "clusters()", *of_cells]

    def changing(kind: Kind) -> list[str]:
        def is_one(symbol: Symbol) -> bool:
            changes = symbol in written or bool(symbol.element and symbol.element.find("Diffusion"))
            return (symbol.kind is kind and changes) or any(map(is_one, symbol.variants.values()))

        return [name for name, symbol in scope.symbols.items() if is_one(symbol) and not symbol.is_vector]

    groups = [
        of_cells,
        [f"{statistic}({name})" for name in changing(Kind.FIELD) for statistic in ("mean", "range")],
        [name if scope.symbols[name].kind is Kind.VARIABLE else f"mean({name})" for name in changing(Kind.VARIABLE)],
        [f"mean({name})" for name in changing(Kind.PROPERTY)],
    ]
    ranked = sorted((rank, group) for group, texts in enumerate(groups) for rank in range(len(texts)))[:MOST_DEFAULTS]
    return list(dict.fromkeys(groups[group][rank] for rank, group in sorted(ranked, key=lambda pair: pair[::-1])))
