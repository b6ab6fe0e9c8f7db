import os
import time

import pytest
from support.compilers import EXAMPLE_IR, llc22, script, triton

from optsched.core.errors import InputError
from optsched.llvm.compiler import CompilerError, find_compilers, first_that_works, named_llc
from optsched.llvm.triton_llc import machine_in


def test_compilers_on_the_path_come_newest_first_and_once_each(tmp_path, monkeypatch):
    for name, version in (("llc-9", "9.0.1"), ("llc-21", "21.1.0"), ("llc-helper", "50.0.0")):
        script(tmp_path / name, "", version)
    (tmp_path / "llc").symlink_to(tmp_path / "llc-9")
    (tmp_path / "llc-30").write_text("not a program")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert [each.version for each in find_compilers() if not each.in_triton] == ["21.1.0", "9.0.1"]


def test_a_named_llc_is_the_only_one_and_may_be_a_relative_path(tmp_path, monkeypatch):
    script(tmp_path / "my llc é", "echo fine")
    monkeypatch.chdir(tmp_path)
    [compiler] = find_compilers("./my llc é")
    assert compiler.run("", ".ll", []) == "fine\n"
    with pytest.raises(InputError, match="no such program"):
        find_compilers("./absent")


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("kill -SEGV $$", "crashed with signal 11"),
        ("exit 0", "wrote nothing"),
        ("echo 'warning: old' >&2; echo 'llc: error: llc: x.ll:3:1: bad type' >&2; exit 1", "^x.ll:3:1: bad type$"),
        ("echo \"'gfx950' is not a recognized processor\" >&2; echo s_endpgm", "not a recognized processor"),
        (r"printf '\377\376 broken' >&2; exit 1", "broken"),
    ],
)
def test_a_failure_is_told_in_one_line(tmp_path, body, said):
    with pytest.raises(CompilerError, match=said):
        named_llc(str(script(tmp_path / "llc", body))).run("", ".ll", [])


def test_a_compiler_that_hangs_is_stopped_with_its_children(tmp_path, monkeypatch):
    monkeypatch.setenv("OPTSCHED_LLVM_TIMEOUT", "0.3")
    pipe = tmp_path / "held"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with pytest.raises(CompilerError, match=r"stopped after 0\.3 s"):
        named_llc(str(script(tmp_path / "llc", f"sleep 600 > '{pipe}' & wait"))).run("", ".ll", [])
    for _ in range(200):  # a pipe reads as ended only once its last writer has gone
        try:
            assert os.read(reader, 1) == b""
            break
        except BlockingIOError:
            time.sleep(0.05)
    else:
        pytest.fail("the child is still running")
    os.close(reader)


def test_the_next_compiler_gets_its_turn(tmp_path):
    bad, good = (named_llc(str(script(tmp_path / name, body))) for name, body in (("a", "exit 1"), ("b", "echo ok")))
    assert first_that_works([bad, good], lambda each: each.run("", ".ll", [])) == (good, "ok\n")


@pytest.mark.parametrize("compiler", [llc22, triton, lambda: triton("triton")])
def test_real_compilers_take_the_same_flags(compiler, monkeypatch):
    monkeypatch.setenv("DISABLE_LLVM_OPT", "1")  # a Triton user's setting, which must not reach the compiler
    found = compiler()
    assert int(found.version.split(".")[0]) >= 22
    mir = found.run(EXAMPLE_IR, ".ll", ["-O3", "-mcpu=gfx950", "-stop-before=machine-scheduler"])
    assert "V_MFMA_F32_32X32X16_F16" in mir
    assert "s_endpgm" not in mir
    with pytest.raises(CompilerError, match="no-such-flag"):
        found.run(EXAMPLE_IR, ".ll", ["-mcpu=gfx950", "-no-such-flag"])


def test_tritons_llvm_gets_the_users_features_with_those_of_the_target():
    flags = ["-mattr=+xnack", "-O3", "-mcpu=gfx1100", "-mattr=+cumode"]
    assert machine_in(flags) == ("gfx1100", "+xnack,+cumode")
