"""An mpi4py communicator as the core's."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

from . import _core


def connect(communicator: Any) -> Any:
    """All of the communicator's ranks call this together."""
    if not hasattr(communicator, "py2f"):
        raise TypeError(f"communicator is {communicator!r}; it must be one of mpi4py's")
    try:
        native = import_module("._mpi", __package__)
    except ImportError as error:
        raise RuntimeError("this pysnapml has no MPI; install it again where MPI is") from error
    # A handle means nothing to another library.
    theirs = import_module("mpi4py.MPI").Get_library_version().rstrip("\0")
    if theirs != (ours := native.library_version()):
        raise RuntimeError(f"mpi4py runs on {theirs!r}, but pysnapml was built for {ours!r}")
    return native.Mpi(communicator.py2f())


@contextmanager
def failing_together(ranks: _core.Communicator | None) -> Iterator[None]:
    """Tells the other ranks of an error in Python. The core does that for its own."""
    try:
        yield
    except (_core.InputError, RuntimeError):
        raise
    except Exception as error:
        if ranks is not None:
            with suppress(_core.InputError, RuntimeError):
                ranks.refuse(str(error))
        raise


@contextmanager
def joined(communicator: Any) -> Iterator[_core.Communicator | None]:
    if communicator is None:
        yield None
        return
    ranks = connect(communicator)
    try:
        with failing_together(ranks):
            yield ranks
    finally:
        ranks.close()
