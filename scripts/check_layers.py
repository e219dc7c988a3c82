"""Checks that every #include under src/ follows the layers that src/CMakeLists.txt declares."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"

# A library's headers are seen by one layer, though the layers above it link to the library too.
OWNERS = {r"microhttpd\.h": "http", r"curl/.*": "upstream", r"(cjson/)?cJSON.*": "json"}


def read_layers() -> dict[str, set[str]]:
    """Each layer with all that it may include. A line names only layers above it in the file."""
    layers: dict[str, set[str]] = {}
    for line in re.findall(r"(?m)^layer\(([^)]*)\)", (SOURCE / "CMakeLists.txt").read_text()):
        name, *uses = line.split()
        layers[name] = {name}.union(*(layers.get(used, set()) for used in uses))
    return layers


def faults(path: Path, layers: dict[str, set[str]]) -> Iterator[str]:
    layer = "cli" if path.parent == SOURCE else path.relative_to(SOURCE).parts[0]
    if layer not in layers:
        yield f"{layer}/ is not a layer"
        return
    for header in re.findall(r'(?m)^\s*#\s*include\s*["<]([^">]+)', path.read_text()):
        folder = header.split("/")[0]
        owners = [owner for pattern, owner in OWNERS.items() if re.fullmatch(pattern, header)]
        if owners and owners != [layer]:
            yield f"only {owners[0]}/ may include {header}"
        elif (folder in layers or folder == "..") and folder not in layers[layer]:
            yield f"{layer}/ may not include {header}"


def main() -> int:
    layers = read_layers()
    paths = sorted(path for path in SOURCE.rglob("*") if path.suffix in (".c", ".h", ".def"))
    found = [f"{path}: {fault}" for path in paths for fault in faults(path, layers)]
    for line in found:
        print(line, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
