"""`optsched tune`"""

import re
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from optsched.cli.options import INPUT_HELP
from optsched.cli.output import BAD_INPUT, INTERRUPTED, say
from optsched.cli.real_compilers import COMPILER_HELP
from optsched.core.errors import Failure, InputError
from optsched.inputs.options import LoadOptions
from optsched.inputs.real_compilers import CORPUS, with_compilers
from optsched.running.options import RunOptions

if TYPE_CHECKING:
    from optsched.analysis.tune import TuneOptions, Tuning
    from optsched.analysis.tune.search import Subject


def command(
    loading: LoadOptions,
    running: RunOptions,
    inputs: Annotated[
        list[Path] | None, Argument(metavar="[INPUT]...", help=f"{INPUT_HELP}  [default: corpus]")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", dir_okay=False, help="[default: tuned.json, or tuned.flags]"),
    ] = None,
    strategy: Annotated[
        str, Option(metavar="NAME|FILE", help=f"What to tune: a strategy, a file of parameters, {COMPILER_HELP}.")
    ] = "coexec",
    flags: Annotated[
        list[str] | None,
        Option("--flag", metavar="-NAME[=A,B|=LOW..HIGH]", help="A compiler's flag to search.  [default: scheduling]"),
    ] = None,
    aim: Annotated[
        Literal["order", "compiled"] | None,
        Option(help="The order's gap, or the compiled loop's time.  [default: compiled for a compiler]"),
    ] = None,
    trials: Annotated[int, Option(metavar="N", min=1, help="Trials in all, with those of earlier runs.")] = 100,
    held_out: Annotated[
        float, Option(metavar="SHARE", min=0, max=0.9, help="The share of functions that the search does not see.")
    ] = 0.3,
    sample: Annotated[int, Option(metavar="N", min=1, help="The most kernels of the corpus to train on.")] = 40,
    format: Annotated[Literal["table", "markdown", "json"], Option("--format", help="How to print it.")] = "table",
    cache: Annotated[bool, Option(help="Reuse and keep the optima and the compilations.")] = True,
) -> None:
    """Search a strategy's parameters or a compiler's flags, and test the best on kernels that the search did not see.

    The trials are kept beside the output, in a file ending in .study, and a rerun goes on from them.
    """
    import msgspec

    from optsched.analysis.tune import TuneOptions
    from optsched.analysis.tune.compiled import CompiledTuning, tune_compiled
    from optsched.analysis.tune.flags import Flags, flags_of
    from optsched.analysis.tune.split import sampled_paths
    from optsched.cli.reporting import TerminalObserver
    from optsched.formats.files import write_text
    from optsched.formats.json_text import json_text
    from optsched.report import layout
    from optsched.report.tuning import does_harm, tuning_blocks
    from optsched.strategy import check_parameter_output, load_strategy, save_parameters, strategy_name

    loading, real = with_compilers(loading, [strategy])
    if flags and not real:
        raise InputError(f"--flag is for a real compiler, such as --strategy build/bin/llc, and {strategy} is none")
    output = output or Path("tuned.flags" if real else "tuned.json")
    (_check_flag_file if real else check_parameter_output)(output)
    compiled = aim == "compiled" if aim else bool(real)
    subject = flags_of(loading, flags or [], compiled=compiled) if real else load_strategy(strategy)
    options = TuneOptions(trials, held_out, output.with_suffix(".study"))
    paths = sampled_paths(inputs or [CORPUS], sample, running.seed, ir=compiled or bool(real))
    tuning: Tuning | CompiledTuning
    if compiled:
        tuning = tune_compiled(subject, paths, options, loading, running.seed, TerminalObserver())
        failures = _said(tuning.left_out)
    else:
        tuning, failures = _for_the_order(subject, paths, options, loading, running)
    if isinstance(subject, Flags):
        chosen = tuning.parameters["flags"]
        write_text(output, f"{shlex.join(chosen)}\n")
        name, last = strategy, [*subject.notes, f"Wrote {output}, with the flags: {shlex.join(chosen) or 'none'}"]
    else:
        save_parameters(output, strategy, tuning.parameters)
        use = f"Use them with --strategy {shlex.quote(str(output))}"
        name, last = strategy_name(strategy), [use if tuning.changes and not does_harm(tuning) else f"Wrote {output}"]
    if format == "json":
        sys.stdout.write(json_text(msgspec.to_builtins(tuning), expand=2))
    else:
        blocks = [*tuning_blocks(name, tuning), *last]
        sys.stdout.write((layout.markdown if format == "markdown" else layout.terminal)(blocks))
    if tuning.interrupted or failures:
        sys.exit(INTERRUPTED if tuning.interrupted else BAD_INPUT)


def _for_the_order(
    subject: "Subject", paths: list[Path], options: "TuneOptions", loading: LoadOptions, running: RunOptions
) -> tuple["Tuning", list[Failure]]:
    from optsched.analysis.tune import tune
    from optsched.analysis.tune.flags import Flags
    from optsched.cli.reporting import TerminalObserver
    from optsched.inputs.load import load_inputs

    if isinstance(subject, Flags):  # the regions must be those of this very compiler
        program = "triton-mir" if subject.compiler.in_triton else subject.compiler.command[0]
        program = "triton" if subject.compiler.shipping else program
        loading = replace(loading, llc=shlex.join([program, *subject.reader.flags]), programs=())
    loaded = load_inputs(paths, loading)
    failures = _said(loaded.failures)
    if not loaded.regions:
        raise InputError(loaded.failures[0].message) if loaded.failures and not failures else SystemExit(BAD_INPUT)
    if unread := len(loaded.failures) - len(failures):
        say(f"Left out, as they do not compile: {unread} kernels of the corpus")
    with (observer := TerminalObserver()):
        return tune(subject, loaded.regions, options, replace(running, cache=loading.cache), observer), failures


def _said(failures: list[Failure]) -> list[Failure]:
    """Those that are errors. Parts of the corpus need a recent LLVM."""
    from optsched.corpus.selection import names_corpus

    errors = [each for each in failures if not names_corpus(Path(each.input))]
    for each in errors:
        say(f"error: {each.message}")
    return errors


def _check_flag_file(output: Path) -> None:
    from optsched.formats.files import read_text

    if output.suffix.lower() != ".flags":
        raise InputError("the name of a file of flags must end in .flags", output)
    if output.exists() and not re.fullmatch(r"(-.*)?\s*", read_text(output)):
        raise InputError("it exists and is no line of flags, so it is not overwritten", output)
