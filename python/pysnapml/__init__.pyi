# Written by scripts/write_stub.py.
from collections.abc import Callable, Sequence
from typing import Any, Literal

from numpy.random import RandomState
from numpy.typing import ArrayLike

from . import (
    _decomposition,
    _forests,
    _kmeans,
    _linear_classifiers,
    _linear_regressors,
    _neighbors,
    _snapboost,
    _trees,
)
from ._core import Progress as Progress
from ._fallback import FallbackWarning as FallbackWarning
from ._files import dump_snap_file as dump_snap_file
from ._files import load_snap_file as load_snap_file
from ._files import load_svmlight_file as load_svmlight_file
from ._loading import load_model as load_model
from ._metrics import accuracy_score as accuracy_score
from ._metrics import hinge_loss as hinge_loss
from ._metrics import log_loss as log_loss
from ._metrics import mean_squared_error as mean_squared_error
from ._metrics import r2_score as r2_score
from ._metrics import roc_auc_score as roc_auc_score
from ._patch import patch_sklearn as patch_sklearn
from ._patch import unpatch_sklearn as unpatch_sklearn
from ._similarity import compute_ground_distances as compute_ground_distances
from ._similarity import earth_movers_distance as earth_movers_distance
from ._similarity import earth_movers_neighbors as earth_movers_neighbors
from ._similarity import evaluate_topk as evaluate_topk
from ._similarity import precision_at_k as precision_at_k
from ._similarity import word_movers_distance as word_movers_distance
from ._similarity import word_movers_neighbors as word_movers_neighbors

__version__: str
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

class DBSCAN(_neighbors.DBSCAN):
    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        metric: str | Callable[..., Any] = "euclidean",
        metric_params: dict[Any, Any] | None = None,
        algorithm: Literal["auto", "ball_tree", "brute", "kd_tree"] = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        verbose: int = 0,
    ) -> None: ...

class DecisionTreeClassifier(_trees.DecisionTreeClassifier):
    def __init__(
        self,
        *,
        criterion: Literal["entropy", "gini", "log_loss"] = "gini",
        splitter: Literal["best", "random"] = "best",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | Literal["log2", "sqrt"] | None = None,
        random_state: int | RandomState | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: dict[Any, Any] | list[Any] | Literal["balanced"] | None = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: ArrayLike | None = None,
        use_histograms: bool = True,
        hist_nbins: int = 256,
        categorical_features: Sequence[int] | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        verbose: int = 0,
    ) -> None: ...

class DecisionTreeRegressor(_trees.DecisionTreeRegressor):
    def __init__(
        self,
        *,
        criterion: Literal["absolute_error", "poisson", "squared_error"] = "squared_error",
        splitter: Literal["best", "random"] = "best",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | Literal["log2", "sqrt"] | None = None,
        random_state: int | RandomState | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: ArrayLike | None = None,
        use_histograms: bool = True,
        hist_nbins: int = 256,
        categorical_features: Sequence[int] | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        verbose: int = 0,
    ) -> None: ...

class ElasticNet(_linear_regressors.ElasticNet):
    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: bool | ArrayLike = False,
        max_iter: int | None = 1000,
        copy_X: bool = True,
        tol: float = 0.0001,
        warm_start: bool = False,
        positive: bool = False,
        random_state: int | RandomState | None = None,
        selection: Literal["cyclic", "random"] = "cyclic",
        n_jobs: int | None = None,
        device: str = "cpu",
        verbose: int = 0,
    ) -> None: ...

class KMeans(_kmeans.KMeans):
    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Literal["k-means++", "random"] | Callable[..., Any] | ArrayLike = "k-means++",
        n_init: Literal["auto"] | int = "auto",
        max_iter: int = 300,
        tol: float = 0.0001,
        verbose: int = 0,
        random_state: int | RandomState | None = None,
        copy_x: bool = True,
        algorithm: Literal["elkan", "lloyd"] = "lloyd",
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None: ...

class Lasso(_linear_regressors.Lasso):
    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: bool | ArrayLike = False,
        copy_X: bool = True,
        max_iter: int | None = 1000,
        tol: float = 0.0001,
        warm_start: bool = False,
        positive: bool = False,
        random_state: int | RandomState | None = None,
        selection: Literal["cyclic", "random"] = "cyclic",
        n_jobs: int | None = None,
        device: str = "cpu",
        verbose: int = 0,
    ) -> None: ...

class LinearRegression(_linear_regressors.LinearRegression):
    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = 1e-06,
        n_jobs: int | None = None,
        positive: bool = False,
        device: str = "cpu",
        verbose: int = 0,
    ) -> None: ...

class LinearSVC(_linear_classifiers.LinearSVC):
    def __init__(
        self,
        penalty: str | None = "l2",
        loss: Literal["hinge", "squared_hinge"] = "squared_hinge",
        *,
        dual: bool | Literal["auto"] = "auto",
        tol: float = 0.0001,
        C: float = 1.0,
        multi_class: Literal["crammer_singer", "ovr"] = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: dict[Any, Any] | Literal["balanced"] | None = None,
        verbose: int = 0,
        random_state: int | RandomState | None = None,
        max_iter: int = 1000,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None: ...

class LogisticRegression(_linear_classifiers.LogisticRegression):
    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 0.0001,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: dict[Any, Any] | Literal["balanced"] | None = None,
        random_state: int | RandomState | None = None,
        solver: Literal[
            "lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"
        ] = "lbfgs",
        max_iter: int = 100,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None: ...

class NearestNeighbors(_neighbors.NearestNeighbors):
    def __init__(
        self,
        *,
        n_neighbors: int | None = 5,
        radius: float | None = 1.0,
        algorithm: Literal["auto", "ball_tree", "brute", "kd_tree"] = "auto",
        leaf_size: int = 30,
        metric: str | Callable[..., Any] | Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[Any, Any] | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        verbose: int = 0,
    ) -> None: ...

class PCA(_decomposition.PCA):
    def __init__(
        self,
        n_components: int | float | Literal["mle"] | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: Literal["arpack", "auto", "covariance_eigh", "full", "randomized"] = "auto",
        tol: float = 0.0,
        iterated_power: Literal["auto"] | int = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: Literal["LU", "QR", "auto", "none"] = "auto",
        random_state: int | RandomState | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        verbose: int = 0,
    ) -> None: ...

class RandomForestClassifier(_forests.RandomForestClassifier):
    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: Literal["entropy", "gini", "log_loss"] = "gini",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | Literal["log2", "sqrt"] | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[..., Any] = False,
        n_jobs: int | None = None,
        random_state: int | RandomState | None = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Literal["balanced", "balanced_subsample"]
        | dict[Any, Any]
        | list[Any]
        | None = None,
        ccp_alpha: float = 0.0,
        max_samples: float | int | None = None,
        monotonic_cst: ArrayLike | None = None,
        use_histograms: bool = True,
        hist_nbins: int = 256,
        categorical_features: Sequence[int] | None = None,
        device: str = "cpu",
    ) -> None: ...

class RandomForestRegressor(_forests.RandomForestRegressor):
    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: Literal["absolute_error", "poisson", "squared_error"] = "squared_error",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | Literal["log2", "sqrt"] | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[..., Any] = False,
        n_jobs: int | None = None,
        random_state: int | RandomState | None = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | int | None = None,
        monotonic_cst: ArrayLike | None = None,
        use_histograms: bool = True,
        hist_nbins: int = 256,
        categorical_features: Sequence[int] | None = None,
        device: str = "cpu",
    ) -> None: ...

class Ridge(_linear_regressors.Ridge):
    def __init__(
        self,
        alpha: float | ArrayLike = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 0.0001,
        solver: Literal[
            "auto", "cholesky", "lbfgs", "lsqr", "sag", "saga", "sparse_cg", "svd"
        ] = "auto",
        positive: bool = False,
        random_state: int | RandomState | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        verbose: int = 0,
    ) -> None: ...

class SnapBoostClassifier(_snapboost.SnapBoostClassifier):
    def __init__(
        self,
        *,
        num_round: int | None = None,
        objective: Literal[
            "cross_entropy",
            "gamma",
            "logloss",
            "mse",
            "poisson",
            "quantile",
            "squared_error",
            "tweedie",
        ]
        | None = None,
        max_depth: int | None = None,
        min_max_depth: int | None = None,
        max_max_depth: int | None = None,
        learning_rate: float | None = None,
        lambda_l2: float | None = None,
        subsample: float | None = None,
        colsample_bytree: float = 1.0,
        colsample_bynode: float | None = None,
        hist_nbins: int = 256,
        min_child_weight: float = 0.0,
        max_delta_step: float | None = None,
        base_score: float | None = None,
        early_stopping_rounds: int | None = None,
        eval_metric: Literal["auc", "error", "loss"] = "loss",
        max_num_round: int | None = None,
        num_folds: int | None = None,
        class_weight: str | dict[Any, float] | None = None,
        alpha: float = 0.5,
        power: float = 1.5,
        categorical_features: Sequence[int] | None = None,
        category_smoothing: float = 1.0,
        tree_select_probability: float = 1.0,
        regularizer: float = 1.0,
        gamma: float | None = None,
        n_components: int = 64,
        random_state: int | RandomState | None = 0,
        n_jobs: int | None = None,
        device: str = "cpu",
        verbose: int = 0,
    ) -> None: ...

class SnapBoostRegressor(_snapboost.SnapBoostRegressor):
    def __init__(
        self,
        *,
        num_round: int | None = None,
        objective: Literal[
            "cross_entropy",
            "gamma",
            "logloss",
            "mse",
            "poisson",
            "quantile",
            "squared_error",
            "tweedie",
        ]
        | None = None,
        max_depth: int | None = None,
        min_max_depth: int | None = None,
        max_max_depth: int | None = None,
        learning_rate: float | None = None,
        lambda_l2: float | None = None,
        subsample: float | None = None,
        colsample_bytree: float = 1.0,
        colsample_bynode: float | None = None,
        hist_nbins: int = 256,
        min_child_weight: float = 0.0,
        max_delta_step: float | None = None,
        base_score: float | None = None,
        early_stopping_rounds: int | None = None,
        eval_metric: Literal["auc", "error", "loss"] = "loss",
        max_num_round: int | None = None,
        num_folds: int | None = None,
        class_weight: str | dict[Any, float] | None = None,
        alpha: float = 0.5,
        power: float = 1.5,
        categorical_features: Sequence[int] | None = None,
        category_smoothing: float = 1.0,
        tree_select_probability: float = 1.0,
        regularizer: float = 1.0,
        gamma: float | None = None,
        n_components: int = 64,
        random_state: int | RandomState | None = 0,
        n_jobs: int | None = None,
        device: str = "cpu",
        verbose: int = 0,
    ) -> None: ...

class SupportVectorMachine(_linear_classifiers.SupportVectorMachine):
    def __init__(
        self,
        *,
        regularizer: float = 1.0,
        penalty: str | None = "l2",
        l1_ratio: float = 0.5,
        mean_loss: bool = False,
        loss: Literal[
            "gamma", "hinge", "logistic", "poisson", "squared_error", "squared_hinge", "tweedie"
        ]
        | None = None,
        power: float = 1.5,
        solver: Literal["coordinate_descent", "direct", "newton"] | None = None,
        dual: bool | None = None,
        max_iter: int = 10000,
        tol: float = 0.0001,
        fit_intercept: bool = True,
        class_weight: str | dict[Any, float] | None = None,
        normalize: bool = False,
        random_state: int | RandomState | None = 0,
        kernel: Literal["linear", "rbf"] = "linear",
        gamma: float | None = None,
        n_components: int = 256,
        n_jobs: int | None = None,
        device: str = "cpu",
        verbose: int = 0,
    ) -> None: ...

class TruncatedSVD(_decomposition.TruncatedSVD):
    def __init__(
        self,
        n_components: int = 2,
        *,
        algorithm: Literal["arpack", "randomized"] = "randomized",
        n_iter: int = 5,
        n_oversamples: int = 10,
        power_iteration_normalizer: Literal["LU", "QR", "auto", "none"] = "auto",
        random_state: int | RandomState | None = None,
        tol: float = 0.0,
        n_jobs: int | None = None,
        device: str = "cpu",
        verbose: int = 0,
    ) -> None: ...
