"""The MONAI Deploy application and its operators. Import this before the SDK, and it sets the process up for it."""

from medvqa_monai import sdk

sdk.require()

from medvqa_monai.deploy.app import MedVQAApp  # noqa: E402
from medvqa_monai.deploy.selector import PixelSeriesSelectorOperator  # noqa: E402

__all__ = ["MedVQAApp", "PixelSeriesSelectorOperator"]
