"""For programs that use Triton: faster assembly for each kernel, and fewer configurations to time."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.metadata import version
from pathlib import Path
from typing import Any

from optsched.apply.assembly.options import SearchOptions, marks_named
from optsched.core.code import Launch
from optsched.core.errors import InputError
from optsched.inputs.options import LoadOptions
from optsched.running.cache import digest
from optsched.solver.options import SOLVER_VERSION, SolveOptions

log = logging.getLogger(__name__)

Metadata = dict[str, Any]
Stage = Callable[[Any, Metadata], Any]

_hooks: list["_Hook"] = []  # the one that is on, if any
_wants_stock = ContextVar("wants_stock", default=False)


def enable(seconds: float = 3.0, *, lift: Iterable[str] = (), seed: int = 0, recompile: float = 0) -> None:
    """Optimise each AMD kernel that Triton compiles from now on, searching for at most so many seconds on each.

    With `recompile`, one that spills or is near another wave is compiled again first, with so many seconds for a solve.
    """
    options = SearchOptions(seconds, seed, lifted=marks_named(lift))
    solving = SolveOptions(recompile, seed=seed) if recompile else None
    disable()
    _hooks.append(hook := _Hook(options, solving, _runtime().add_stages_inspection_hook))
    _runtime().add_stages_inspection_hook = hook
    _show_log()


def disable() -> None:
    """Go back to Triton's stock code, and to any hook that was there before."""
    while _hooks:
        hook = _hooks.pop()
        hook.is_on = False  # a later hook may go on calling it
        if _runtime().add_stages_inspection_hook is hook:
            _runtime().add_stages_inspection_hook = hook.earlier


def pruner(kernel: Any, keep: int = 3) -> Callable[..., list[Any]]:
    """An `early_config_prune` for `triton.autotune`. It keeps the configurations of `kernel` that `rank` puts first.

    One that cannot be compiled or timed here is kept as well, for the autotuner to deal with.
    """
    if keep < 1:
        raise InputError(f"at least one configuration must be kept, not {keep}")
    _show_log()

    def prune(configs: Sequence[Any], arguments: Mapping[str, Any], **keywords: Any) -> list[Any]:
        from optsched.analysis.rank.ranks import ranked  # slow to import

        if len(configs) <= keep:
            return list(configs)
        timed, unknown, cause = {}, [], ""
        for number, config in enumerate(configs):
            try:
                with _stock_code():  # only those that are kept are worth a search
                    asked = {"grid": (1,), **keywords, **config.all_kwargs(), "warmup": True}
                    timed[str(number)] = _timed(kernel.run(*arguments.values(), **asked))
            except Exception as error:  # whatever the compiler raises
                log.debug("optsched: %s is not ranked: %s", config, error)
                unknown.append(config)
                cause = f"; {len(unknown)} could not be ranked, the last because: {_in_one_line(error)}"
        order = ranked(list(timed.values()), list(timed)) if timed else ()
        best = [configs[int(each.name)] for each in order if not each.final.cannot_launch][:keep]
        kept = best + unknown or list(configs)
        log.info("optsched: kept %d of %d configurations%s", len(kept), len(configs), cause)
        return kept

    return prune


class _Hook:
    """Triton calls it with no arguments at each launch, for its cache key, and with the stages of each compilation."""

    def __init__(
        self, options: SearchOptions, solving: SolveOptions | None, earlier: Callable[..., Any] | None
    ) -> None:
        self._options, self._solving, self.earlier, self.is_on = options, solving, earlier, True
        self._thread = threading.local()
        asked = options.time_limit, options.seed, options.lifted, solving and solving.time_limit
        self._key = digest("optsched", version("optsched"), SOLVER_VERSION, *asked)

    def __call__(self, *arguments: Any) -> tuple[str, str] | None:
        is_on = self.is_on and not _wants_stock.get()
        if not any(arguments):
            key, checksum = self.earlier() if self.earlier else ("", "")
            self._thread.gave_key = is_on
            return (key + self._key, f"{checksum}{self._key}") if is_on else (key, checksum)
        if self.earlier:
            self.earlier(*arguments)
        stages: dict[str, Stage] = arguments[1]
        # The key decides, so that each entry of the cache holds what its key stands for.
        if (stock := stages.get("amdgcn")) and getattr(self._thread, "gave_key", False):
            stages["amdgcn"] = lambda ir, metadata: self._faster(ir, stock(ir, metadata), metadata, stages["hsaco"])
        elif stock and is_on:
            log.warning("optsched: stock code, since Triton did not ask for the hook's cache key")
        return None

    def _faster(self, ir: str, stock: str, metadata: Metadata, assemble: Stage) -> str:
        began, name = time.monotonic(), metadata.get("name", "")
        try:
            from optsched.apply.check.wait_states import TARGETS  # slow to import

            if (target := metadata["target"].arch) not in TARGETS:
                log.info("optsched: %s: stock code, since %s is none of %s", name, target, ", ".join(TARGETS))
                return stock
            from optsched.apply.assembly.run import rewrite_assembly  # slow to import
            from optsched.report.applied import kernel_in_one_line

            launch, options = Launch(metadata["num_warps"], metadata["shared"]), self._options
            loading = LoadOptions(llc="none")  # Triton's own assembler has the last word
            found = None
            if self._solving:
                from optsched.apply.mir.in_triton import recompiled

                found = recompiled(ir, stock, metadata, self._solving, options, log.info)
            text, applied = found or rewrite_assembly(
                stock, loading, options, entry=launch, seconds=options.time_limit, announce=log.info
            )
            if applied.interrupted:
                raise KeyboardInterrupt
            if text != stock:
                assemble(text, dict(metadata))
            log.info("optsched: %s: %s (%.1f s)", name, kernel_in_one_line(applied), time.monotonic() - began)
        except Exception as error:  # nothing of ours may stop the user's program
            log.warning("optsched: %s: stock code, after an error: %s", name, _in_one_line(error))
            return stock
        return text


def _timed(compiled: Any) -> Any:
    from optsched.analysis.rank.ranks import candidates_of
    from optsched.formats.triton_ir import useful_share
    from optsched.inputs.kernels import KernelText

    launch = Launch(compiled.metadata.num_warps, compiled.metadata.shared)
    text = KernelText(Path("amdgcn"), compiled.asm["amdgcn"], launch, useful_share(compiled.asm.get("ttgir", "")))
    return candidates_of(text, LoadOptions())[0]


@contextmanager
def _stock_code() -> Iterator[None]:
    """For this thread alone."""
    token = _wants_stock.set(True)
    try:
        yield
    finally:
        _wants_stock.reset(token)


def _in_one_line(error: Exception) -> str:
    return " ".join(str(error).split()) or type(error).__name__


def _show_log() -> None:
    if not log.level:
        log.setLevel(logging.INFO)
    if not log.hasHandlers():
        log.addHandler(handler := logging.StreamHandler())
        handler.addFilter(lambda _: not logging.getLogger("optsched").hasHandlers())  # if it is set up later


def _runtime() -> Any:
    try:
        from triton import knobs
    except ImportError:
        raise InputError("Triton is not installed, or is too old to have hooks") from None
    if not hasattr(knobs.runtime, "add_stages_inspection_hook"):
        raise InputError("this Triton has no hook for its stages; give its .amdgcn files to `optsched apply`")
    return knobs.runtime
