"""The files of a folder tree."""

import errno
import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from medvqa_monai.results import UNREADABLE, Skipped


class File(NamedTuple):
    path: Path
    stamp: str
    """Changes when the file does."""


def walk(roots: Sequence[Path], ignore: Path | None = None) -> Iterator[File | Skipped]:
    """Regular files in the order of their names, through symbolic links, entering no folder twice."""
    entered = {os.path.realpath(ignore)} - set(map(os.path.realpath, roots)) if ignore else set()
    waiting: list[tuple[Path, Iterator[str]]] = [(Path(), iter(map(str, roots)))]
    while waiting:
        folder, names = waiting[-1]
        if (name := next(names, None)) is None:
            waiting.pop()
            continue
        path = folder / name
        try:
            status = path.stat()
            if stat.S_ISREG(status.st_mode):
                yield File(path, f"{status.st_size} {status.st_mtime_ns}")
            elif not stat.S_ISDIR(status.st_mode):
                yield Skipped(str(path), "not a regular file")
            elif (real := os.path.realpath(path)) not in entered:
                entered.add(real)
                waiting.append((path, iter(sorted(each.name for each in path.iterdir()))))
        except OSError as error:
            # A link to itself hides nothing; a link to a missing file may be a lost image.
            yield Skipped(str(path), f"{UNREADABLE}: {error.strerror}", failed=error.errno != errno.ELOOP)
