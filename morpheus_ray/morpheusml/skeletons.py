"""The least XML that a declaration asks for, to show in a fix."""

from __future__ import annotations

from morpheus_ray.morpheusml.schema import REQUIRED, Attribute, Declaration, Type


def placeholder(attribute: Attribute) -> str:
    content = "x, y, z" if attribute.type in (Type.VECTOR, Type.TRIPLE) else attribute.type.value.upper()
    content = "|".join(dict.fromkeys(attribute.choices.values())) or content
    return f"<{attribute.name}>{content}</{attribute.name}>" if attribute.is_child else f'{attribute.name}="{content}"'


def skeleton(declaration: Declaration) -> str:
    needed = [
        each for each in declaration.attributes if each.default == REQUIRED or each.name in declaration.one_of[:1]
    ]
    start = " ".join([declaration.tag, *(placeholder(each) for each in needed if not each.is_child)])
    content = "".join(placeholder(each) for each in needed if each.is_child)
    content += "".join(skeleton(child.declaration) for child in declaration.children if child.is_required)
    return f"<{start}>{content}</{declaration.tag}>" if content else f"<{start}/>"
