"""What a process must do before it imports the MONAI Deploy SDK. Importing MONAI core imports the SDK too."""

import ctypes
import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from pathlib import Path

from medvqa_monai.errors import MedVQAError

_STACK_BYTES = 32 * 2**20


def prepare() -> None:
    """Holoscan wants a larger stack, and links a CUDA library that the loader would not find."""
    if find_spec("holoscan") is None:
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
    if 0 <= soft < _STACK_BYTES:
        resource.setrlimit(resource.RLIMIT_STACK, (_STACK_BYTES if hard < 0 else min(hard, _STACK_BYTES), hard))
    nvidia = find_spec("nvidia")
    for folder in (nvidia.submodule_search_locations or []) if nvidia else []:
        for library in Path(folder).glob("cu13/lib/libcudart.so.13"):
            ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)


def require() -> None:
    if find_spec("holoscan") is None:
        raise MedVQAError(
            "this needs the MONAI Deploy SDK, which installs only on Linux with Python 3.12 or 3.13; "
            "medvqa batch writes the same reports without it"
        )
    prepare()


def import_lean() -> None:
    """Imports the SDK without MONAI core and torch, which it would load if installed: 6 s and 1 GB.

    Only for a process that is ours: the rest of MONAI, and the SDK's torch models, are unusable afterwards.
    """
    require()
    _skip_initialiser("monai")
    hides_torch = "torch" not in sys.modules
    if hides_torch:
        sys.modules["torch"] = None  # type: ignore[assignment]
    try:
        import_module("monai.deploy")
    finally:
        if hides_torch:
            del sys.modules["torch"]
    _skip_initialiser("monai.deploy.operators")


def _skip_initialiser(package: str) -> None:
    """Lets the package's modules be imported without its __init__."""
    if package not in sys.modules and (spec := find_spec(package)):
        sys.modules[package] = module_from_spec(spec)
