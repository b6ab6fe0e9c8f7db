"""Makes recompiled kernels start as the shipped ones do. The compiler that reads MIR may be another build."""

import re

from optsched.llvm.compiler import CompilerError

# What the launch hands a kernel, and the modes in which it computes.
_SETTING = re.compile(
    r"^\s*\.amdhsa_(user_sgpr_kernarg_preload_\w+|kernarg_size|group_segment_fixed_size|float_\w+|ieee_mode)\s+(\d+)",
    re.MULTILINE,
)
_KERNEL = re.compile(r"^\s*\.amdhsa_kernel\s+(\S+)(.*?)\.end_amdhsa_kernel", re.MULTILINE | re.DOTALL)
# From a label over its directives and comments, to what gfx1250 must run before anything else.
_OPENING = re.compile(
    r"^(?P<name>[^\s.;][^\s:]*):.*\n(?:(?:\s*[.;].*)?\n)*?"
    r"(?P<prologue>(?:\t(?:s_setreg_imm32_b32|s_mov_b64|v_nop)\b.*\n){0,3}\tglobal_prefetch_b8 .*\n(?:\tv_nop\n)?)",
    re.MULTILINE,
)
_SCALAR_COUNT = re.compile(
    r"(\.amdhsa_next_free_sgpr |\.numbered_sgpr, |\.sgpr_count: +|; TotalNumSgprs: |; NumSGPRsForWavesPerEU: )(\d+)"
)


def with_entries_of(shipped: str, assembly: str) -> str:
    """`assembly` with the prologues of `shipped`. Raises CompilerError if a kernel would be launched differently."""
    wanted = _settings(shipped)
    for (kernel, key), value in _settings(assembly).items():
        if (stock := wanted.get((kernel, key), value)) != value:
            raise CompilerError(f"{kernel} gets {value} for .amdhsa_{key}, where the stock code has {stock}")
    prologues, own = _prologues(shipped), _prologues(assembly)
    if own == prologues:
        return assembly
    if own.keys() != prologues.keys():
        raise CompilerError("it does not give the kernel the prologue of the stock code")

    def replaced(opening: re.Match[str]) -> str:
        return opening[0].removesuffix(opening["prologue"]) + prologues[opening["name"]]

    return _with_scalars_of(shipped, _OPENING.sub(replaced, assembly))


def _settings(assembly: str) -> dict[tuple[str, str], str]:
    return {(name, key): value for name, text in _KERNEL.findall(assembly) for key, value in _SETTING.findall(text)}


def _prologues(assembly: str) -> dict[str, str]:
    return {each["name"]: each["prologue"] for each in _OPENING.finditer(assembly)}


def _with_scalars_of(shipped: str, assembly: str) -> str:
    """The shipped prologue may name scalar registers that the rest of the code does not."""
    stock = _SCALAR_COUNT.findall(shipped)
    if [key for key, _ in stock] != [key for key, _ in _SCALAR_COUNT.findall(assembly)]:
        raise CompilerError("it does not state the scalar registers as the stock code does")
    least = (int(count) for _, count in stock)
    return _SCALAR_COUNT.sub(lambda own: f"{own[1]}{max(int(own[2]), next(least))}", assembly)
