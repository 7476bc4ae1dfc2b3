import warnings


class FallbackWarning(UserWarning):
    """scikit-learn is doing the work, because something that was asked for is not native."""


def warn_of_fallback(reason: str) -> None:
    """Call from the public function, so that the warning points at its caller."""
    warnings.warn(f"falling back to scikit-learn: {reason}", FallbackWarning, stacklevel=3)
