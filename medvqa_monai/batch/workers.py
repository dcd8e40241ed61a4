"""Processes on this machine that run tasks. A task that kills its process disturbs no other."""

import os
import signal
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from queue import SimpleQueue
from threading import Thread
from typing import Any, Protocol

import loky

from medvqa_monai.batch.tasks import guarded
from medvqa_monai.inference.encoders import Device, choose_device, count_gpus

RETRIES = 1
"""A worker may have been killed for no fault of its task."""
WORKERS_PER_GPU = 4
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


class Workers(Protocol):
    device: Device
    lost: tuple[type[BaseException], ...]
    """What a future raises when its task has crashed or hung on every try."""

    @property
    def count(self) -> int: ...

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Future[Any]: ...

    def close(self) -> None:
        """Abandons whatever is unfinished."""


class LocalWorkers:
    """Each process is a pool of its own, because a pool fails all its tasks when one process dies."""

    lost: tuple[type[BaseException], ...] = (BrokenExecutor,)

    def __init__(self, device: Device, count: int | None, seconds: float) -> None:
        self.device: Device = choose_device(device)
        gpus = _visible_gpus() if self.device == "cuda" else []
        cores = loky.cpu_count()  # Within a container's quota.
        self.count = count or min(cores, WORKERS_PER_GPU * len(gpus) or cores)
        self._limits, self._is_closed = (seconds, max(1, cores // self.count)), False
        self._environments = [
            ONE_THREAD | ({"CUDA_VISIBLE_DEVICES": gpus[number % len(gpus)]} if gpus else {})
            for number in range(self.count)
        ]
        self._pools = [self._new_pool(number) for number in range(self.count)]
        self._idle: SimpleQueue[int] = SimpleQueue()
        for number in range(self.count):
            self._idle.put(number)
        self._callers = ThreadPoolExecutor(self.count)

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self._callers.submit(self._call, RETRIES, task, *arguments)

    def close(self) -> None:
        self._is_closed = True
        self._callers.shutdown(wait=False, cancel_futures=True)
        for pool in self._pools:
            pool.shutdown(kill_workers=True)

    def _call(self, retries: int, *call: Any) -> Any:
        number = self._idle.get()
        try:
            return self._pools[number].submit(guarded, *self._limits, *call).result()
        except BrokenExecutor:
            self._pools[number] = self._new_pool(number)
            if not retries or self._is_closed:
                raise
        finally:
            self._idle.put(number)
        return self._call(retries - 1, *call)

    def _new_pool(self, number: int) -> loky.ProcessPoolExecutor:
        return loky.ProcessPoolExecutor(1, initializer=_follow_parent, env=self._environments[number])


def _visible_gpus() -> list[str]:
    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    return named.split(",")[: count_gpus()] if named else [str(number) for number in range(count_gpus())]


def _follow_parent() -> None:
    """Leaves Ctrl-C to the parent, and ends when it does, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    Thread(target=watch, daemon=True).start()
