"""Every HIP kernel of the corpus, with its own constants, on an emulated GPU. It does not model waits or latencies."""

import ctypes
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import reference
from reference import LOG2_E, close, fp8, integers, nibbles, normal, positive, product, zeros

from optsched.corpus import FOLDER, kernels

# What only a GPU's compiler understands, and the same in plain C++.
ON_THE_HOST = {
    r"__attribute__\(\(shared\)\)": "static",
    r"__attribute__\(\((device|global)\b.*\)\)(?= inline| static| void|\n)": "",
    r'auto \*address = .*\n *asm volatile\("ds_read.*': "fragment = chunk;",
    r'asm volatile\(".*s_barrier".*': "__builtin_amdgcn_s_barrier();",
    r'asm volatile\("s_waitcnt.*': "",
}


def each_kernel(*functions):
    return pytest.mark.parametrize("kernel", kernels(function=functions), ids=lambda kernel: kernel.name)


@pytest.fixture
def launch(kernel, tmp_path):
    text = (FOLDER / "kernels" / kernel.source).read_text()
    text = text.replace('#include "gpu.h"', (FOLDER / "kernels/gpu.h").read_text())
    for pattern, plain in ON_THE_HOST.items():
        text = re.sub(pattern, plain, text)
    names = {kernel.function.upper(): 1, f"__{kernel.target}__": 1, **kernel.constants}
    text = "".join(f"#define {name} {value}\n" for name, value in names.items()) + text
    flags = ["-xc++", "-w", "-O1", "-shared", "-fPIC", "-nostdlib++", "-fno-exceptions", "-fno-strict-aliasing"]
    flags += [
        "-march=native",
        "-fmax-type-align=1",
        f"-D__{kernel.target}__",
        "-include",
        Path(__file__).with_name("emulated_gpu.h"),
    ]
    command = ["clang-22", *flags, "-", "-lm", "-o", tmp_path / "kernel.so"]
    subprocess.run(command, input=f"{text}\nLAUNCHER({kernel.function})", text=True, check=True)

    def run(grid, *arguments):
        cells = [
            np.array(x.ctypes.data if isinstance(x, np.ndarray) else x, "f4" if type(x) is float else None)
            for x in arguments
        ]
        threads = kernel.launch.workgroup_waves * (32 if kernel.target == "gfx1250" else 64)
        addresses = (ctypes.c_void_p * len(cells))(*(cell.ctypes.data for cell in cells))
        ctypes.CDLL(tmp_path / "kernel.so").launch(*grid, threads, addresses)

    return run


def sizes(kernel):
    """Of a product that takes 2 x 2 tiles and four steps."""
    return 2 * kernel.constants["M"], 2 * kernel.constants["N"], 4 * kernel.constants["K"]


@each_kernel("hip_gemm", "hip_gemm_pingpong", "hip_gemm_assembly", "hip_gemm_direct", "hip_gemm_wmma")
def test_gemm(kernel, launch):
    m, n, k = sizes(kernel)
    a, b, c = normal(m, k), normal(n, k), zeros(m, n)
    launch((2, 2), a, b, c, k // 8, n)
    close(c, product(a, b))


@each_kernel("mfma_gemm")
def test_gemm_in_the_accumulators_layout(kernel, launch):
    tiles = kernel.constants["TILES"]
    a, b, c = normal(128 * tiles, 192), normal(64 * tiles, 192), zeros(2, tiles, tiles, 2, 2, 2, 32, 4, 4, dtype="f4")
    launch((2, 1), a, b, c, 192 // 8)
    close(np.einsum("gijyxhlrs->gyirhsxjl", c).reshape(len(a), len(b)), product(a, b))


@each_kernel("hip_gemm_f64")
def test_gemm_f64(kernel, launch):
    m, n, k = sizes(kernel)
    a, b, c = normal(m, k, dtype=float), normal(n, k, dtype=float), normal(m, n, dtype=float)
    wanted = 2 * product(a, b) + 3 * c
    launch((2, 2), a, b, c, np.float64(2), np.float64(3), k // 2, n)
    close(c, wanted, 1e-12)


@each_kernel("hip_gemm_fp8")
def test_gemm_fp8(kernel, launch):
    m, n, k = sizes(kernel)
    (a, left), (b, right), c, a_scales, b_scales = fp8(m, k), fp8(n, k), zeros(m, n), positive(m, 4), positive(2, 4)
    launch((2, 2), a, b, c, a_scales, b_scales, k // 16, n)
    close(c, product(left * a_scales.repeat(128, 1), right * b_scales.repeat(128, 1).repeat(n // 2, 0)))


@each_kernel("hip_gemm_int4")
def test_gemm_int4(kernel, launch):
    m, n, k = sizes(kernel)
    a, b, c = normal(m, k), integers(0, 2**32, n, k // 8), zeros(m, n)
    points, scales = integers(0, 16, n, 4, dtype="f2"), normal(n, 4)
    launch((2, 2), a, b, c, np.stack([points, scales], -1), k // 8, n)
    levels = nibbles(b).reshape(n, -1, 2, 4).swapaxes(2, 3).reshape(n, k)
    close(c, product(a, (levels - points.repeat(128, 1)) * scales.repeat(128, 1)))


@each_kernel("hip_experts")
def test_experts(kernel, launch):
    m, n, k = sizes(kernel)
    a, weights = integers(-99, 99, m, k, dtype="i1"), integers(-99, 99, 3, n, k, dtype="i1")
    tokens, routing, out, wanted = integers(0, 50, m), positive(m), zeros(50, n, dtype="f4"), np.zeros((50, n))
    launch((2, 2), a, weights, out, np.array([2, 0], "i4"), tokens, routing, k // 16, n)
    parts = np.vstack([product(a[: m // 2], weights[2]), product(a[m // 2 :], weights[0])])
    np.add.at(wanted, tokens, parts * routing[:, None])
    close(out, wanted)


@each_kernel("hip_attention")
def test_attention(kernel, launch):
    rows, length, width = 2 * kernel.constants["M"], 3 * kernel.constants["N"], kernel.constants["D"]
    q, k, v, out = normal(rows, width), normal(length, width), normal(width, length), zeros(rows, width)
    launch((2, 1), q, k, v, out, 0.2 * LOG2_E, length)
    close(out, reference.attention(q, k, v.T, 0.2))


@each_kernel("hip_paged_decode")
def test_paged_decode(kernel, launch):
    page, width = kernel.constants["N"], kernel.constants["D"]
    q, k, v, out = normal(2, 16, width), normal(7, page, width), normal(7, width, page), zeros(2, 16, width)
    pages = np.array([[4, 0, 2], [6, 5, 1]], "i4")
    launch((2, 1), q, k, v, out, pages, 0.2 * LOG2_E, 3)
    close(out, [reference.attention(q[i], np.vstack(k[own]), np.hstack(v[own]).T, 0.2) for i, own in enumerate(pages)])


@each_kernel("hip_convolution")
def test_convolution(kernel, launch):
    width = 2 * kernel.constants["N"]
    x, filters, out = normal(34, 34, 64), normal(width, 3, 3, 64), zeros(32, 32, width)
    launch((64 // kernel.constants["LINES"], 2), x, filters, out, 32, 8, width)
    close(out, np.einsum("yxcij,nijc->yxn", reference.patches(x, 3), filters.astype(float), optimize=True))


@each_kernel("hip_depthwise")
def test_depthwise(kernel, launch):
    side = kernel.constants["SIDE"]
    x, filters, out = normal(15 + side, 15 + side, 256), normal(side, side, 256), zeros(16, 16, 256)
    launch((16 // kernel.constants["COLUMNS"], 2), x, filters, out, 16, 128)
    sums = np.einsum("yxcij,ijc->yxc", reference.patches(x, side), filters)
    close(out, sums * np.clip(sums + 3, 0, 6) / 6)


@each_kernel("hip_residual")
def test_residual(kernel, launch):
    width = kernel.constants["N"]
    a, x, b = normal(1024, width, dtype=float), normal(width, dtype=float), normal(1024, dtype=float)
    residual, (squares, norm) = np.zeros(1024), np.zeros((2, 1))
    launch((2, 1), a, x, b, residual, squares, norm, zeros(1, dtype="i4"), 512, 2)
    close(residual, b - a @ x, 1e-12)
    close(norm, np.linalg.norm(b - a @ x), 1e-12)


@each_kernel("hip_router")
def test_router(kernel, launch):
    experts, top = kernel.constants["EXPERTS"], kernel.constants["TOP"]
    logits, counts = normal(64, experts) - np.float16(2), zeros(experts, dtype="i4")
    chosen, weights = zeros(64, top, dtype="i4"), zeros(64, top, dtype="f4")
    launch((2, 1), logits, chosen, weights, counts, 32)
    highest = -np.sort(-logits)[:, :top]
    close(np.take_along_axis(logits, chosen, 1), highest, 0)
    close(weights, reference.softmax(highest.astype(float)))
    close(counts, np.bincount(chosen.ravel(), minlength=experts), 0)
