"""`medvqa fine-tune` on 200 DICOM files, made from VQA-Med 2019 validation images that the model was not trained on.

Usage: python benchmarks/fine_tune.py DATA
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np
from PIL import Image
from pydicom import Dataset, uid

from medvqa_monai import load_model
from medvqa_monai.datasets.catalog import read_examples
from medvqa_monai.questions import BUILT_IN

QUESTION, SYSTEMS = "Is this a case for neuroradiology?", ("skull and contents", "spine and contents")


def save_as_dicom(source: Path, path: Path) -> None:
    image = Dataset()
    image.SOPClassUID = uid.SecondaryCaptureImageStorage
    image.set_pixel_data(np.asarray(Image.open(source).convert("L")), "MONOCHROME2", 8)
    image.save_as(path, enforce_file_format=True)


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
def main(data: Path) -> None:
    examples = [e for e in read_examples(data, ["vqa-med-2019"]) if (e.split, e.category) == ("validation", "organ")]
    with tempfile.TemporaryDirectory() as name:
        folder, lines = Path(name), ["image,question,answer"]
        for number, example in enumerate(examples[:200]):
            save_as_dicom(example.image, folder / f"{number}.dcm")
            lines.append(f"{number}.dcm,{QUESTION},{'yes' if example.answer in SYSTEMS else 'no'}")
        (folder / "table.csv").write_text("\n".join(lines))
        start = time.perf_counter()
        command = [sys.executable, "-m", "medvqa_monai", "fine-tune", folder / "table.csv", "-o", folder / "model"]
        subprocess.run(command, check=True)
        click.echo(f"{time.perf_counter() - start:.0f} s; {sum(line.endswith('yes') for line in lines)} rows say yes")
        base, tuned, others = load_model(), load_model(folder / "model"), [each.image for each in examples[200:300]]
        changed = sum(base.ask(image, list(BUILT_IN)) != tuned.ask(image, list(BUILT_IN)) for image in others)
        click.echo(f"The built-in answers changed on {changed} of {len(others)} other images")


if __name__ == "__main__":
    main()
