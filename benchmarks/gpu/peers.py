"""Races XGBoost and PyTorch on the data that time_gpu left in a folder.

As ours do, their times start from the host's memory and leave out the process's first use of CUDA.
"""

import argparse
import importlib.util
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


def race_xgboost(x: Floats, y: Floats, rounds: float, device: str) -> tuple[float, str]:
    import xgboost

    settings = {"objective": "binary:logistic", "max_depth": 8, "eta": 0.1, "device": device}
    xgboost.train(settings, xgboost.QuantileDMatrix(x[:1000], y[:1000]), 1)
    start = time.perf_counter()
    matrix = xgboost.QuantileDMatrix(x, y)
    model = xgboost.train(settings, matrix, int(rounds))
    seconds = time.perf_counter() - start
    return seconds, f"training log loss {float(model.eval(matrix).split(':')[-1]):.4f}"


class ReachedError(Exception):
    """Stops L-BFGS as soon as it is as close to the optimum as our default tolerance asks."""


def race_torch(x: Floats, y: Floats, least: float, device: str) -> tuple[float, str]:
    import torch

    def solve() -> tuple[float, str]:
        start = time.perf_counter()
        rows, labels = torch.from_numpy(x).to(device), torch.from_numpy(y).to(device)
        model = torch.zeros(x.shape[1] + 1, device=device, requires_grad=True)
        solver = torch.optim.LBFGS([model], max_iter=500, line_search_fn="strong_wolfe")

        def objective() -> torch.Tensor:
            solver.zero_grad()
            scores = rows @ model[:-1] + model[-1]
            loss = torch.nn.functional.binary_cross_entropy_with_logits(scores, labels)
            loss = loss + model[:-1].square().sum() / (2 * len(y))
            if loss.item() * len(y) <= least * (1 + 1e-4):
                raise ReachedError
            loss.backward()
            return loss

        try:
            solver.step(objective)
        except ReachedError:
            return time.perf_counter() - start, "within 1e-4 of the optimum"
        return time.perf_counter() - start, "it stopped short of the optimum"

    return min(solve() for _ in range(3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", default="cuda")
    arguments = parser.parse_args()
    races = {"boosting": ("xgboost", race_xgboost), "logistic": ("torch", race_torch)}
    for line in (arguments.folder / "ours.txt").read_text().splitlines():
        work, name, columns, ours, goal = line.split()
        peer, race = races[work]
        if importlib.util.find_spec(peer) is None:
            print(f"{work}, {name}: not raced, because {peer} is not installed")
            continue
        x = np.fromfile(arguments.folder / f"{name}.x", np.float32).reshape(-1, int(columns))
        y = np.fromfile(arguments.folder / f"{name}.y", np.float64).astype(np.float32)
        seconds, outcome = race(x, y, float(goal), arguments.device)
        lead = seconds / float(ours)
        print(f"{work}, {name}: {peer} {seconds:.3f} s, {outcome}; lead {lead:.1f}x (target 3x)")


if __name__ == "__main__":
    main()
