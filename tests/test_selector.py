import pytest
from monai.deploy.core import Application
from monai.deploy.operators import DICOMDataLoaderOperator

from medvqa_monai import MedVQAError
from medvqa_monai.deploy import PixelSeriesSelectorOperator
from tests.builders import SAMPLES


@pytest.mark.parametrize(
    ("options", "count"),
    [({"wanted": "ct"}, 1), ({"wanted": {"Is this a CT?": "Yes"}, "all_matched": True}, 2), ({"wanted": "mr"}, 0)],
)
def test_how_many_series_are_selected(options, count):
    app = Application(["app"])
    studies = DICOMDataLoaderOperator(app).load_data_to_studies(SAMPLES / "chest")
    assert (
        sum(len(each.selected_series) for each in PixelSeriesSelectorOperator(app, **options).filter(studies)) == count
    )


def test_an_unknown_term_is_named():
    with pytest.raises(MedVQAError, match="cannot select by 'abdomin'"):
        PixelSeriesSelectorOperator(Application(["app"]), wanted="axial, abdomin")
