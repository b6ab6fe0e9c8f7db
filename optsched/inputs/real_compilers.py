"""Real compilers, where one is named in place of a strategy."""

import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from optsched.inputs.options import LoadOptions

CORPUS = Path("corpus:")  # the input where none is given


def with_compilers(loading: LoadOptions, sources: Iterable[str]) -> tuple[LoadOptions, list[str]]:
    """Those of the sources that are real compilers, and options that record their orders under the same names."""
    from optsched.llvm.columns import BUILT_IN
    from optsched.strategy import strategy_names

    columns = (*BUILT_IN, *(each.partition("=")[0] for each in loading.compilers))
    others = [each for each in dict.fromkeys(sources) if each not in strategy_names()]
    programs = tuple(each for each in others if each not in columns and _is_program(each))
    real = [each for each in others if each in (*columns, *programs)]
    return replace(loading, programs=programs, only_rows=tuple(real)) if real else loading, real


def _is_program(source: str) -> bool:
    """Whether it is meant as `LLC [FLAG...]`. If that program is missing, running it says so."""
    from optsched.llvm.compiler import TRITON_BUILDS, split_command

    if ".py:" in source or source.endswith(".json"):
        return False
    program = split_command(source, "")[0] or ""
    is_executable = Path(program).is_file() and os.access(program, os.X_OK)
    is_llc = re.search(r"(^|/)llc(-\d+)?$", program) or ("llc" in program and shutil.which(program))
    return program in TRITON_BUILDS or is_executable or bool(is_llc)
