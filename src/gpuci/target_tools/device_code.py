"""Finds the images of device code in a built file.

Objects, archives, libraries and programs all embed the same containers, so it looks for those
wherever they lie. Linking adds an empty image for the architecture that the linker was told, so an
image counts only if it has code in it.
"""

from __future__ import annotations

import ctypes
import mmap
import os
import re
import struct
import zlib
from typing import Iterator, NamedTuple, Union

from .gpu_elf import NVIDIA_MACHINE

Data = Union[bytes, mmap.mmap]

_FATBIN = re.compile(b"\x50\xed\x55\xba\x01\x00\x10\x00")
_ENTRY = struct.Struct("<H2xIQI8xI8xQ8xQ")
_PTX, _CUBIN = 1, 2
_LZ4, _ZSTD, _ARCH_SPECIFIC, _FAMILY_SPECIFIC = 0x2000, 0x8000, 0x100000, 0x200000

_GPU_ELF = re.compile(b"\x7fELF\x02\x01\x01.{11}[\xbe\xe0]\x00.{44}", re.DOTALL)
# The offset and length of the section table, which is the last part of an image.
_ELF_SECTIONS = struct.Struct("<40xQ12xH")
_AMD_TARGET = rb"amdgcn-amd-amdhsa--?(gfx[0-9a-z]+(?:-[0-9a-z]+)*(?::(?:xnack|sramecc)[+-])*)"
_COMPRESSED_BUNDLE = re.compile(b"CCOB[\x02\x03]\x00[\x00\x01]\x00(?=.{24})", re.DOTALL)
_LARGEST_IMAGE = 4 << 30


class Image(NamedTuple):
    # PTX, which a GPU cannot run as it is, appears as compute_90, with no ELF.
    arch: str
    elf: bytes = b""


def images_in(path: str) -> Iterator[Image]:
    if os.path.getsize(path):
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            yield from _nvidia(data)
            yield from _amd(data)


def _nvidia(data: Data) -> Iterator[Image]:
    if _GPU_ELF.match(data) and data[18] == NVIDIA_MACHINE and _has_code(data[:]):
        yield Image(_cubin_arch(data[:]), data[:])
    for container in _FATBIN.finditer(data):
        at = container.end() + 8
        end = min(at + int.from_bytes(data[at - 8 : at], "little"), len(data))
        while at + _ENTRY.size <= end:
            kind, header, size, packed, number, flags, full = _ENTRY.unpack_from(data, at)
            if header < _ENTRY.size:
                break
            variant = "a" if flags & _ARCH_SPECIFIC else "f" if flags & _FAMILY_SPECIFIC else ""
            image = data[at + header : at + header + (packed or size)]
            if kind in (_PTX, _CUBIN) and flags & (_LZ4 | _ZSTD):
                image = _decompress("zstd" if flags & _ZSTD else "lz4", image, full)
            if kind == _PTX and not _is_empty_ptx(image):
                yield Image(f"compute_{number}{variant}")
            elif kind == _CUBIN and _has_code(image):
                yield Image(f"sm_{number}{variant}", image)
            at += header + size


def _has_code(cubin: bytes) -> bool:
    return b"\0.text." in cubin


def _is_empty_ptx(text: bytes) -> bool:
    """As that of a .cu file with only host code in it."""
    return b".target" in text and b".entry" not in text and b".func" not in text


def _cubin_arch(cubin: bytes) -> str:
    if options := re.search(rb"-arch (sm_\d+[af]?) ", cubin):
        return options[1].decode()
    # From version 8 of the format, the number is the second byte of the ELF header's flags.
    return f"sm_{cubin[49] if cubin[8] >= 8 else cubin[48]}"


def _amd(data: Data) -> Iterator[Image]:
    for image in _GPU_ELF.finditer(data):
        at = image.start()
        sections, count = _ELF_SECTIONS.unpack_from(data, at)
        elf = data[at : at + sections + 64 * count]
        target = re.search(_AMD_TARGET, elf)
        if target and b".kd\0" in elf:  # a kernel's descriptor
            yield Image(target[1].decode(), elf)
    for bundle in _COMPRESSED_BUNDLE.finditer(data):
        at = bundle.end()
        sizes = struct.Struct("<II8x" if data[at - 4] == 2 else "<QQ8x")
        total, full = sizes.unpack_from(data, at)
        packed = data[at + sizes.size : bundle.start() + total]
        yield from _amd(_decompress("zstd" if data[at - 2] else "zlib", packed, full))


def _decompress(method: str, packed: bytes, size: int) -> bytes:
    """Uses the system's libraries. Compilers and package managers need them, so they exist."""
    if size > _LARGEST_IMAGE:
        return b""
    if method == "zlib":
        return zlib.decompress(packed)
    output = ctypes.create_string_buffer(size)
    lengths = ctypes.c_size_t(size), ctypes.c_size_t(len(packed))
    if method == "zstd":
        ctypes.CDLL("libzstd.so.1").ZSTD_decompress(output, lengths[0], packed, lengths[1])
    else:
        ctypes.CDLL("liblz4.so.1").LZ4_decompress_safe(packed, output, len(packed), size)
    return output.raw
