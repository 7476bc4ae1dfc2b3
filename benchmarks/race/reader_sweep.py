"""Every reader on the sweep's kinds of input."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy import sparse

from . import readers
from .boosters import THREADS
from .cluster_race import snapml
from .races import TIME_LOAD, in_turns, log, timed_read
from .readers import Reader, timed
from .report import table
from .sweep import SHAPES, Rows, lead_text, rows_of

KINDS = (
    "200 rows",
    "10M rows",
    "3 columns",
    "5,000 columns",
    "double",
    "sparse",
    "one-hot",
    "half missing",
)
FORMATS = ("snap, from C++", "snap, from Python", "CSV, from C++", "svmlight, from Python")


def snap_readers(rows: Rows, path: Path) -> dict[str, Reader]:
    """The peer is NumPy's or SciPy's own file, which has no targets."""
    import pysnapml

    pysnapml.dump_snap_file(rows.X, rows.labels, path)
    theirs = path.with_suffix(".npz" if sparse.issparse(rows.X) else ".npy")
    load: Any = np.load
    if sparse.issparse(rows.X):
        sparse.save_npz(theirs, rows.X, compressed=False)
        load = sparse.load_npz
    else:
        np.save(theirs, rows.X)
    ours = partial(pysnapml.load_snap_file, n_jobs=THREADS)
    return {
        "snapml C++": readers.snapml_table(TIME_LOAD),
        "snapml": timed(ours),
        "NumPy": timed(lambda _: load(theirs)),
    }


def leads(kind: str, folder: Path) -> Iterator[str]:
    rows, _ = rows_of(SHAPES[kind])
    snap = folder / "rows.snap"
    for path in snap, folder / "rows.csv", folder / "rows.svm":
        if path == snap:
            contestants = snap_readers(rows, snap)
        else:
            snapml("convert", snap, path)
            contestants = readers.for_file(path.name, TIME_LOAD)
        scores = in_turns({who: partial(timed_read, r, path) for who, r in contestants.items()})
        log(kind, path.name, scores)
        ours = [own["seconds"] for who, own in scores.items() if who.startswith("snapml")]
        best = min(own["seconds"] for who, own in scores.items() if not who.startswith("snapml"))
        yield from (lead_text(best / seconds) for seconds in ours)


def run() -> str:
    with TemporaryDirectory() as folder:
        columns = [list(leads(kind, Path(folder))) for kind in KINDS]
    rows = [list(row) for row in zip(FORMATS, *columns, strict=True)]
    return table(["Lead in reading", *KINDS], rows)
