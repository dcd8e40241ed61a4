"""A list of the studies to answer."""

from pathlib import Path

from medvqa_monai.dicom.files import is_dicom
from medvqa_monai.errors import MedVQAError
from medvqa_monai.files import read_text

_LIST_SUFFIXES = (".txt", ".lst", ".list", ".csv", "")


def roots_of(source: Path) -> list[Path]:
    """A folder or an image stands for itself. A text file names one a line, relative to its own folder."""
    source = source.absolute()
    if not source.is_file() or source.suffix.lower() not in _LIST_SUFFIXES:
        return [source]
    with source.open("rb") as stream:
        if is_dicom(stream.read(132)):
            return [source]
    roots = {}
    for number, line in enumerate(map(str.strip, read_text(source).splitlines()), 1):
        if line and not line.startswith("#"):
            if "\0" in line:
                raise MedVQAError(f"{source}, line {number}: this is not UTF-8 text; save the file as UTF-8")
            name = line[1:-1].replace('""', '"') if line[0] == line[-1] == '"' else line
            roots[source.parent / Path(name).expanduser()] = number
    if not any(root.exists() for root in roots):
        first = next(iter(roots.items()), None)
        raise MedVQAError(f"{source}, line {first[1]}: {first[0]} does not exist" if first else f"{source} is empty")
    return list(roots)
