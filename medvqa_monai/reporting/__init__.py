"""What a run leaves behind: DICOM reports and the files beside them."""
