"""Builds the corpus, and checks that each stored kernel gives the very code that its front end ships."""

import io
import re
import tarfile

import msgspec

from building.front_ends import compile_source, stated
from building.recipes import Recipe
from building.regions import write_packed
from building.stored_ir import in_older_syntax, with_fusion, with_launch, with_lines_only, without_comments
from optsched.corpus.kernel import INDEX, Kernel, all_kernels, archive_of, kernels_by_name
from optsched.corpus.stored import answers_file, regions_file
from optsched.llvm.compiler import CompilerError, named_llc
from optsched.llvm.triton_llc import SHIPPED_FLAGS

COMPILERS = ("triton", "triton-mir", "llc-22")
# What marks each feature in the shipped assembly, or in the IR.
IN_ASSEMBLY = {
    "matrix": r"\tv_(mfma|wmma)_",
    "agprs": r"\.agpr_count: +[1-9]",
    "spills": r"\.private_segment_fixed_size: +[1-9]",
    "async-copies": r"\t(global_load_lds|global_load_async|tensor_load|buffer_load.* lds\b)",
    "atomics": r"\t((global|buffer|flat)_atomic|ds_add_)",
    "release-acquire": r"\t(buffer_wbl2|buffer_inv|buffer_wbinvl1|global_inv|global_wb)",
    "f64": r"\tv_(add|mul|fmac?|mfma)_f64",
    "dpp": r"\tv_\w+_dpp ",
    "halves": r"\t(v_\w+_sdwa |\w+_d16|v_fma_mix(lo|hi)|v_.*\.[lh]\b)",
}
IN_IR = {
    "hints": r"@llvm\.amdgcn\.(sched\.|iglp)",
    "sched-barrier": r"@llvm\.amdgcn\.sched\.barrier",
    "sched-group-barrier": r"@llvm\.amdgcn\.sched\.group",
    "iglp": r"@llvm\.amdgcn\.iglp",
    "inline-assembly": r"\bcall .* asm ",
}


def build_kernel(recipe: Recipe) -> tuple[Kernel, str]:
    """The kernel's entry in the index, and its IR."""
    compiled = compile_source(recipe)
    from_triton = recipe.source.endswith(".py")
    maker = "triton" if from_triton else "llc-22"
    flags = ("-O3", f"-mcpu={recipe.target}")
    ir = with_lines_only(without_comments(compiled.ir), recipe.source, recipe.function)
    ir = with_launch(with_fusion(ir) if from_triton else ir, compiled.launch, maker)
    # Where llc-22 cannot compile it anyway, Triton's own triple stays, so that it is refused at once.
    if from_triton and _takes("llc-22", older := in_older_syntax(ir, recipe.target), flags):
        ir = older
    shipping_flags = (*flags, *(SHIPPED_FLAGS.get(recipe.target, ()) if from_triton else ()))
    if code_of(named_llc(maker).run(ir, ".ll", shipping_flags)) != code_of(compiled.assembly):
        raise RuntimeError(f"{recipe.name}: the stored IR does not give the code that ships")
    kernel = Kernel(
        name=recipe.name,
        function=recipe.function,
        kind=recipe.kind,
        language=recipe.language,
        target=recipe.target,
        split=recipe.split,
        launch=compiled.launch,
        source=recipe.source,
        constants=recipe.constants,
        options=recipe.options,
        compilers=(maker, *(each for each in COMPILERS if each != maker and _takes(each, ir, flags))),
        flags=shipping_flags,
        registers=stated(compiled.assembly, ".vgpr_count"),
        spill_bytes=stated(compiled.assembly, ".private_segment_fixed_size"),
        features=_features(recipe, ir, compiled.assembly),
    )
    return kernel, ir


def _features(recipe: Recipe, ir: str, assembly: str) -> tuple[str, ...]:
    marks = [(IN_ASSEMBLY, assembly), (IN_IR, ir)]
    found = [name for table, text in marks for name, mark in table.items() if re.search(mark, text)]
    # In Triton, only the ping-pong pass leaves hints, and some of its forms set no priority.
    if "\ts_setprio" in assembly or (recipe.language == "triton" and "hints" in found):
        found.append("pingpong")
    return tuple(found)


def code_of(assembly: str) -> list[str]:
    """The instructions, their labels and the kernel's descriptor, without comments or debug information."""
    lines = (line.partition(";")[0].strip() for line in assembly.partition(".end_amdhsa_kernel")[0].splitlines())
    return [line for line in lines if re.match(r"[a-z]|\.amdhsa_|\.LBB", line)]


def _takes(compiler: str, ir: str, flags: tuple[str, ...]) -> bool:
    try:
        assembly = named_llc(compiler).run(ir, ".ll", flags)
    except CompilerError:
        return False
    # An LLVM takes an intrinsic that it does not know for a function, and drops code for features that it lacks.
    return "s_endpgm" in assembly and not re.search(r"\ts_swap_?pc", assembly)


def store(function: str, built: list[tuple[Kernel, str]], functions: list[str]) -> None:
    """Replaces one function's kernels. The index keeps the order of `functions`, and drops any that is not there."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for kernel, ir in built:
            member = tarfile.TarInfo(f"{kernel.name}.ll")  # with no date or owner, so that a rebuild changes no byte
            member.size = len(ir.encode())
            archive.addfile(member, io.BytesIO(ir.encode()))
    write_packed(archive_of(function), packed.getvalue())

    all_kernels.cache_clear()
    others = [each for each in (all_kernels() if INDEX.exists() else ()) if each.function != function]
    entries = [*others, *(kernel for kernel, _ in built)]
    in_order = [each for name in functions for each in entries if each.function == name]
    INDEX.write_bytes(msgspec.json.Encoder().encode_lines(in_order))
    all_kernels.cache_clear()
    kernels_by_name.cache_clear()
    wanted = {file_of(name) for name in functions for file_of in (archive_of, regions_file, answers_file)}
    for stale in {*INDEX.parent.rglob("*.xz")} - wanted:
        stale.unlink()
