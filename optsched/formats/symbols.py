"""What a function's symbol says: the C++ name that it mangles, or the OpenCL kernel that it copies."""

import re
from collections.abc import Callable, Mapping
from typing import TypeVar

Function = TypeVar("Function")

MANGLED = re.compile(r"(?<![\w$])_Z\w+")
OPENCL_BODY = "__clang_ocl_kern_imp_"
_LENGTH = re.compile(r"[1-9]\d{0,3}")
_ANONYMOUS = "_GLOBAL__N_"
_TYPES = {
    "b": "bool",
    "c": "char",
    "a": "signed char",
    "h": "unsigned char",
    "s": "short",
    "t": "unsigned short",
    "i": "int",
    "j": "unsigned int",
    "l": "long",
    "m": "unsigned long",
    "x": "long long",
    "y": "unsigned long long",
    "f": "float",
    "d": "double",
    "Dh": "half",
    "DF16_": "_Float16",
    "DF16b": "__bf16",
}
_TYPE = re.compile("|".join(_TYPES))
_NUMBER = re.compile(r"L([abchijlmstxy])(n?\d+)E")  # `n` is a minus


def split_symbol(symbol: str) -> tuple[str, str]:
    """A mangled function's name with its namespaces, and the rest of the symbol. Any other has no name."""
    if (start := re.match(r"_ZN?", symbol)) is None:
        return "", symbol
    names, rest = [], symbol[start.end() :]
    while found := _identifier(rest.removeprefix("L")):  # `L` is `static`
        name, rest = found
        names += [] if name.startswith(_ANONYMOUS) else [name]
        if start[0] == "_Z":  # it is in no namespace, so a parameter's type comes next
            break
    return "::".join(names), rest


def demangled(symbol: str) -> str:
    """Such as `gemm<float, 128>`, without the parameters. It stays mangled unless its arguments are that plain."""
    name, rest = split_symbol(symbol)
    ends_name = "E" if symbol.startswith("_ZN") else ""
    if name and rest.startswith("I"):
        arguments, rest = [], rest[1:]
        while found := _argument(rest):
            argument, rest = found
            arguments.append(argument)
        name, ends_name = f"{name}<{', '.join(arguments)}>", f"E{ends_name}"
    return name if name and rest and rest.startswith(ends_name) else symbol


def with_demangled(text: str) -> str:
    return MANGLED.sub(lambda found: demangled(found[0]), text)


def unused_bodies(functions: Mapping[str, Function], calls: Callable[[Function], bool]) -> set[str]:
    """clang makes a callable copy of each OpenCL kernel. Once that is inlined into the kernel, it only repeats it."""
    copied = (name for name in functions if OPENCL_BODY + name in functions)
    return {OPENCL_BODY + name for name in copied if not calls(functions[name])}


def _identifier(text: str) -> tuple[str, str] | None:
    """The one that starts the text, after its length, and what follows."""
    if (length := _LENGTH.match(text)) is None or (end := length.end() + int(length[0])) > len(text):
        return None
    return text[length.end() : end], text[end:]


def _argument(text: str) -> tuple[str, str] | None:
    if number := _NUMBER.match(text):
        value = str(number[2] != "0").lower() if number[1] == "b" else number[2].replace("n", "-")
        return value, text[number.end() :]
    if plain := _TYPE.match(text):
        return _TYPES[plain[0]], text[plain.end() :]
    return _identifier(text)
