"""Cuts the hot regions out of the corpus's kernels, and stores them."""

import lzma
from pathlib import Path

import msgspec
from msgspec import structs

from optsched.core.region import Region
from optsched.corpus import Kernel, kernels
from optsched.corpus.selection import path_of
from optsched.corpus.stored import FunctionRegions, function_regions, regions_file
from optsched.formats.files import write_bytes
from optsched.inputs.from_corpus import tables_digest
from optsched.inputs.load import load_regions
from optsched.inputs.options import LoadOptions
from optsched.running.cache import default_cache


def compiled_regions(kernel: Kernel) -> list[Region]:
    """With LLVM's orders, and without the compiled code, which would double their size."""
    options = LoadOptions(llc="llc-22" if kernel.compilers[0] == "llc-22" else "triton-mir", cache=default_cache())
    return [each.replace(builds=None) for each in load_regions([path_of(kernel)], options, real_orders=True)]


def as_stored(kernel: Kernel) -> list[Region]:
    file = str(path_of(kernel, ir=False))
    return [each.replace(origin=structs.replace(each.origin, file=file)) for each in compiled_regions(kernel)]


def store_regions(function: str) -> None:
    own = kernels(function=function)
    tables = {kernel.target: tables_digest(kernel.target) for kernel in own}
    stored = FunctionRegions(tables, {kernel.name: as_stored(kernel) for kernel in own})
    write_packed(regions_file(function), msgspec.json.encode(stored))
    function_regions.cache_clear()


def write_packed(path: Path, content: bytes) -> None:
    filters = [{"id": lzma.FILTER_LZMA2, "preset": 9 | lzma.PRESET_EXTREME, "dict_size": 2**24, "pb": 0}]
    if not path.is_file() or lzma.decompress(path.read_bytes()) != content:
        write_bytes(path, lzma.compress(content, filters=filters))
