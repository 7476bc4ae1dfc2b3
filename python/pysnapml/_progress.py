"""What a fit reports while it runs."""

from collections.abc import Callable

from ._core import Progress

Callback = Callable[[Progress], bool | None]


class Reporter:
    """Passes each round to the user's callback, and prints up to five a second."""

    def __init__(self, name: str | None, callback: Callback | None) -> None:
        """Without a name it prints nothing."""
        self.name = name
        self.callback = callback
        self.printed_at = -1.0
        self.unprinted: Progress | None = None

    def __call__(self, progress: Progress) -> bool:
        self.unprinted = progress
        if progress.seconds >= self.printed_at + 0.2:
            self.flush()
        answer = self.callback(progress) if self.callback else None
        return answer is None or bool(answer)

    def flush(self) -> None:
        progress, self.unprinted = self.unprinted, None
        if self.name is None or progress is None:
            return
        parts = [f"trial {progress.trial} of {progress.trials}"] if progress.trials > 1 else []
        parts.append(f"round {progress.round} of at most {progress.most_rounds}")
        for name in ("objective", "gap", "validation"):
            if (value := getattr(progress, name)) is not None:
                parts.append(f"{name} {value:.6g}")
        print(f"[{self.name}] {', '.join(parts)}, {progress.seconds:.2f} s", flush=True)
        self.printed_at = progress.seconds

    def finish(self, seconds: float) -> None:
        self.flush()
        if self.name is not None:
            print(f"[{self.name}] fitted in {seconds:.2f} s", flush=True)
