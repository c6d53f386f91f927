"""How much workgroup memory a shader declares, which wgpu does not hold to any limit."""

import re

from numrpy.layout import round_up

_SCALARS = {"bool": 4, "u32": 4, "i32": 4, "f32": 4, "u64": 8, "i64": 8, "f64": 8}


def declarations(source):
    """The part of a shader that `declared_bytes` needs."""
    pattern = r"^(?:(?:alias|const|var<workgroup>) [^;]*;|struct [^}]*})"
    return "\n".join(re.findall(pattern, source, re.MULTILINE))


def declared_bytes(source):
    """As WebGPU counts them: each variable's size, rounded up to 16."""
    source = re.sub(r"//.*", "", source)
    aliases = dict(re.findall(r"alias (\w+) = (.*?);", source))
    constants = dict(re.findall(r"const (\w+) = (.*?);", source))
    structures = dict(re.findall(r"struct (\w+) \{(.*?)\}", source, re.DOTALL))

    def value_of(text):
        text = re.sub(r"(?<=\d)u\b", "", text).replace("/", "//")
        return eval(re.sub(r"\b[A-Z_]+\b", lambda name: str(value_of(constants[name[0]])), text))

    def layout_of(name):
        """The alignment and the size."""
        if name in _SCALARS:
            return _SCALARS[name], _SCALARS[name]
        if name in aliases:
            return layout_of(aliases[name])
        if name in structures:
            widest = end = 0
            for member in re.findall(r"\w+: (\w+(?:<.*?>)?)", structures[name]):
                alignment, size = layout_of(member)
                widest, end = max(widest, alignment), round_up(end, alignment) + size
            return widest, round_up(end, widest)
        kind, inside = re.fullmatch(r"(\w+)<(.*)>", name).groups()
        if kind == "array":
            element, count = re.fullmatch(r"(\w+(?:<.*>)?), (.*)", inside).groups()
            alignment, size = layout_of(element)
            return alignment, round_up(size, alignment) * value_of(count)
        _, size = layout_of(inside)
        lanes = 1 if kind == "atomic" else int(kind.removeprefix("vec"))
        return size * (4 if lanes == 3 else lanes), size * lanes

    variables = re.findall(r"var<workgroup> \w+: (.*?);", source)
    return sum(round_up(layout_of(name)[1], 16) for name in variables)
