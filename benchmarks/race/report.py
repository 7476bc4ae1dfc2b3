"""Turns results into the tables and the chart of docs/benchmarks.md."""

import re
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

from .boosters import MATCHED
from .races import Results, Scores

PAGE = Path("docs/benchmarks.md")
CHART = Path("docs/training.svg")


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    names = list(header)
    lines = [names, ["---"] + ["---:"] * (len(names) - 1), *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def best_peer(scores: Scores, key: str, without: str = "snapml") -> str:
    peers = [name for name in scores if name != "snapml" and not name.startswith(without)]
    return min(peers, key=lambda name: scores[name][key])


def lead(scores: Scores, peer: str, key: str = "seconds") -> str:
    return f"**{scores[peer][key] / scores['snapml'][key]:.1f}x**"


def training(results: Results) -> str:
    def cell(scores: Scores, name: str) -> str:
        score = scores.get(name)
        return f"{score['seconds']:.3g} s, {score['loss']:.4f}" if score else "no sparse input"

    tasks = list(results.values())
    fastest = [best_peer(scores, "seconds", without="hessboost") for scores in tasks]
    pairs = list(zip(tasks, fastest, strict=True))
    hessboosts = [
        min(("hessboost", "hessboost quantized"), key=lambda name: s[name]["seconds"])
        for s in tasks
    ]
    rows = [[name, *(cell(scores, name) for scores in tasks)] for name in MATCHED]
    rows += [
        ["Lead over the fastest but hessboost", *(lead(scores, peer) for scores, peer in pairs)],
        [
            "Our loss against that peer's",
            *(f"{s['snapml']['loss'] / s[peer]['loss'] - 1:+.1%}" for s, peer in pairs),
        ],
        ["Lead over hessboost", *map(lead, tasks, hessboosts)],
    ]
    draw_chart(results)
    return table(["Time, test log loss", *results], rows)


def draw_chart(results: Results) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "snapml", "font.size": 9})
    figure, panels = plt.subplots(1, len(results), figsize=(11, 2.8), sharey=True, squeeze=False)
    for panel, (name, scores) in zip(panels[0], results.items(), strict=True):
        seconds = [scores.get(who, {}).get("seconds", 0) for who in MATCHED]
        colours = ["#d9480f" if who == "snapml" else "#adb5bd" for who in MATCHED]
        bars = panel.barh(list(MATCHED), seconds, color=colours)
        panel.bar_label(bars, [f"{time:.3g}" if time else "" for time in seconds], padding=2)
        panel.set(title=name, xticks=[], xlim=(0, 1.3 * max(seconds)))
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0][0].invert_yaxis()
    figure.suptitle("Seconds to train on two threads")
    figure.tight_layout()
    figure.savefig(CHART, metadata={"Date": None, "Creator": None})


def memory(results: Results) -> str:
    names = list(next(iter(results.values())))
    rows = [[name, *(f"{s[name]['megabytes']:.1f}" for s in results.values())] for name in names]
    return table(["MiB", *results], rows)


def defaults(results: Results) -> str:
    rows, losses, times = [], [], []
    for name, scores in results.items():
        ours, peer, catboost = scores["snapml"], best_peer(scores, "loss"), scores["CatBoost"]
        losses.append(ours["loss"] / scores[peer]["loss"])
        times.append(ours["seconds"] / catboost["seconds"])
        rows.append(
            [
                name,
                f"{ours['rows']:,.0f}",
                f"{ours['loss']:.4g}",
                f"{scores[peer]['loss']:.4g} ({peer})",
                f"{losses[-1]:.3f}",
                f"{ours['seconds']:.3g}",
                f"{catboost['seconds']:.3g}",
                f"{times[-1]:.2f}",
            ]
        )
    means = [f"**{geometric_mean(losses):.3f}**", "", "", f"**{geometric_mean(times):.2f}**"]
    header = ["Table", "Rows", "Our loss", "Best peer's", "Ratio", "Our s", "CatBoost's s", "Ratio"]
    return table(header, [*rows, ["Geometric mean", "", "", "", *means]])


def reading(results: Results) -> str:
    rows = []
    for name, scores in results.items():
        speeds = {who: f"{s['megabytes'] / s['seconds']:,.0f}" for who, s in scores.items()}
        peers = ", ".join(f"{who} {speed}" for who, speed in speeds.items() if who != "snapml")
        size = f"{scores['snapml']['megabytes']:.0f}"
        rows.append(
            [name, size, speeds["snapml"], peers, lead(scores, best_peer(scores, "seconds"))]
        )
    return table(["File", "MB", "Our MB/s", "Peers' MB/s", "Lead"], rows)


def linear(results: Results) -> str:
    rows = []
    for name, scores in results.items():
        ours, peer = scores["snapml"], best_peer(scores, "seconds")
        seconds, mark = scores[peer]["seconds"], ""
        if seconds == float("inf"):
            peer, seconds, mark = "none in time", ours["limit"], "over "
        rows.append(
            [
                name,
                f"{ours['seconds']:.3g}",
                f"{mark}{seconds:.3g}",
                peer,
                f"**{mark}{seconds / ours['seconds']:.1f}x**",
                f"{mark}{seconds / ours['tuned']:.1f}x",
            ]
        )
    header = ["Problem", "Our s", "Peer's s", "Fastest peer", "Lead", "With our `tol` loosened too"]
    return table(header, rows)


def machine() -> str:
    processor = Path("/proc/cpuinfo").read_text()
    model = re.findall(r"model name\s*: (.*)", processor) or ["an unnamed processor"]
    widest = "AVX-512" if "avx512f" in processor else "AVX2" if "avx2" in processor else "no AVX2"
    return f"Measured on {model[0]} ({widest})."


def versions() -> str:
    peers = Path("benchmarks/requirements.txt").read_text().split()
    names = [name for name in [*peers, "scikit-learn"] if name not in ("matplotlib", "pandas")]
    return f"The peers are {', '.join(f'{name} {version(name)}' for name in names)}."


def replace_section(name: str, text: str) -> None:
    start, end = f"<!-- {name} -->", "<!-- end -->"
    before, rest = PAGE.read_text().split(start)
    PAGE.write_text(f"{before}{start}\n{text}\n{end}{rest.split(end, 1)[1]}")


TABLES = {
    "training": training,
    "memory": memory,
    "defaults": defaults,
    "reading": reading,
    "linear": linear,
}
