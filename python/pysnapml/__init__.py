"""Fast classical machine learning with scikit-learn's interface."""

from ._core import version as __version__
from ._fallback import FallbackWarning
from ._linear import (
    ElasticNet,
    Lasso,
    LinearRegression,
    LinearSVC,
    LogisticRegression,
    Ridge,
    SupportVectorMachine,
)
from ._snapboost import SnapBoostClassifier, SnapBoostRegressor
from ._svmlight import load_svmlight_file
from ._trees import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ElasticNet",
    "FallbackWarning",
    "Lasso",
    "LinearRegression",
    "LinearSVC",
    "LogisticRegression",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "Ridge",
    "SnapBoostClassifier",
    "SnapBoostRegressor",
    "SupportVectorMachine",
    "__version__",
    "load_svmlight_file",
]
