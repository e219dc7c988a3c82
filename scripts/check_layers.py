"""Checks that every #include under src/ is of a library that src/CMakeLists.txt lists for it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePath

SOURCE = Path(__file__).resolve().parent.parent / "src"

# The one layer that may include each outside library's headers.
OWNERS = {r"microhttpd\.h": "http", r"curl/.*": "upstream", r"(cjson/)?cJSON.*": "json"}

Layers = dict[PurePath, set[str]]


def read_layers() -> Layers:
    """Each layer's folder, with the names of the layers that it may include."""
    lines = re.findall(r"(?m)^layer\(([^)]*)\)", (SOURCE / "CMakeLists.txt").read_text())
    return {PurePath(folder): set(uses) for folder, *uses in map(str.split, lines)}


def layer_of(path: PurePath, layers: Layers) -> PurePath | None:
    """The innermost layer that holds a file."""
    return next((folder for folder in path.parents if folder in layers), None)


def violations(path: Path, layers: Layers) -> Iterator[str]:
    layer = PurePath("cli") if path.parent == SOURCE else layer_of(path.relative_to(SOURCE), layers)
    if not layer:
        yield "its folder is not a layer"
        return
    for header in re.findall(r'(?m)^\s*#\s*include\s*["<]([^">]+)', path.read_text()):
        owners = [owner for pattern, owner in OWNERS.items() if re.fullmatch(pattern, header)]
        used = layer_of(PurePath(header), layers) or layer
        if owners and owners != [layer.name]:
            yield f"only {owners[0]}/ may include {header}"
        elif ".." in header or (used != layer and used.name not in layers[layer]):
            yield f"{layer}/ may not include {header}"


def main() -> int:
    layers = read_layers()
    paths = sorted(path for path in SOURCE.rglob("*") if path.suffix in (".c", ".h", ".def"))
    found = [f"{path}: {problem}" for path in paths for problem in violations(path, layers)]
    for line in found:
        print(line, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
