"""Kernels go by the names in their source, and each is reported once."""

import re

import pytest
from support.command_line import optsched as cli
from support.ordinary_files import LOOP, tool, written

import optsched
from optsched.formats.symbols import OPENCL_BODY, demangled
from optsched.report.names import short_name, short_names

CPP = """
struct Half {}; template <class T> struct Box {};
void plain(Half, float *) {}
namespace a { namespace b { void nested(Half) {} template <bool B, long N> void flags(int) {} } }
template <class T, int N> void typed(T *) {}
template void a::b::flags<true, -3>(int);
template void typed<_Float16, 128>(_Float16 *);
template void typed<unsigned char, 1>(unsigned char *);
template void typed<Half, 64>(Half *);
template void typed<Box<int>, 2>(Box<int> *);
"""
OPENCL = "kernel {} void sum(global float *x, int n) {{ for (int i = 1; i < n; i++) x[0] += x[i * i]; }}"


def test_names_are_those_of_llvms_demangler_or_stay_mangled():
    ir = tool("clang", "-xc++", "--target=amdgcn-amd-amdhsa", "-nogpulib", "-S", "-emit-llvm", "-o-", "-", input=CPP)
    symbols = re.findall(r"^define .*?@(\w+)", ir, re.MULTILINE)
    theirs = tool("llvm-cxxfilt", "--no-params", *symbols).replace("-3l", "-3").splitlines()
    assert len(symbols) == 7
    assert [*map(demangled, symbols)] == [x if "Box" in x else name for x, name in zip(symbols, theirs, strict=True)]


@pytest.mark.parametrize("symbol", ["_Z", "_Z99x", "_Z1k", "_Z1kILi", "_ZN1kILi2EE3runEv", "_ZZ4mainE1k", "main"])
def test_what_is_not_understood_is_left_alone(symbol):
    assert demangled(symbol) == symbol


def test_overloads_stay_apart():
    shown = [*short_names(["_Z1kPf.bb1", "_Z1kPd.bb1", "_ZL1gv.bb2"]).values()]
    assert shown == [*map(short_name, shown)] == ["k(Pf).bb1", "k(Pd).bb1", "g.bb2"]


def test_the_name_that_a_report_shows_chooses_the_region(tmp_path):
    body = LOOP[LOOP.index(".LBB") :]
    text = "".join(
        f".type {x},@function\n{x}:\n{body.replace('.LBB', f'.L{x}')}" for x in ("_Z1kILi1EEvv", "_Z1kILi2EEvv")
    )
    options = written(tmp_path, text), "--target=gfx942", "--time-limit=0", "--llc=none"
    assert "\n== k<2>." in cli("gap", *options).out
    assert cli("explain", *options, "--region=k<2>").out.startswith("== k<2>.")
    refused = cli("frontier", *options)
    assert refused.status == 2 and refused.err.count("error:") == 1 and "1 more region" in refused.err


@pytest.mark.parametrize("flags", [(), ("-emit-llvm",)])
def test_the_copy_of_an_opencl_kernel_counts_only_if_it_is_called(flags, tmp_path):
    def functions(attribute="", **options):
        gpu = "--target=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-nogpulib"
        code = tool("clang", "-xcl", *gpu, "-O1", "-S", *flags, "-o-", "-", input=OPENCL.format(attribute))
        path = written(tmp_path, code, "k.ll" if flags else "k.s")
        return {each.origin.function for each in optsched.load(path, llc="llc-22", **options)}

    assert functions() == {"sum"}
    assert functions(all_regions=True) == functions("__attribute__((noinline))") == {"sum", f"{OPENCL_BODY}sum"}
