"""Runs the corpus's kernels on the CPU, against NumPy: `pytest benchmarks/kernel_checks`.

Run it apart from the tests, since a process that interprets Triton cannot compile it.
"""

import os
import sys
from pathlib import Path

from optsched.corpus import FOLDER

os.environ["TRITON_INTERPRET"] = "1"  # it is read when Triton is imported
sys.path += [str(Path(__file__).parent), str(FOLDER / "kernels")]
