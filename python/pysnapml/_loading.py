from typing import Any

from . import _parameters
from ._decomposition import PCA, TruncatedSVD
from ._estimator import Path, open_model
from ._forests import RandomForestClassifier, RandomForestRegressor
from ._kmeans import KMeans
from ._linear_classifiers import LogisticRegression, SupportVectorMachine
from ._linear_regressors import ElasticNet, Lasso, LinearRegression, Ridge
from ._neighbors import DBSCAN
from ._snapboost import SnapBoostClassifier, SnapBoostRegressor
from ._trees import DecisionTreeClassifier, DecisionTreeRegressor

_BY_NAME: dict[str, Any] = {
    cls._native.name: cls
    for cls in (
        DBSCAN,
        DecisionTreeClassifier,
        DecisionTreeRegressor,
        KMeans,
        LinearRegression,
        LogisticRegression,
        PCA,
        RandomForestClassifier,
        RandomForestRegressor,
        SnapBoostClassifier,
        SnapBoostRegressor,
        SupportVectorMachine,
        TruncatedSVD,
    )
}
_BY_PENALTY = {"none": LinearRegression, "l2": Ridge, "l1": Lasso, "elasticnet": ElasticNet}


def load_model(path: Path) -> Any:
    """Read a model file of any kind, from Python, C++ or the snapml program, as its estimator."""
    file = open_model(path)
    name = file.estimator
    if name not in _BY_NAME:
        raise OSError(f"{path} holds a {name!r}, which this version does not have")
    cls = _BY_NAME[name]
    model = cls._native.load(file)
    if cls is LinearRegression:
        cls = _BY_PENALTY[_parameters.of_model(model)["penalty"]]
    return cls._from_model(model)
