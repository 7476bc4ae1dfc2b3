"""Fails if a header includes one from a layer that docs/architecture.md does not give it."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent / "include" / "snapml"

# A layer is a folder or a file. It may include those that it names, and whatever they may.
LAYERS = {
    "core": [],
    "math": ["core"],
    "comm": ["core"],
    "io": ["math", "comm"],
    "backend": ["math", "comm"],
    "training": ["backend", "io"],
    "metrics": ["training"],
    "estimator": ["metrics"],
    "backend/cpu": ["backend"],
    "backend/host": ["backend/cpu"],
    "backend/cuda": ["backend/host"],
    "backend/cpu/points": ["backend/host"],
    "backend/cpu/cpu.hpp": ["backend/cpu/points"],
    "tree": ["estimator", "backend/cpu/cpu.hpp"],
    "linear": ["estimator", "backend/cpu/cpu.hpp"],
    "ensemble": ["tree", "linear"],
    "neighbors": ["estimator", "backend/cpu/cpu.hpp"],
    "cluster": ["neighbors"],
    "decomposition": ["estimator", "backend/cpu/cpu.hpp"],
}


def layer_of(header: str) -> str:
    return max((name for name in LAYERS if Path(header).is_relative_to(name)), key=len)


def reaches(layer: str, other: str) -> bool:
    return layer == other or any(reaches(below, other) for below in LAYERS[layer])


def is_allowed(header: str, included: str) -> bool:
    # Only an estimator's header names a backend, as its default.
    if included.startswith("backend/cpu/") and not header.startswith("backend/"):
        return included == "backend/cpu/cpu.hpp" and "Backend = Cpu" in (ROOT / header).read_text()
    return reaches(layer_of(header), layer_of(included))


def main() -> None:
    faults = [
        f"{header} may not include {included}"
        for header in sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("*/**/*.*"))
        for included in re.findall(r'#include "snapml/(.*)"', (ROOT / header).read_text())
        if not is_allowed(header, included)
    ]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
