"""Puts native classes in the place of scikit-learn's.

The classes are attributes of this module, so their pickles load whether or not a patch is on.
"""

from importlib import import_module
from typing import Any

from sklearn import datasets

from ._decomposition import PCA, TruncatedSVD
from ._files import load_svmlight_file
from ._forests import RandomForestClassifier, RandomForestRegressor
from ._kmeans import KMeans
from ._linear_classifiers import LinearSVC, LogisticRegression
from ._linear_regressors import ElasticNet, Lasso, LinearRegression, Ridge
from ._neighbors import DBSCAN, NearestNeighbors
from ._trees import DecisionTreeClassifier, DecisionTreeRegressor


def _stand_in(ours: Any) -> Any:
    """A subclass with scikit-learn's constructor, objective and treatment of data frames."""
    theirs = ours._theirs

    def counts_as_subclass(cls: type, other: type) -> Any:
        # What scikit-learn makes for itself must still pass a script's isinstance.
        return True if cls is made and theirs in other.__mro__ else NotImplemented

    members = {
        "__init__": theirs.__init__,
        "__doc__": theirs.__doc__,
        "__module__": __name__,
        "__subclasshook__": classmethod(counts_as_subclass),
        "_is_patch": True,
        "_has_categories": False,
    }
    made = globals()[ours.__name__] = type(ours)(ours.__name__, (ours,), members)
    return made


# For each module and name, scikit-learn's object and ours.
_SWAPS: dict[tuple[str, str], tuple[Any, Any]] = {
    (ours._theirs.__module__.rpartition(".")[0], ours.__name__): (ours._theirs, _stand_in(ours))
    for ours in (
        DBSCAN,
        DecisionTreeClassifier,
        DecisionTreeRegressor,
        ElasticNet,
        KMeans,
        Lasso,
        LinearRegression,
        LinearSVC,
        LogisticRegression,
        NearestNeighbors,
        PCA,
        RandomForestClassifier,
        RandomForestRegressor,
        Ridge,
        TruncatedSVD,
    )
} | {("sklearn.datasets", "load_svmlight_file"): (datasets.load_svmlight_file, load_svmlight_file)}


def patch_sklearn() -> None:
    """Make later imports from scikit-learn give native estimators and ``load_svmlight_file``.

    They keep scikit-learn's parameters, objectives, exact splits and KMeans' seeding.
    """
    for (module, name), (_, ours) in _SWAPS.items():
        setattr(import_module(module), name, ours)


def unpatch_sklearn() -> None:
    """Undo ``patch_sklearn``. Names that were imported meanwhile stay as they are."""
    for (module, name), (theirs, _) in _SWAPS.items():
        setattr(import_module(module), name, theirs)
