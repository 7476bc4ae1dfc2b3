"""XGBoost and LightGBM with a process for each share of the rows, which talk on the loopback."""

import multiprocessing
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from . import boosters
from .boosters import Predictor
from .datasets import Task

WORKERS = 2
LOOPBACK = "127.0.0.1"


def xgboost(share: Task, rounds: int, _: int, tracker: dict[str, Any]) -> Predictor:
    import xgboost as xgb

    with xgb.collective.CommunicatorContext(**tracker):
        data = xgb.QuantileDMatrix(share.X, share.y, max_bin=boosters.BINS, nthread=1)
        model = xgb.train(boosters.xgboost_parameters(share) | {"nthread": 1}, data, rounds)
    return lambda X: model.inplace_predict(X)


def lightgbm(share: Task, rounds: int, worker: int, options: dict[str, Any]) -> Predictor:
    ports = options["ports"]
    network = {
        "tree_learner": "data",
        "num_machines": len(ports),
        "machines": ",".join(f"{LOOPBACK}:{port}" for port in ports),
        "local_listen_port": ports[worker],
        "pre_partition": True,
        "num_threads": 1,
        "use_quantized_grad": options["quantized"],
    }
    return boosters.lightgbm(share, rounds, **network)


def free_ports() -> list[int]:
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(WORKERS)]
        return [server.getsockname()[1] for server in servers]


def work(train: Callable[..., Predictor], task: Task, worker: int, *rest: Any) -> None:
    import lightgbm  # noqa: F401
    import xgboost  # noqa: F401

    rounds, options, start_line, results = rest
    rows = slice(len(task.y) * worker // WORKERS, len(task.y) * (worker + 1) // WORKERS)
    share = Task(task.X[rows], task.X_test, task.y[rows], task.y_test, task.classes)
    start_line.wait()
    start = time.perf_counter()
    predictor = train(share, rounds, worker, options)
    seconds = time.perf_counter() - start
    results.put((seconds, boosters.test_loss(predictor, task)))


def run(
    train: Callable[..., Predictor], task: Task, rounds: int, options: Any
) -> tuple[float, float]:
    """The slower worker's seconds, from rows in its memory to the model, and the test loss."""
    context = multiprocessing.get_context("spawn")
    shared = (rounds, options, context.Barrier(WORKERS), context.Queue())
    processes = [
        context.Process(target=work, args=(train, task, worker, *shared), daemon=True)
        for worker in range(WORKERS)
    ]
    for process in processes:
        process.start()
    outcomes: list[tuple[float, float]] = [shared[-1].get(timeout=600) for _ in processes]
    for process in processes:
        process.join()
    return max(outcomes)


def time_xgboost(task: Task, rounds: int) -> tuple[float, float]:
    from xgboost.tracker import RabitTracker

    tracker = RabitTracker(n_workers=WORKERS, host_ip=LOOPBACK)
    tracker.start()
    outcome = run(xgboost, task, rounds, tracker.worker_args())
    tracker.wait_for()
    return outcome


def time_lightgbm(task: Task, rounds: int, quantized: bool) -> tuple[float, float]:
    return run(lightgbm, task, rounds, {"ports": free_ports(), "quantized": quantized})
