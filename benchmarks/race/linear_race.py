"""The race of linear models: seconds to come within a tolerance of the least objective."""

import multiprocessing
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection
from statistics import median
from typing import Any

from . import linear_problems, linear_solvers
from .linear_problems import Problem
from .linear_solvers import Solver
from .races import Results, Scores, available, log

CLOSE_ENOUGH = 1e-4
# A peer is stopped once one fit takes this many times as long as ours, or as the best peer so far.
BESIDE_OURS = 12
BESIDE_BEST = 1.3
# Importing and compiling are not timed, but must end.
SECONDS_TO_WARM_UP = 90


def serve(work: Callable[[], Iterator[Any]], connection: Connection) -> None:
    warnings.simplefilter("ignore")
    try:
        for result in work():
            connection.send(result)
    except Exception as error:
        log(f"  failed: {error!r:.100}")


def watched(work: Callable[[], Iterator[Any]], limit: float) -> list[Any]:
    """Runs in a new process, until a result after the first takes longer than ``limit``."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=serve, args=(work, theirs))
    process.start()
    theirs.close()
    results: list[Any] = []
    try:
        while ours.poll(limit if results else SECONDS_TO_WARM_UP):
            results.append(ours.recv())
    except EOFError:
        pass
    process.kill()
    process.join()
    return results


def optimum(problem: Problem) -> float:
    """From a far tighter solve, but with the objective worked out apart from the solver."""

    def work() -> Iterator[float]:
        yield 0
        yield problem.objective(*linear_solvers.snapml(problem, 2e-6))

    return float(watched(work, 600)[1])


def attempts(
    solver: Solver, problem: Problem, least: float, tunes: bool
) -> Iterator[tuple[float, float | None]]:
    """Yields each fit's seconds, which are infinite if it fell short, and its tolerance."""

    def attempt(tol: float | None) -> tuple[float, float | None]:
        start = time.perf_counter()
        solution = solver.fit(problem, tol)
        seconds = time.perf_counter() - start
        is_close = problem.objective(*solution) <= least * (1 + CLOSE_ENOUGH)
        return seconds if is_close else float("inf"), tol

    step = len(problem.y) // 300
    solver.fit(replace(problem, X=problem.X[::step].copy(), y=problem.y[::step].copy()), 0.1)
    yield float("inf"), None
    tol = None
    for power in range(1, 10) if tunes else ():
        yield (result := attempt(tol := 10.0**-power))
        if result[0] < float("inf"):
            yield (looser := attempt(3 * tol))
            tol = 3 * tol if looser[0] < float("inf") else tol
            break
    spent = 0.0
    for _ in range(9):
        yield (result := attempt(tol))
        if (spent := spent + result[0]) > 1:
            break


def seconds_of(solver: Solver, problem: Problem, least: float, limit: float, tunes: bool) -> float:
    """The median at the loosest tolerance that got there, or infinity."""
    # The limit has to cover working out the objective too.
    results = watched(partial(attempts, solver, problem, least, tunes), limit + 0.6)
    reached = [(tol or 0, seconds) for seconds, tol in results if seconds < float("inf")]
    if not reached:
        return float("inf")
    return float(median(seconds for tol, seconds in reached if tol == max(reached)[0]))


def race(problem: Problem) -> Scores:
    ours = Solver(linear_solvers.snapml)
    least = {True: optimum(problem)}
    default = seconds_of(ours, problem, least[True], 600, tunes=False)
    tuned = seconds_of(ours, problem, least[True], 600, tunes=True)
    limit = BESIDE_OURS * default
    scores = {"snapml": {"seconds": default, "tuned": tuned, "limit": limit}}
    for name, solver in linear_solvers.peers(problem).items():
        own = replace(problem, intercept=solver.frees_intercept)
        if own.intercept not in least:
            least[own.intercept] = optimum(own)
        scores[name] = {"seconds": seconds_of(solver, own, least[own.intercept], limit, tunes=True)}
        limit = min(limit, BESIDE_BEST * scores[name]["seconds"])
    return scores


def linear() -> Results:
    results = {}
    for name, problem in available(linear_problems.PROBLEMS):
        results[name] = race(problem)
        log(name, {who: round(score["seconds"], 4) for who, score in results[name].items()})
    return results
