"""Someone else's MONAI Deploy app, on stock operators, with our selector in place of the stock one.

Usage: monai-deploy exec examples/selecting_app.py -i sample_dicoms/chest -o volumes
"""

from pathlib import Path
from typing import Any

import numpy as np

from medvqa_monai.deploy import PixelSeriesSelectorOperator  # Ahead of the SDK, whose CUDA library it loads.

# isort: split
from monai.deploy.conditions import CountCondition
from monai.deploy.core import Application, Fragment, Operator, OperatorSpec
from monai.deploy.operators import DICOMDataLoaderOperator, DICOMSeriesToVolumeOperator


class SaveVolume(Operator):
    """Where the app's own inference would go."""

    def __init__(self, fragment: Fragment, folder: Path, **kwargs: Any) -> None:
        self.folder = folder
        super().__init__(fragment, **kwargs)

    def setup(self, spec: OperatorSpec) -> None:
        spec.input("image")

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        np.save(self.folder / "volume.npy", op_input.receive("image").asnumpy())


class SelectingApp(Application):
    def compose(self) -> None:
        paths = Application.init_app_context(self.argv)
        loader = DICOMDataLoaderOperator(
            self, CountCondition(self, 1), input_folder=Path(paths.input_path), name="load"
        )
        selector = PixelSeriesSelectorOperator(self, wanted="coronal, chest, CT", name="select")
        to_volume = DICOMSeriesToVolumeOperator(self, name="volume")
        self.add_flow(loader, selector, {("dicom_study_list", "dicom_study_list")})
        self.add_flow(selector, to_volume, {("study_selected_series_list", "study_selected_series_list")})
        self.add_flow(to_volume, SaveVolume(self, Path(paths.output_path), name="save"), {("image", "image")})


if __name__ == "__main__":
    SelectingApp().run()
