from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray
from typing_extensions import Self

version: str

class Parameter:
    name: str
    kind: str
    value: str
    allowed: str
    help: str

class Progress:
    trial: int
    trials: int
    round: int
    most_rounds: int
    seconds: float
    validation: float | None
    objective: float | None
    gap: float | None

class Data:
    @staticmethod
    def dense(cells: NDArray[Any]) -> Data: ...
    @staticmethod
    def sparse(
        by_row: bool,
        rows: int,
        columns: int,
        starts: NDArray[Any],
        indices: NDArray[Any],
        values: NDArray[Any],
        /,
    ) -> Data: ...
    def describe(self, names: list[str], categories: list[list[str]], /) -> None: ...
    def label(
        self,
        targets: NDArray[Any] | None,
        class_names: list[str],
        weights: NDArray[Any] | None,
        offsets: NDArray[Any] | None,
    ) -> None: ...

class _Fitted:
    parameters: list[Parameter]
    history: list[Progress]
    columns: int
    column_names: list[str]
    has_categories: bool
    classes: list[float]
    class_names: list[str]
    @classmethod
    def fit(
        cls,
        settings: dict[str, str],
        threads: int,
        data: Data,
        validation: Data | None,
        earlier: Self | None,
        callback: Callable[[Progress], bool] | None,
    ) -> Self: ...
    @classmethod
    def load(cls, path: str, /) -> Self: ...
    def save(self, path: str, /) -> None: ...
    def predict(self, data: Data, threads: int, /) -> NDArray[Any]: ...
    def predict_raw(self, data: Data, threads: int, /) -> NDArray[Any]: ...

class _Probabilistic(_Fitted):
    def predict_proba(self, data: Data, threads: int, /) -> NDArray[Any]: ...

class _Trees(_Fitted):
    depth: int
    nodes: int
    feature_importances: list[float]
    def apply(self, data: Data, threads: int, /) -> NDArray[Any]: ...
    def export_text(self, tree: int, /) -> str: ...
    def export_graphviz(self, tree: int, /) -> str: ...

class _SnapBoost(_Trees):
    rounds: int

class _Forest(_Trees):
    oob_score: float

class _Linear(_Fitted):
    intercept: list[float]
    iterations: int
    objective: float
    gap: float
    shortfall: str
    def coef(self) -> NDArray[Any]: ...
    def feature_names(self) -> list[str]: ...

class SnapBoostRegressor(_SnapBoost): ...
class SnapBoostClassifier(_SnapBoost, _Probabilistic): ...
class DecisionTreeRegressor(_Trees): ...
class DecisionTreeClassifier(_Trees, _Probabilistic): ...
class RandomForestRegressor(_Forest): ...
class RandomForestClassifier(_Forest, _Probabilistic): ...
class LinearRegression(_Linear): ...
class LogisticRegression(_Linear, _Probabilistic): ...
class SupportVectorMachine(_Linear): ...

_Csr = tuple[NDArray[Any], NDArray[Any], NDArray[Any], int, NDArray[Any]]

def snapboost_parameters() -> list[Parameter]: ...
def tree_parameters() -> list[Parameter]: ...
def forest_parameters() -> list[Parameter]: ...
def linear_parameters() -> list[Parameter]: ...
def load_svmlight_float32(path: str, index_base: int | None, threads: int) -> _Csr: ...
def load_svmlight_float64(path: str, index_base: int | None, threads: int) -> _Csr: ...
