import argparse
import os

from . import races, report
from .boosters import THREADS
from .linear_race import linear

RACES = races.RACES | {"linear": linear}


def main() -> None:
    parser = argparse.ArgumentParser(description="Races snapml and rewrites docs/benchmarks.md.")
    parser.add_argument("races", nargs="*", help=f"any of {', '.join(RACES)}; by default all")
    names = parser.parse_args().races or list(RACES)
    if unknown := set(names) - set(RACES):
        parser.error(f"there is no race {min(unknown)!r}")
    os.environ["POLARS_MAX_THREADS"] = str(THREADS)
    report.replace_section("machine", report.machine())
    for name in names:
        text = report.TABLES[name](RACES[name]())
        report.replace_section(name, text)
        print(f"\n{text}\n")


if __name__ == "__main__":
    main()
