"""The tables of the races of forests and of prediction."""

from .forest_race import LIMIT
from .forests import GROWERS
from .races import Results, Scores
from .report import best_peer, lead, table


def forests(results: Results) -> str:
    def cell(scores: Scores, who: str, form: str) -> str:
        return form.format(**scores[who]) if who in scores else f"over {LIMIT} s"

    training = [
        [
            name,
            *(cell(scores, who, "{seconds:.3g} s, {quality:.4g}") for who in GROWERS),
            lead(scores, best_peer(scores, "seconds")),
        ]
        for name, scores in results.items()
    ]
    full = {name: s for name, s in results.items() if "full" in name and "one tree" not in name}
    predicting = [
        [
            name,
            *(f"{1e3 * scores[who]['predict']:.3g}" if who in scores else "" for who in GROWERS),
            lead(scores, best_peer(scores, "predict"), "predict"),
        ]
        for name, scores in full.items()
    ]
    memory = [
        [
            name,
            *(
                f"{scores['snapml'][key]:.0f} against {scores['scikit-learn'][key]:.0f}"
                for key in ("file", "kept", "peak")
            ),
        ]
        for name, scores in full.items()
        if "scikit-learn" in scores
    ]
    return "\n\n".join(
        [
            table(["Time to train, quality", *GROWERS, "Lead"], training),
            table(["Milliseconds to predict", *GROWERS, "Lead"], predicting),
            table(["MiB, ours against scikit-learn's", "Pickle", "After the fit", "Peak"], memory),
        ]
    )


def prediction(results: Results) -> str:
    def duration(seconds: float) -> str:
        return f"{1e6 * seconds:.3g} µs" if seconds < 1e-3 else f"{1e3 * seconds:.3g} ms"

    names = list(next(iter(results.values())))
    rows = [
        [
            name,
            *(duration(scores[who]["seconds"]) if who in scores else "" for who in names),
            lead(scores, best_peer(scores, "seconds")),
        ]
        for name, scores in results.items()
    ]
    return table(["Model and rows", *names, "Lead"], rows)
