"""For programs that use Triton: faster assembly for each kernel, and fewer configurations to time."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from optsched.apply.assembly.options import SearchOptions
from optsched.core.code import Launch
from optsched.core.errors import InputError
from optsched.inputs.options import LoadOptions
from optsched.running.cache import digest
from optsched.solver.options import SOLVER_VERSION

log = logging.getLogger(__name__)

Metadata = dict[str, Any]
Stage = Callable[[Any, Metadata], Any]


def enable(seconds: float = 3.0, *, lift: Iterable[str] = (), seed: int = 0) -> None:
    """Optimise each AMD kernel that Triton compiles from now on, searching for at most so many seconds on each."""
    options = SearchOptions(seconds, seed, lifted=frozenset(lift))
    disable()
    _runtime().add_stages_inspection_hook = _Hook(options, _runtime().add_stages_inspection_hook)
    if not log.level:
        log.setLevel(logging.INFO)
    if not log.hasHandlers():
        log.addHandler(logging.StreamHandler())


def disable() -> None:
    """Go back to Triton's stock code, and to any hook that was there before."""
    if isinstance(hook := _runtime().add_stages_inspection_hook, _Hook):
        _runtime().add_stages_inspection_hook = hook.earlier


def pruner(kernel: Any, keep: int = 3) -> Callable[..., list[Any]]:
    """An `early_config_prune` for `triton.autotune`. It keeps the configurations of `kernel` that `rank` puts first.

    One that cannot be compiled or timed here is kept as well, for the autotuner to deal with.
    """
    if keep < 1:
        raise InputError(f"at least one configuration must be kept, not {keep}")

    def prune(configs: Sequence[Any], arguments: Mapping[str, Any], **keywords: Any) -> list[Any]:
        from optsched.analysis.rank import ranked  # slow to import

        if len(configs) <= keep:
            return list(configs)
        timed, unknown = {}, []
        for number, config in enumerate(configs):
            try:
                with _stock_code():  # only those that are kept are worth a search
                    asked = {"grid": (1,), **keywords, **config.all_kwargs(), "warmup": True}
                    timed[str(number)] = _timed(kernel.run(*arguments.values(), **asked))
            except Exception as error:  # whatever the compiler raises
                log.debug("optsched: %s is not ranked: %s", config, error)
                unknown.append(config)
        order = ranked(list(timed.values()), list(timed)) if timed else ()
        best = [configs[int(each.name)] for each in order if not each.final.cannot_launch][:keep]
        return best + unknown or list(configs)

    return prune


class _Hook:
    """Triton calls it with no arguments at each launch, for its cache key, and with the stages of each compilation."""

    def __init__(self, options: SearchOptions, earlier: Callable[..., Any] | None) -> None:
        self._options, self.earlier = options, earlier
        self._key = digest(
            "optsched", version("optsched"), SOLVER_VERSION, options.time_limit, options.seed, options.lifted
        )

    def __call__(self, *arguments: Any) -> tuple[str, str] | None:
        if not arguments:
            key, checksum = self.earlier() if self.earlier else ("", "")
            return key + self._key, f"{checksum}{self._key}"
        if self.earlier:
            self.earlier(*arguments)
        stages: dict[str, Stage] = arguments[1]
        if stock := stages.get("amdgcn"):
            stages["amdgcn"] = lambda source, metadata: self._faster(stock(source, metadata), metadata, stages["hsaco"])
        return None

    def _faster(self, stock: str, metadata: Metadata, assemble: Stage) -> str:
        began, name = time.monotonic(), metadata.get("name", "")
        try:
            from optsched.apply.assembly.run import rewrite_assembly  # slow to import
            from optsched.report.rewritten import in_one_line

            launch, options = Launch(metadata["num_warps"], metadata["shared"]), self._options
            loading = LoadOptions(llc="none")  # Triton's own assembler has the last word
            text, applied = rewrite_assembly(
                stock, loading, options, entry=launch, seconds=options.time_limit, announce=log.info
            )
            if applied.interrupted:
                raise KeyboardInterrupt
            if text != stock:
                assemble(text, dict(metadata))
            log.info("optsched: %s: %s (%.1f s)", name, in_one_line(applied), time.monotonic() - began)
        except Exception as error:  # nothing of ours may stop the user's program
            log.warning("optsched: %s: stock code, after an error: %s", name, " ".join(str(error).split()))
            return stock
        return text


def _timed(compiled: Any) -> Any:
    from optsched.analysis.rank import candidates_of
    from optsched.formats.triton_ir import useful_share
    from optsched.inputs.kernels import KernelText

    launch = Launch(compiled.metadata.num_warps, compiled.metadata.shared)
    text = KernelText(Path("amdgcn"), compiled.asm["amdgcn"], launch, useful_share(compiled.asm.get("ttgir", "")))
    return candidates_of(text, LoadOptions())[0]


@contextmanager
def _stock_code() -> Iterator[None]:
    hook = _runtime().add_stages_inspection_hook
    disable()
    try:
        yield
    finally:
        _runtime().add_stages_inspection_hook = hook


def _runtime() -> Any:
    try:
        from triton import knobs
    except ImportError:
        raise InputError("Triton is not installed, or is too old to have hooks") from None
    if not hasattr(knobs.runtime, "add_stages_inspection_hook"):
        raise InputError("this Triton has no hook for its stages; give its .amdgcn files to `optsched apply`")
    return knobs.runtime
