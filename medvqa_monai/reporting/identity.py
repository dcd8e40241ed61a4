"""What ties a report to its patient and study."""

from contextlib import suppress

from pydicom import DataElement, Dataset, config

CHARACTER_SET = "ISO_IR 192"
# Type 2: present even when the source lacks them.
_ALWAYS = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex", "StudyInstanceUID", "StudyDate", "StudyTime"),
    *("ReferringPhysicianName", "StudyID", "AccessionNumber"),
)
_IF_PRESENT = (
    *("IssuerOfPatientID", "IssuerOfPatientIDQualifiersSequence", "TypeOfPatientID", "OtherPatientIDsSequence"),
    *("OtherPatientNames", "PatientBirthTime", "PatientAge", "PatientSize", "PatientWeight", "PatientComments"),
    *("PatientIdentityRemoved", "DeidentificationMethod", "DeidentificationMethodCodeSequence"),
    *("StudyDescription", "IssuerOfAccessionNumberSequence", "AdmissionID"),
)


def copy_identity(source: Dataset, report: Dataset) -> None:
    """Values are copied as text, whatever the source's character set, and faulty ones as they are."""
    for keyword in _ALWAYS:
        setattr(report, keyword, None)
    for keyword in _ALWAYS + _IF_PRESENT:
        with suppress(ValueError, OverflowError):  # A number that cannot be parsed has no value to copy.
            if keyword in source and not source[keyword].is_empty:
                report.add(_decoded(source[keyword]))


def _decoded(element: DataElement) -> DataElement:
    value = element.value
    if element.VR == "SQ":
        value = [
            Dataset({each.tag: _decoded(each) for each in item if each.keyword not in ("", "SpecificCharacterSet")})
            for item in value
        ]
    elif element.VR == "PN":
        # pydicom would otherwise write a name's original bytes.
        value = [str(name) for name in value] if element.VM > 1 else str(value or "")
    return DataElement(element.tag, element.VR, value, validation_mode=config.IGNORE)
