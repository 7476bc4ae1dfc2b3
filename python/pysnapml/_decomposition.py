from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn import decomposition
from sklearn.base import TransformerMixin

from . import _core, _data
from ._drop_in import DropIn, drop_in
from ._estimator import Run, Saved
from ._fallback import Doubtful, Unsupported
from ._progress import Callback


class _Projection(Saved, DropIn, TransformerMixin):
    def fit(
        self, X: Any, y: Any = None, *, callback: Callback | None = None, communicator: Any = None
    ) -> Self:
        """Find the components.

        ``callback`` is given the progress after each power iteration, and ends the fit by returning
        False. With a ``communicator``, each rank passes its own rows.
        """

        def learn(run: Run) -> None:
            features = self._features(run, X)
            rows = features.matrix
            count = rows.shape[0] if run.ranks is None else int(run.ranks.total(rows.shape[0]))
            values = self._settings(
                run, (count, rows.shape[1]), run.ranks is None and issparse(rows)
            )
            self._keeps_floats = rows.dtype == np.float32
            self._adopt(self._train(run, values, features.dataset()))
            if isinstance(self, PCA):
                self.n_samples_ = count

        return self._fit_or_fall_back(learn, (X, y), callback, communicator)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Find the components, and each row's value along each."""
        return self.fit(X, y).transform(X)

    def transform(self, X: Any) -> Any:
        """Each row's value along each component."""
        if self._is_native():
            return self._apply(self._model.transform, X, None, self._keeps_floats)
        return super().transform(X)

    def inverse_transform(self, X: Any) -> NDArray[Any]:
        """The rows that would give these values, and have nothing along other directions."""
        if not self._is_native():
            return super().inverse_transform(X)
        values = _data.dataset(_data.matrix(X, "X"))
        return self._model.restore(values, self.n_jobs, self.device, self._keeps_floats)

    def _settings(self, run: Run, shape: tuple[int, int], is_sparse: bool) -> dict[str, Any]:
        """The C++ parameters, for the rows of all ranks."""
        raise NotImplementedError

    def _their_fit(self, *arguments: Any) -> None:
        # TruncatedSVD's fit would come back to ours.
        self._theirs.fit_transform(self, *arguments)

    def _adopt(self, model: Any) -> None:
        super()._adopt(model)
        dtype = np.float32 if self._keeps_floats else np.float64
        self.__dict__.update({name: dtype(value) for name, value in model.attributes().items()})


@drop_in
class PCA(_Projection, decomposition.PCA):
    """The directions of greatest variance. Sparse rows are centred without being made dense.

    The three exact solvers are one, which has no use for ``tol``.
    """

    _native = _core.PCA
    _handled = """n_components copy whiten svd_solver tol iterated_power n_oversamples
        power_iteration_normalizer random_state"""
    _watched = ("components_", "mean_", "explained_variance_", "whiten")

    def _settings(self, run: Run, shape: tuple[int, int], is_sparse: bool) -> dict[str, Any]:
        wanted, solver = self.n_components, self.svd_solver
        if wanted in ("mle", 0):
            raise Unsupported(f"n_components={wanted!r} is not supported natively")
        if is_sparse and solver in ("full", "randomized"):
            raise Doubtful(f"the {solver} solver takes no sparse rows")
        if solver == "arpack" or (solver == "auto" and is_sparse):
            if solver == "arpack" and wanted is not None and not 1 <= wanted < min(shape):
                raise Doubtful("arpack finds a whole number of components, and not all")
            wanted = wanted or min(shape) - 1
        values = {
            name: getattr(self, name) for name in ("whiten", "iterated_power", "n_oversamples")
        }
        # scikit-learn's exact solvers leave NumPy's generator alone.
        seed = self._seed(run) if solver == "randomized" else self.random_state
        return values | {"n_components": wanted, "svd_solver": solver, "random_state": seed}

    def _adopt(self, model: Any) -> None:
        super()._adopt(model)
        self.n_components_ = len(self.components_)


@drop_in
class TruncatedSVD(_Projection, decomposition.TruncatedSVD):
    """The first singular vectors of the rows as they are. ``tol`` has no effect."""

    _native = _core.TruncatedSVD
    _handled = """n_components algorithm n_iter n_oversamples power_iteration_normalizer
        random_state tol"""
    _watched = ("components_",)

    def _settings(self, run: Run, shape: tuple[int, int], is_sparse: bool) -> dict[str, Any]:
        if shape[1] < 2 or (self.algorithm == "arpack" and self.n_components >= min(shape)):
            raise Doubtful("there are too few rows or columns")
        values = {name: getattr(self, name) for name in ("n_components", "n_iter", "n_oversamples")}
        # Left to itself, the core takes the exact solver only where that is no slower.
        algorithm = "full" if self.algorithm == "arpack" else None
        return values | {"algorithm": algorithm, "random_state": self._seed(run)}

    @classmethod
    def _keywords_for(cls, saved: dict[str, Any]) -> dict[str, Any]:
        return saved | {"algorithm": "arpack" if saved["algorithm"] == "full" else "randomized"}
