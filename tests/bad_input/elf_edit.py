"""Damaged copies of a small program."""

import struct
from pathlib import Path

from harness import compile_c

HERE = Path(__file__).parent / "fixtures"
SECTION_HEADER = struct.Struct("<IIQQQQIIQQ")
PLACE_IN_HEADER = 24


def talker(folder: Path, *flags: str) -> Path:
    return compile_c(HERE / "talker.c", *flags, copy_to=folder)


def header_of(image: bytes, name: str) -> int:
    """Where the section's header is."""
    start, size, count, names = struct.unpack_from("<Q10xHHH", image, 40)
    strings = SECTION_HEADER.unpack_from(image, start + names * size)[4]
    return next(at for at in range(start, start + count * size, size) if image.startswith(
        name.encode() + b"\0", strings + SECTION_HEADER.unpack_from(image, at)[0]))


def section(program: Path, name: str) -> bytes:
    image = program.read_bytes()
    offset, size = struct.unpack_from("<QQ", image, header_of(image, name) + PLACE_IN_HEADER)
    return image[offset:offset + size]


def replace_section(program: Path, name: str, contents: bytes, size: int = 0) -> None:
    """The contents go at the file's end. The header claims `size` bytes, if that is given."""
    image = bytearray(program.read_bytes())
    image += bytes(-len(image) % 8)
    struct.pack_into("<QQ", image, header_of(image, name) + PLACE_IN_HEADER, len(image),
                     size or len(contents))
    program.write_bytes(image + contents)
