"""Talking to a PACS: the storage service, DICOMweb as a source, and delivery of reports."""

import logging

# These libraries log URLs and values, which may name a patient.
for _library in ("pynetdicom", "dicomweb_client"):
    logging.getLogger(_library).propagate = False
    logging.getLogger(_library).addHandler(logging.NullHandler())
