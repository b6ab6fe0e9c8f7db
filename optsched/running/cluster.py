"""Runs tasks on a Dask cluster."""

import sys
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import packages_distributions
from itertools import islice
from typing import Any, TypeVar

from optsched.core.errors import OptschedError
from optsched.strategy.neighbours import neighbour_modules
from optsched.strategy.shipped import PACKAGE, allow_alias, is_shipped_module

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

CONNECT_SECONDS = 10
_IN_FLIGHT = 256  # at least; tasks wait here, so that the scheduler does not hold a whole corpus


def run_on_cluster(
    work: Callable[[Task], Outcome],
    tasks: Iterator[tuple[int, Task]],
    address: str,
    user_code: Iterable[object],
    announce: Callable[[str], None],
) -> Iterator[tuple[int, Outcome | str]]:
    """Each task's number and outcome, as they finish; in place of an outcome, why Dask gave it up.

    Dask runs a lost worker's tasks again elsewhere. `user_code` holds the objects of `work` whose modules a worker may
    be unable to import.
    """
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise OptschedError('--cluster needs Dask: run `pip install ".[cluster]"` in a clone of optsched') from None
    packed = _pack(work, user_code)
    try:
        client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise OptschedError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        threads = sum(client.nthreads().values())
        if not threads:
            announce(f"{address} has no workers yet; waiting for one.")
        numbers: dict[Any, int] = {}
        finished: Any = as_completed(loop=client.loop)  # type: ignore[no-untyped-call]

        def submit(count: int) -> None:
            for number, task in islice(tasks, count):
                # As bytes, or Dask would search the task for futures. Not pure: results depend on the clock.
                future = client.submit(_run_packed, packed, _pack(task, ()), pure=False)
                numbers[future] = number
                finished.add(future)

        submit(max(_IN_FLIGHT, 4 * threads))
        for future in finished:
            try:
                outcome = future.result()
            except Exception as error:  # whatever a worker raised, or Dask's KilledWorker
                outcome = f"the cluster gave {type(error).__name__}: {error}"
            yield numbers.pop(future), outcome
            future.release()
            if client.status != "running":
                break
            submit(1)


def _pack(item: object, user_code: Iterable[object]) -> bytes:
    import cloudpickle  # type: ignore[import-untyped]

    names = {type(each).__module__ for each in user_code}
    names |= neighbour_modules() if names else set()
    installed = {"optsched", "builtins", *(packages_distributions() if names else ())} - {PACKAGE}
    loose = [sys.modules[name] for name in names & sys.modules.keys() if name.partition(".")[0] not in installed]
    loose = [each for each in loose if not is_shipped_module(each)]
    for module in loose:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(item))
    except Exception as error:  # a user's object may raise anything
        raise OptschedError(f"a strategy cannot be sent to the cluster: {error}") from None
    finally:
        for module in loose:
            cloudpickle.unregister_pickle_by_value(module)


def _run_packed(work: bytes, task: bytes) -> object:
    import pickle

    from optsched.solver.driver import warm_up

    warm_up()
    allow_alias()  # for a run whose own `heuristics` hid ours
    return pickle.loads(work)(pickle.loads(task))
