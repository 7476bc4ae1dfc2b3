"""Fast classical machine learning with scikit-learn's interface."""

from ._core import Progress
from ._core import version as __version__
from ._decomposition import PCA, TruncatedSVD
from ._fallback import FallbackWarning
from ._files import dump_snap_file, load_snap_file, load_svmlight_file
from ._forests import RandomForestClassifier, RandomForestRegressor
from ._kmeans import KMeans
from ._linear_classifiers import LinearSVC, LogisticRegression, SupportVectorMachine
from ._linear_regressors import ElasticNet, Lasso, LinearRegression, Ridge
from ._loading import load_model
from ._metrics import (
    accuracy_score,
    hinge_loss,
    log_loss,
    mean_squared_error,
    r2_score,
    roc_auc_score,
)
from ._neighbors import DBSCAN, NearestNeighbors
from ._patch import patch_sklearn, unpatch_sklearn
from ._similarity import (
    compute_ground_distances,
    earth_movers_distance,
    earth_movers_neighbors,
    evaluate_topk,
    precision_at_k,
    word_movers_distance,
    word_movers_neighbors,
)
from ._snapboost import SnapBoostClassifier, SnapBoostRegressor
from ._trees import DecisionTreeClassifier, DecisionTreeRegressor

__all__ = [
    "DBSCAN",
    "PCA",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ElasticNet",
    "FallbackWarning",
    "KMeans",
    "Lasso",
    "LinearRegression",
    "LinearSVC",
    "LogisticRegression",
    "NearestNeighbors",
    "Progress",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "Ridge",
    "SnapBoostClassifier",
    "SnapBoostRegressor",
    "SupportVectorMachine",
    "TruncatedSVD",
    "__version__",
    "accuracy_score",
    "compute_ground_distances",
    "dump_snap_file",
    "earth_movers_distance",
    "earth_movers_neighbors",
    "evaluate_topk",
    "hinge_loss",
    "load_model",
    "load_snap_file",
    "load_svmlight_file",
    "log_loss",
    "mean_squared_error",
    "patch_sklearn",
    "precision_at_k",
    "r2_score",
    "roc_auc_score",
    "unpatch_sklearn",
    "word_movers_distance",
    "word_movers_neighbors",
]
