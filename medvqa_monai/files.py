"""Reading the files that users type, and writing files that are never seen half-written."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from medvqa_monai.errors import MedVQAError


def short_hash(*values: object) -> str:
    """Safe in a file's name, whatever the values hold."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


def read_text(path: Path, max_bytes: int = 2**28) -> str:
    """UTF-8 text, with or without a byte-order mark."""
    try:
        if path.stat().st_size > max_bytes:
            raise MedVQAError(f"{path} is larger than the limit of {max_bytes:,} bytes")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise MedVQAError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise MedVQAError(f"{path}, line {line}: this is not UTF-8 text; save the file as UTF-8") from error


@contextmanager
def open_atomically(path: Path) -> Iterator[BinaryIO]:
    """A stream whose content takes the place of `path` once it is complete."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with open_atomically(path) as stream:
        stream.write(content)
