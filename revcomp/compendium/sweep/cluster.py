"""Handing a sweep's points to Dask: local processes, or a scheduler that is already running."""

import logging
import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager

import dask
from distributed import Client, KilledWorker, LocalCluster, as_completed
from joblib import cpu_count

from .points import Point, Sweep
from .worker import Outcome, Shipment, run_point

CONNECT_TIMEOUT_S = 10


def compute(
    sweep: Sweep,
    points: Sequence[Point],
    files: Mapping[str, bytes],
    receive: Callable[[Point, Outcome], None],
    *,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Call `receive` for each point as it finishes. Dask gives the points of a worker that dies to the others."""
    store = None if scheduler else sweep.folder / "cache"
    shipment, name = Shipment(files, store), f"revcomp-{uuid.uuid4().hex}"
    with _connect(scheduler) if scheduler else _start(min(jobs or cpu_count(), len(points))) as client:
        try:
            client.register_plugin(shipment, name=name)
        except ImportError as error:
            raise ValueError(f"{scheduler}: the scheduler and its workers need revcomp installed ({error})") from None
        try:
            notebook = sweep.notebook
            futures = {
                client.submit(
                    run_point,
                    notebook.name,
                    notebook.text,
                    point.values,
                    point.beside,
                    sweep.installation,
                    store,
                    pure=False,
                ): point
                for point in points
            }
            for future in as_completed(futures, loop=client.loop):
                try:
                    outcome = future.result()
                except KilledWorker:
                    outcome = Outcome(error="every worker that tried this point died, perhaps for lack of memory")
                except CancelledError:
                    raise ValueError("the scheduler has gone away; the same command resumes the sweep") from None
                except Exception as error:  # the worker's own trouble, such as a full disk
                    outcome = Outcome(error=f"{type(error).__name__}: {error}")
                receive(futures.pop(future), outcome)
                future.release()
        finally:
            if scheduler and client.status == "running":
                client.unregister_worker_plugin(name)


@contextmanager
def _connect(address: str) -> Iterator[Client]:
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"--scheduler {address}: no Dask scheduler answers there ({error})") from None
    with client:
        yield client


@contextmanager
def _start(workers: int) -> Iterator[Client]:
    """Workers on this machine, which listen on the loopback interface only."""
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="revcomp-", ignore_cleanup_errors=True))
        # Workers only wait for their kernels, so there is nothing in them to profile.
        stack.enter_context(
            dask.config.set({"distributed.worker.profile.enabled": False, "temporary-directory": scratch})
        )
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,
            silence_logs=logging.CRITICAL,
            death_timeout=120,
        )
        stack.enter_context(cluster)
        yield stack.enter_context(Client(cluster, set_as_default=False))
