"""Makes recompiled kernels start as the shipped ones do. The compiler that reads MIR may be another build."""

import re
from itertools import zip_longest

from optsched.llvm.compiler import CompilerError

_TARGET = re.compile(r'^\s*\.amdgcn_target\s+".*-(gfx[^"]*)"', re.MULTILINE)
_SETTING = re.compile(r"^[ \t]*\.amdhsa_(\w+)[ \t]+(.*\S)", re.MULTILINE)
# Register allocation decides these. All else in the descriptor and the metadata must be as in the stock code.
_ALLOCATED_SETTING = re.compile(
    r"next_free_[sv]gpr|accum_offset|reserve_\w+|inst_pref_size"
    r"|private_segment_fixed_size|enable_private_segment|system_sgpr_private_segment_wavefront_offset"
)
_ALLOCATED_METADATA = re.compile(r"\.([asv]gpr_(spill_)?count|private_segment_fixed_size):")
_ARGUMENTS = re.compile(r"\.args:\n(?: {6}.*\n)+")
_DYNAMIC_LDS_SIZE = re.compile(r" +- \.offset: .*\n +\.size: .*\n +\.value_kind: +hidden_dynamic_lds_size\n")
_KERNEL = re.compile(r"^\s*\.amdhsa_kernel\s+(\S+)(.*?)\.end_amdhsa_kernel", re.MULTILINE | re.DOTALL)
# From a label over its directives and comments, to what gfx1250 must run before anything else.
_OPENING = re.compile(
    r"^(?P<name>[^\s.;][^\s:]*):.*\n(?:[ \t]*(?:[.;].*)?\n)*?"
    r"(?P<prologue>(?:\t(?:s_setreg_imm32_b32|s_mov_b64|v_nop)\b.*\n){0,3}\tglobal_prefetch_b8 .*\n(?:\tv_nop\n)?)",
    re.MULTILINE,
)
_SCALAR_COUNT = re.compile(
    r"(\.amdhsa_next_free_sgpr |\.numbered_sgpr, |\.sgpr_count: +|; TotalNumSgprs: |; NumSGPRsForWavesPerEU: )(\d+)"
)


def with_entries_of(shipped: str, assembly: str) -> str:
    """`assembly` with the prologues and arguments of `shipped`. Raises CompilerError if it is launched differently."""
    assembly = _with_arguments_of(shipped, assembly)
    _check_launch(shipped, assembly)
    prologues, own = _prologues(shipped), _prologues(assembly)
    if own == prologues:
        return assembly
    if own.keys() != prologues.keys():
        raise CompilerError("it does not give the kernel the prologue of the stock code")

    def replaced(opening: re.Match[str]) -> str:
        return opening[0].removesuffix(opening["prologue"]) + prologues[opening["name"]]

    return _with_scalars_of(shipped, _OPENING.sub(replaced, assembly))


def _with_arguments_of(shipped: str, assembly: str) -> str:
    """MIR does not record that a kernel uses dynamic LDS, so LLVM forgets to ask the runtime for its size."""
    stock = iter(_ARGUMENTS.findall(shipped))

    def restored(own: re.Match[str]) -> str:
        wanted = next(stock, "")
        return wanted if _DYNAMIC_LDS_SIZE.sub("", wanted) == own[0] else own[0]

    return _ARGUMENTS.sub(restored, assembly)


def _check_launch(shipped: str, assembly: str) -> None:
    if (own := _TARGET.findall(assembly)) != (stock := _TARGET.findall(shipped)):
        raise CompilerError(f"it is for {' '.join(own)}, where the stock code is for {' '.join(stock)}")
    wanted, given = _settings(shipped), _settings(assembly)
    for kernel, key in given | wanted:
        value, stock_value = (each.get((kernel, key), "0") for each in (given, wanted))
        if value != stock_value and not _ALLOCATED_SETTING.fullmatch(key):
            raise CompilerError(f"{kernel} gets {value} for .amdhsa_{key}, where the stock code has {stock_value}")
    for line, stock_line in zip_longest(_metadata(assembly), _metadata(shipped), fillvalue=""):
        if line != stock_line:
            raise CompilerError(f"its metadata has `{line}`, where that of the stock code has `{stock_line}`")


def _settings(assembly: str) -> dict[tuple[str, str], str]:
    return {(name, key): value for name, text in _KERNEL.findall(assembly) for key, value in _SETTING.findall(text)}


def _metadata(assembly: str) -> list[str]:
    """Without the target, which releases of LLVM spell differently."""
    lines = assembly.partition(".amdgpu_metadata")[2].partition(".end_amdgpu_metadata")[0].splitlines()
    kept = (each for each in lines if not (_ALLOCATED_METADATA.search(each) or "amdhsa.target:" in each))
    return [" ".join(each.split()) for each in kept]


def _prologues(assembly: str) -> dict[str, str]:
    return {each["name"]: each["prologue"] for each in _OPENING.finditer(assembly)}


def _with_scalars_of(shipped: str, assembly: str) -> str:
    """The shipped prologue may name scalar registers that the rest of the code does not."""
    stock = _SCALAR_COUNT.findall(shipped)
    if [key for key, _ in stock] != [key for key, _ in _SCALAR_COUNT.findall(assembly)]:
        raise CompilerError("it does not state the scalar registers as the stock code does")
    least = (int(count) for _, count in stock)
    return _SCALAR_COUNT.sub(lambda own: f"{own[1]}{max(int(own[2]), next(least))}", assembly)
