"""A compilation is reused only while nothing that could change it has changed."""

import os
import shutil
import subprocess
from random import Random

import pytest
from support.compilers import script

from optsched.llvm.cache import remembered
from optsched.llvm.compiler import CompilerError, find_compilers
from optsched.llvm.identity import identity


@pytest.fixture
def run(tmp_path):
    def output_of(llc, source="text", flags=()):
        [compiler] = find_compilers(str(llc), tmp_path / "cache")
        return compiler.run(source, ".ll", flags)

    return output_of


@pytest.fixture
def llc(tmp_path):
    """A real program, which prints its arguments."""
    (tmp_path / "bin").mkdir()
    return shutil.copy(shutil.which("echo") or pytest.skip("needs echo"), tmp_path / "bin/llc")


def rebuild(path):
    os.utime(path, ns=(1, path.stat().st_mtime_ns + 1))


def counting(tmp_path, command):
    log = tmp_path / "log"
    return script(tmp_path / "wrapper", f'echo run >> {log}\nexec {command} "$@"'), lambda: log.read_text().count("run")


def test_the_same_compilation_runs_once_and_any_other_runs_again(tmp_path, run, llc):
    wrapper, runs = counting(tmp_path, llc)
    assert run(wrapper) == run(wrapper) and runs() == 1
    run(wrapper, source="other")
    assert "-flag" in run(wrapper, flags=["-flag"]) and "-mine" in run(f"{wrapper} -mine")
    assert runs() == 4
    wrapper.write_text(wrapper.read_text().replace('"$@"', '-patched "$@"'))
    assert "-patched" in run(wrapper)


@pytest.mark.parametrize(
    "way", ["{llc}", '"$(dirname "$0")/bin/llc"', "$BUILD/llc", "env PATH={folder} llc", "{inner}"]
)
def test_a_rebuild_behind_a_wrapper_is_seen(tmp_path, run, llc, monkeypatch, way):
    monkeypatch.setenv("BUILD", str(llc.parent))
    inner = script(tmp_path / "inner-llc", f'exec {llc} "$@"')
    wrapper, runs = counting(tmp_path, way.format(llc=llc, folder=llc.parent, inner=inner))
    run(wrapper), run(wrapper)
    rebuild(llc)
    run(wrapper), run(wrapper)
    assert runs() == 2


def test_so_are_the_variables_and_the_files_that_a_wrapper_reads(tmp_path, run, llc, monkeypatch):
    wrapper, _ = counting(tmp_path, f"{llc} $EXTRA $(cat {tmp_path}/flags)")
    for variable, file in (("-a", "-b"), ("-c", "-b"), ("-c", "-longer")):
        monkeypatch.setenv("EXTRA", variable)
        (tmp_path / "flags").write_text(file) if file != "-b" or variable == "-a" else None
        assert run(wrapper).startswith(f"{variable} {file}")


@pytest.mark.parametrize(
    "body", ["cd {folder} && ./llc", "ssh host {llc}", ". ./settings\n{llc}", "$UNSET/llc", "echo"]
)
def test_a_wrapper_that_hides_its_compiler_is_never_cached(tmp_path, llc, body):
    assert identity(script(tmp_path / "wrapper", body.format(llc=llc, folder=llc.parent))) is None


@pytest.mark.parametrize("preloaded", [False, True])
def test_a_rebuilt_shared_library_is_seen(tmp_path, run, monkeypatch, preloaded):
    cc = shutil.which("cc") if shutil.which("ldd") else None
    cc or pytest.skip("needs cc and ldd")

    def build(source, *flags):
        subprocess.run([cc, "-xc", "-", *flags], input=source, text=True, cwd=tmp_path, check=True)

    for said in ("old", "new"):
        library = "preloaded.so" if preloaded and said == "new" else "libpass.so"
        build(f'const char *said(void) {{ return "{said}"; }}', "-shared", "-fPIC", "-o", library)
        if said == "old":
            main = "int puts(const char *); const char *said(void); int main(void) { puts(said()); }"
            build(main, "-L.", "-lpass", f"-Wl,-rpath,{tmp_path}", "-o", "llc")
            if preloaded:
                monkeypatch.setenv("LD_PRELOAD", str(shutil.copy(tmp_path / library, tmp_path / "preloaded.so")))
        assert run(tmp_path / "llc").strip() == said


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-6], lambda data: data[:12] + b"x" + data[13:]]
)
def test_a_damaged_entry_is_made_again(tmp_path, run, llc, damage):
    first = run(llc)
    [stored] = (tmp_path / "cache").rglob("*.gz")
    stored.write_bytes(damage(stored.read_bytes()))
    assert run(llc) == first


def test_a_failure_is_not_kept_and_a_cache_that_cannot_be_written_is_no_error(tmp_path, run, llc):
    wrapper = script(tmp_path / "wrapper", f'[ -e {tmp_path}/mended ] || exit 1\nexec {llc} "$@"')
    with pytest.raises(CompilerError):
        run(wrapper)
    (tmp_path / "mended").touch()
    (tmp_path / "cache").touch()
    assert run(wrapper)


def test_over_the_limit_what_was_used_longest_ago_goes(tmp_path, monkeypatch):
    monkeypatch.setenv("OPTSCHED_CACHE_LIMIT", "0.01")
    made = []

    def output(number):
        return remembered(tmp_path, number, b"", lambda: made.append(number) or Random(number).randbytes(900).hex())

    for number in range(1, 40):
        for path in tmp_path.rglob("*.gz"):  # a file's time may be too coarse to tell these apart
            os.utime(path, (0, path.stat().st_mtime - 1))
        output(0), output(number)
        assert sum(each.stat().st_size for each in tmp_path.rglob("*.gz")) <= 0.01 * 2**20
    output(38), output(1)
    assert made == [*range(40), 1]
