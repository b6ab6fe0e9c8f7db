"""Limits that a user may change in the environment."""

import os
import re

from optsched.core.errors import InputError


def number_in(variable: str, default: float, unit: str) -> float:
    text = os.environ.get(variable) or str(default)
    if not re.fullmatch(r"\d{1,6}(\.\d+)?", text):
        raise InputError(f"{variable} must be a number of {unit}, not {text!r}")
    return float(text)
