"""The Gluon kernels of the corpus, with NumPy in place of Gluon, which has no interpreter. Layouts are passed over.

An asynchronous copy spoils its buffer at once and fills it only when it is waited for, so a wrong count shows.
"""

import re
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
import reference
from reference import LOG2_E, close, normal, product, zeros

from optsched.corpus import FOLDER, kernels


class Tensor(np.ndarray):
    """In registers or in LDS."""

    type = layout = MagicMock()

    def to(self, dtype):
        return self.astype(dtype)

    def index(self, place):
        return self[place]

    def permute(self, order):
        return self.transpose(order)

    def load(self, layout):
        return self.copy()

    def store(self, values):
        self[...] = values


class Pointer:
    def __init__(self, array, offsets=0):
        self.flat, self.offsets, self.dtype = array.ravel(), offsets, SimpleNamespace(element_ty=array.dtype)

    def __add__(self, more):
        return Pointer(self.flat, self.offsets + more)

    def read(self, more):
        return self.flat[self.offsets + more].view(Tensor)


class Copies:
    """Those in flight, in groups, oldest first."""

    def __init__(self):
        self.groups = [[]]

    def start(self, buffer, values):
        buffer.store(np.nan)
        self.groups[-1].append((buffer, values))

    def commit(self):
        self.groups.append([])

    def wait(self, left):
        while len(self.groups) - 1 > left:
            for buffer, values in self.groups.pop(0):
                buffer.store(values)

    def start_tile(self, matrix, corner, buffer):
        self.start(buffer, np.pad(matrix, [(0, 0), (0, 8 * buffer.shape[1])])[:, corner[1] :][:, : buffer.shape[1]])
        self.commit()


def emulated_names(waves, program):
    def full(shape, value, dtype, layout=None):
        return np.full(shape, value, dtype).view(Tensor)

    def multiply(a, b, total, **_):
        return total + a.astype("f4") @ b.astype("f4")

    gl, amd, copies = MagicMock(), MagicMock(), Copies()
    for name in ("float32", "minimum", "maximum", "max", "sum", "exp2"):
        setattr(gl, name, getattr(np, name))
    gl.full, gl.static_range, gl.num_warps, gl.program_id = full, range, lambda: waves, program.__getitem__
    gl.zeros = lambda shape, dtype, _: full(shape, 0, dtype)
    gl.arange = lambda start, stop, _: np.arange(start, stop)
    gl.multiple_of = gl.convert_layout = lambda value, _: value
    gl.allocate_shared_memory = lambda dtype, shape, _, value=np.nan: full(shape, value, dtype)
    gl.store = lambda pointer, values: np.put(pointer.flat, pointer.offsets, values)
    amd.mfma = amd.wmma = multiply
    amd.buffer_load, amd.async_copy.load_shared_relaxed = Pointer.read, Tensor.load
    amd.async_copy.buffer_load_to_shared = lambda buffer, pointer, offsets: copies.start(buffer, pointer.read(offsets))
    amd.async_copy.commit_group, amd.async_copy.wait_group = copies.commit, copies.wait
    amd.tdm.make_tensor_descriptor = lambda base, shape, steps, *_: base.read(np.tensordot(steps, np.indices(shape), 1))
    amd.tdm.async_load, amd.tdm.async_wait = copies.start_tile, copies.wait
    layouts = dict.fromkeys(("AMDMFMALayout", "AMDWMMALayout"), MagicMock())
    return {"gl": gl, **dict.fromkeys(("cdna3", "cdna4", "cdna5"), amd), **layouts}


def launch(kernel, grid, *arguments):
    source = re.sub(r"(?m)^(from |@).*", "", (FOLDER / "kernels" / kernel.source).read_text())
    for program in np.ndindex(grid):
        exec(source, names := emulated_names(kernel.launch.workgroup_waves, program))
        function = names[kernel.function]
        constants = kernel.constants | ({"CDNA": 4} if "CDNA" in function.__annotations__ else {})
        function(*(Pointer(x) if isinstance(x, np.ndarray) else x for x in arguments), **constants)


@pytest.mark.parametrize("kernel", kernels(language="gluon", kind="gemm"), ids=lambda kernel: kernel.name)
def test_gemm(kernel):
    m, n, k = 2 * kernel.constants["M"], 2 * kernel.constants["N"], 5 * kernel.constants["K"]
    a, b, c = normal(m, k), normal(n, k), zeros(m, n)
    launch(kernel, (2, 2), a, b, c, n, k)
    close(c, product(a, b))


@pytest.mark.parametrize("kernel", kernels(language="gluon", kind="attention"), ids=lambda kernel: kernel.name)
def test_attention(kernel):
    rows, length, width = 2 * kernel.constants["M"], 4 * kernel.constants["N"], kernel.constants["D"]
    q, k, v, out = normal(rows, width), normal(length, width), normal(width, length), zeros(rows, width)
    launch(kernel, (2, 1), q, k, v, out, 0.2 * LOG2_E, length)
    close(out, reference.attention(q, k, v.T, 0.2))
