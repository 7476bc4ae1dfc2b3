"""Each linear solver behind one call: fit at a tolerance, and return coefficients and intercepts.

Packages are imported where they are used, because each contestant runs in a process of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .boosters import THREADS
from .linear_problems import Problem

Solution = tuple[Any, Any]
# None is the default, which only snapml is run at.
Tolerance = float | None
MANY = 100_000


@dataclass(frozen=True)
class Solver:
    fit: Callable[[Problem, Tolerance], Solution]
    # One that would penalise the intercept is given the same problem without any.
    frees_intercept: bool = True


def solved(model: Any, problem: Problem) -> Solution:
    model.fit(problem.X, problem.y)
    return model.coef_, model.intercept_ if problem.intercept else 0


def like_sklearn(package: str, problem: Problem, tol: Tolerance, **options: Any) -> Solution:
    models = import_module(package)
    options |= {"fit_intercept": problem.intercept} | ({} if tol is None else {"tol": tol})
    if problem.loss == "logistic":
        ratio = float(problem.penalty == "l1")
        model = models.LogisticRegression(C=1 / problem.strength, l1_ratio=ratio, **options)
    elif problem.loss != "squared":
        model = models.LinearSVC(C=1 / problem.strength, loss=problem.loss, **options)
    elif problem.penalty == "l2":
        model = models.Ridge(alpha=problem.strength, **options)
    else:
        model = models.Lasso(alpha=problem.strength / len(problem.y), **options)
    return solved(model, problem)


def snapml(problem: Problem, tol: Tolerance) -> Solution:
    return like_sklearn("pysnapml", problem, tol, n_jobs=THREADS)


def liblinear(kind: int, problem: Problem, tol: Tolerance) -> Solution:
    from liblinear import liblinearutil

    cost = (0.5 if problem.loss == "squared" else 1) / problem.strength
    flags = f"-q -s {kind} -c {cost} -e {tol} -p 0 -m {THREADS}"
    model = liblinearutil.train(problem.y, problem.X, flags + " -B 1 -R" * problem.intercept)
    columns = problem.X.shape[1]
    weights = np.ctypeslib.as_array(model.w, (columns + problem.intercept,)).copy()
    if problem.loss != "squared" and model.get_labels()[0] == 0:
        weights = -weights
    return weights[:columns], weights[columns:].sum()


def glum(problem: Problem, tol: Tolerance) -> Solution:
    model = import_module("glum").GeneralizedLinearRegressor(
        family="binomial" if problem.loss == "logistic" else "normal",
        alpha=problem.strength / len(problem.y),
        l1_ratio=float(problem.penalty == "l1"),
        gradient_tol=tol,
    )
    return solved(model, problem)


def skglm(problem: Problem, tol: Tolerance) -> Solution:
    models = import_module("skglm")
    kind = models.Lasso if problem.loss == "squared" else models.SparseLogisticRegression
    return solved(kind(problem.strength / len(problem.y), tol=tol), problem)


def ibm(dual: bool, problem: Problem, tol: Tolerance) -> Solution:
    models = import_module("snapml")
    options = {"regularizer": problem.strength, "tol": tol, "max_iter": MANY, "n_jobs": THREADS}
    if "hinge" in problem.loss:
        return solved(models.SupportVectorMachine(loss=problem.loss, **options), problem)
    kind = models.LinearRegression if problem.loss == "squared" else models.LogisticRegression
    return solved(kind(penalty=problem.penalty, dual=dual, **options), problem)


def sklearn_solvers(problem: Problem) -> dict[str, Solver]:
    def solver(package: str = "sklearn.linear_model", **options: Any) -> Solver:
        is_free = package != "sklearn.svm" and options.get("solver") != "liblinear"
        return Solver(partial(like_sklearn, package, max_iter=MANY, **options), is_free)

    def named(*names: str) -> dict[str, Solver]:
        return {f"scikit-learn {name}": solver(solver=name) for name in names}

    is_dense = not issparse(problem.X)
    is_narrow = problem.X.shape[1] * len(np.unique(problem.y)) < 2000
    # oneDAL's lasso is only in its older package.
    package = "daal4py.sklearn" if problem.penalty == "l1" else "sklearnex"
    onedal = {"oneDAL": solver(f"{package}.linear_model")} if is_dense else {}
    if "hinge" in problem.loss:
        primal = {"scikit-learn primal": solver("sklearn.svm", dual=False)}
        dual = {"scikit-learn dual": solver("sklearn.svm", dual=True)}
        return dual if problem.loss == "hinge" else primal | dual
    if problem.loss == "logistic" and problem.penalty == "l1":
        return named("liblinear", "saga")
    if problem.loss == "logistic":
        names = ["newton-cholesky"] * is_narrow + ["newton-cg", "lbfgs", "sag"]
        return named(*names) | onedal
    if problem.penalty == "l2":
        return named(*["cholesky"] * is_dense, "lsqr", "sparse_cg") | onedal
    gram = {"scikit-learn Gram": solver(precompute=True)} if is_dense else {}
    return gram | {"scikit-learn": solver()} | onedal


# LIBLINEAR's primal and dual solvers for each loss and penalty.
LIBLINEAR_KINDS = {
    ("logistic", "l2"): (0, None),
    ("logistic", "l1"): (6, None),
    ("squared_hinge", "l2"): (2, 1),
    ("hinge", "l2"): (None, 3),
    ("squared", "l2"): (11, None),
}


def peers(problem: Problem) -> dict[str, Solver]:
    """The solvers that take a problem, with those that are often fastest first."""
    solvers = sklearn_solvers(problem)
    if problem.y.max() > 1:
        return solvers
    primal, dual = LIBLINEAR_KINDS.get((problem.loss, problem.penalty), (None, None))
    if primal is not None:
        solvers["LIBLINEAR primal"] = Solver(partial(liblinear, primal))
    if dual is not None:
        solvers["LIBLINEAR dual"] = Solver(partial(liblinear, dual), frees_intercept=False)
    if problem.penalty == "l2":
        solvers["IBM dual"] = Solver(partial(ibm, True), frees_intercept=False)
    if "hinge" not in problem.loss:
        solvers["IBM primal"] = Solver(partial(ibm, False), frees_intercept=False)
    if "hinge" not in problem.loss and problem.X.shape[1] < 2000:
        solvers["glum"] = Solver(glum)
    if problem.penalty == "l1":
        solvers["skglm"] = Solver(skglm)
    favourite = "IBM" if problem.X.shape[1] > 2000 else "scikit-learn"
    return dict(sorted(solvers.items(), key=lambda item: not item[0].startswith(favourite)))
