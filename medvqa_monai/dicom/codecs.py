"""A pydicom decoder plugin over imagecodecs, which covers the whole JPEG family without GPL code."""

from typing import Any

import numpy as np
from pydicom import uid
from pydicom.pixels import get_decoder

PLUGIN = "medvqa-imagecodecs"
SYNTAXES = (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes)
DECODER_DEPENDENCIES = dict.fromkeys(SYNTAXES, ("imagecodecs",))


def is_available(syntax: str) -> bool:
    return syntax in SYNTAXES


def decode_frame(source: bytes, runner: Any) -> bytes:
    import imagecodecs  # Uncompressed studies do not wait for it.

    # A buffer of the size that the header states, so that a stream which claims more is refused.
    room: Any = bytearray(runner.rows * runner.columns * runner.samples_per_pixel * runner.pixel_dtype.itemsize)
    if runner.transfer_syntax in uid.JPEG2000TransferSyntaxes:
        frame = imagecodecs.jpeg2k_decode(source, out=room)
        if frame.dtype.kind == "i":
            # Some scanners mark signed values as unsigned, and give windows that suit the signed ones.
            runner.set_option("pixel_representation", 1)
    elif runner.transfer_syntax in uid.JPEGLSTransferSyntaxes:
        frame = imagecodecs.jpegls_decode(source, out=room)
    elif runner.samples_per_pixel == 3:
        # The same space in and out leaves the components as stored; pydicom converts them by the header.
        space = "YCbCr" if runner.photometric_interpretation.startswith("YBR") else "RGB"
        frame = imagecodecs.jpeg_decode(source, colorspace=space, outcolorspace=space, out=room)
    else:
        frame = imagecodecs.jpeg_decode(source, out=room)
    if runner.samples_per_pixel == 3:
        runner.set_option("planar_configuration", int(frame.shape[-1] != 3))
    return np.asarray(frame).astype(runner.pixel_dtype, copy=False).tobytes()


for _syntax in SYNTAXES:
    try:
        get_decoder(_syntax).add_plugin(PLUGIN, (__name__, "decode_frame"))
    except NotImplementedError:  # The retired and multi-component syntaxes have no decoder to extend.
        continue
