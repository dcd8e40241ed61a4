"""Reading DICOM: files, their grouping into studies, and frames as a viewer would show them."""

import logging
import warnings

# These libraries quote faulty values, which may be a patient's name, in their warnings and logs.
warnings.filterwarnings("ignore", module=r"(pydicom|highdicom)\b")
for _library in ("pydicom", "highdicom"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)
