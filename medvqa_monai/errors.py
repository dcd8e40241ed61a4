"""The errors that users see. Each message names its cause and never a patient."""

from collections.abc import Iterator
from contextlib import contextmanager


class MedVQAError(Exception):
    """A wrong call or a bad file that the user can mend. The command line exits with status 2."""


class ImageError(MedVQAError):
    """An image is damaged, past a limit or cannot be decoded."""


class NotAnImage(MedVQAError):
    """A sound file that holds no still image."""


def cause_of(error: Exception) -> str:
    """Safe to log: of another library's error only the type, since its message may quote a patient's details."""
    if isinstance(error, MedVQAError):
        return str(error)
    return error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into a message that names the extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MedVQAError(
            f"this needs the '{extra}' extra ({error.name} is missing): in the checkout, run pip install '.[{extra}]'"
        ) from error
