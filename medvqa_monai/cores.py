"""One pool of threads for work that releases the interpreter lock: decoding and encoding frames."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

_share = 0


def keep_to(cores: int) -> None:
    """For a process that shares the machine with others like it."""
    global _share
    _share = cores


def usable_cores() -> int:
    if _share:
        return _share
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_on_cores[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], most: int | None = None
) -> Iterator[Result]:
    if usable_cores() == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(most or usable_cores()) as pool:
        yield from pool.map(work, items)
