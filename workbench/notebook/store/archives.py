"""What reading a damaged or hostile ZIP archive can raise."""

import struct
import zipfile
import zlib

ZIP_FAULTS = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    OverflowError,
    RuntimeError,  # a password, an unknown method, or nesting without end
    ValueError,
)
