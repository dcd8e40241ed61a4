"""Workers on a Ray cluster. Ray places and retries the tasks, and keeps each worker's process, and so its model."""

import logging
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import ray

from medvqa_monai.batch.tasks import answer, guarded
from medvqa_monai.batch.workers import ONE_THREAD, RETRIES, WORKERS_PER_GPU
from medvqa_monai.errors import MedVQAError
from medvqa_monai.inference.encoders import Device


class RayWorkers:
    lost: tuple[type[BaseException], ...] = (
        ray.exceptions.WorkerCrashedError,
        ray.exceptions.NodeDiedError,
        ray.exceptions.OutOfMemoryError,
        ray.exceptions.ObjectLostError,
    )

    def __init__(self, address: str, device: Device, seconds: float) -> None:
        # A cluster that Ray starts by itself listens on the network and asks cloud metadata services where it is.
        if address.strip() in ("", "local"):
            raise MedVQAError("--ray joins a running cluster: give its HOST:PORT, or leave it out to use this machine")
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, runtime_env={"env_vars": ONE_THREAD})
        except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            raise MedVQAError(f"cannot join a Ray cluster at {address}: {str(error).splitlines()[0]}") from error
        has_gpu = bool(ray.cluster_resources().get("GPU"))
        if device == "cuda" and not has_gpu:
            raise MedVQAError("--device cuda: the Ray cluster has no GPU; use --device cpu")
        self.device: Device = "cuda" if has_gpu and device != "cpu" else "cpu"
        self._seconds = seconds
        # Without max_calls=0, Ray would end a GPU worker after each task.
        self._remote = ray.remote(max_retries=RETRIES, max_calls=0)(guarded)

    @property
    def count(self) -> int:
        return max(1, int(ray.cluster_resources().get("CPU", 1)))

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        gpus = 1 / WORKERS_PER_GPU if task is answer and self.device == "cuda" else 0
        return self._remote.options(num_gpus=gpus).remote(self._seconds, 1, task, *arguments).future()

    def close(self) -> None:
        ray.shutdown()
