"""Calling a function for many arguments, on several cores."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, TypeVar

import joblib

T = TypeVar("T")


def parallel_map(
    function: Callable[..., T],
    arguments: Iterable[Sequence[Any]],
    *,
    jobs: int | None = None,
    batch_size: int | Literal["auto"] = "auto",
) -> Iterator[T]:
    """`function(*each)` for each of `arguments`, in their order. The workers start before this returns.

    Parameters
    ----------
    jobs : the number of worker processes, each with one thread; one a core by default. With 1, this process works.
    batch_size : how many calls a worker takes at a time
    """
    warnings.filterwarnings("ignore", "A worker stopped while")  # loky renews a grown worker, and loses no job
    with joblib.parallel_config("loky", n_jobs=jobs or joblib.cpu_count(), inner_max_num_threads=1):
        # Without max_nbytes=None, large arrays reach the workers read-only, and numba compiles anew for those.
        pool = joblib.Parallel(return_as="generator", max_nbytes=None, batch_size=batch_size)
        return pool(joblib.delayed(function)(*each) for each in arguments)
