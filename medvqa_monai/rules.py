"""Choosing series by the stock selector's JSON rules, with its own code. It imports the SDK: see `sdk` first."""

import json
import logging
import re
from dataclasses import replace
from pathlib import Path

from monai.deploy.core import Fragment
from monai.deploy.core.domain.dicom_series import DICOMSeries
from monai.deploy.core.domain.dicom_study import DICOMStudy
from monai.deploy.operators.dicom_data_loader_operator import DICOMDataLoaderOperator
from monai.deploy.operators.dicom_series_selector_operator import DICOMSeriesSelectorOperator
from pydicom.datadict import keyword_dict

from medvqa_monai.dicom.files import open_image
from medvqa_monai.dicom.studies import Series, Study
from medvqa_monai.errors import MedVQAError
from medvqa_monai.files import read_text
from medvqa_monai.results import Skipped
from medvqa_monai.yaml_files import MAX_BYTES, Strict, validate


class _Selection(Strict):
    name: str = ""
    conditions: dict[str, str | float | list[str | float] | None]


class _File(Strict):
    selections: list[_Selection]


class Rules:
    def __init__(self, path: Path) -> None:
        try:
            self.rules = json.loads(read_text(path, MAX_BYTES))
        except (ValueError, RecursionError) as error:
            raise MedVQAError(f"{path} is not JSON: {error}") from error
        keywords = [name for each in validate(_File, self.rules, str(path)).selections for name in each.conditions]
        if not keywords:
            raise MedVQAError(f"{path} has no conditions, so it would select nothing")
        if unknown := [name for name in keywords if name not in keyword_dict and not hasattr(DICOMSeries, name)]:
            raise MedVQAError(f"{path}: {unknown[0]!r} is not a DICOM keyword")
        self.fragment = Fragment()  # The stock operators need one, and never run in it.
        self.loader, self.selector = DICOMDataLoaderOperator(self.fragment), DICOMSeriesSelectorOperator(self.fragment)

    def select(self, study: Study, skipped: list[Skipped]) -> Study:
        """Every series that matches any selection. The files of the others are added to `skipped`."""
        kept = []
        for series in study.series:
            reason, failed = "its series matches no selection rule", False
            try:
                if self._matches(study, series):
                    kept.append(series)
                    continue
            except (NotImplementedError, ValueError, TypeError, AttributeError, re.error) as error:
                reason, failed = f"the selection rules cannot be applied to its series ({type(error).__name__})", True
            skipped += [Skipped(str(instance.path), reason, failed) for instance in series.instances]
        return replace(study, series=kept)

    def _matches(self, study: Study, series: Series) -> bool:
        with series.instances[len(series.instances) // 2].fetch(0) as (path, _), open_image(path) as image:
            header = image.header
        stock_study, stock_series = DICOMStudy(study.uid), DICOMSeries(series.uid)
        self.loader.populate_study_attributes(stock_study, header)
        self.loader.populate_series_attributes(stock_series, header)
        stock_series.add_sop_instance(header)
        stock_study.add_series(stock_series)
        logging.disable(logging.INFO)  # It logs the value of every attribute that a rule names.
        try:
            return bool(self.selector.filter(self.rules, [stock_study]))
        finally:
            logging.disable(logging.NOTSET)
