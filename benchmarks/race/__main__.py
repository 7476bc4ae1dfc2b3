import argparse
import os
from collections.abc import Callable
from typing import Any

from . import point_race, python_race, races, reader_sweep, report, sweep, tool_race, tree_report
from .boosters import THREADS
from .cluster_race import clusters
from .forest_race import forests
from .linear_race import linear
from .prediction_race import prediction

RACES: dict[str, Callable[[], Any]] = (
    races.RACES
    | point_race.RACES
    | {
        "linear": linear,
        "forests": forests,
        "prediction": prediction,
        "clusters": clusters,
        "python": python_race.run,
        "sweep": sweep.run,
        "readers": reader_sweep.run,
        "tool": tool_race.run,
    }
)
TABLES: dict[str, Callable[[Any], str]] = (
    report.TABLES
    | point_race.TABLES
    | {
        "forests": tree_report.forests,
        "prediction": tree_report.prediction,
        "clusters": str,
        "python": str,
        "sweep": str,
        "readers": str,
        "tool": str,
    }
)


def main() -> None:
    parser = argparse.ArgumentParser(description="Races snapml and rewrites docs/benchmarks.md.")
    parser.add_argument("races", nargs="*", help=f"any of {', '.join(RACES)}; by default all")
    names = parser.parse_args().races or list(RACES)
    if unknown := set(names) - set(RACES):
        parser.error(f"there is no race {min(unknown)!r}")
    os.environ["POLARS_MAX_THREADS"] = str(THREADS)
    report.replace_section("versions", report.versions())
    for name in names:
        text = f"{TABLES[name](RACES[name]())}\n\n{report.machine()}"
        report.replace_section(name, text)
        print(f"\n{text}\n")


if __name__ == "__main__":
    main()
