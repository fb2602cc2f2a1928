"""A ``map`` that sends work in chunks."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, as_completed
from functools import partial
from multiprocessing.pool import Pool
from typing import Any

from ..limits import whole
from .calls import Failure, attempt
from .scoop_link import worker_count
from .scoop_pool import map_as_completed

# A chunk this long makes its message cheap; a longer one only risks more if the run is killed.
CHUNK_SECONDS = 0.02
_CHUNKS_PER_WORKER = 4
_UNTIMED_CHUNKS_PER_WORKER = 16
_MOST_SINGLES_PER_WORKER = 128


class ChunkedMap:
    """Wrap SCOOP's ``futures.map``, a ``multiprocessing`` pool's ``map`` or an executor's ``map``.

    ``toolbox.register("map", dl.ChunkedMap(futures.map))``

    Results come as a list, in order. Chunks are sized from how long the last call's items took:
    cheap ones travel in bulk and dear ones alone, and chunks shrink towards the end of a batch, so
    that no worker is left with a long tail.

    :param map_: The map to wrap.
    :param workers: How many there are; by default SCOOP's count, or else the machine's cores.
    """

    def __init__(self, map_: Callable, workers: int | None = None) -> None:
        if not callable(map_):
            raise TypeError(f"ChunkedMap takes a map function, such as pool.map, not {map_!r}.")
        self._map = unordered(map_) or map_
        self._workers = None if workers is None else whole("workers", workers)
        self._seconds_each: float | None = None

    def __call__(self, function: Callable, *iterables: Iterable) -> list:
        finished = dict(self._finished_chunks(function, iterables))
        results = [result for number in range(len(finished)) for result in finished[number]]
        return [result.throw() if isinstance(result, Failure) else result for result in results]

    def stream(self, function: Callable, *iterables: Iterable) -> Iterator:
        """Yield results as they finish, in any order, with a Failure for each call that raised."""
        for _, results in self._finished_chunks(function, iterables):
            yield from results

    def _finished_chunks(
        self, function: Callable, iterables: tuple[Iterable, ...]
    ) -> Iterator[tuple[int, list]]:
        calls, seconds = list(zip(*iterables, strict=False)), 0.0
        for number, results, took in self._map(
            partial(_run_chunk, function), list(enumerate(self._chunks(calls)))
        ):
            seconds += took
            self._seconds_each = seconds / len(calls)
            yield number, results

    def _chunks(self, calls: list[tuple]) -> list[list[tuple]]:
        workers = self._workers or getattr(sys.modules.get("scoop"), "SIZE", None) or os.cpu_count() or 1
        if self._seconds_each is None:
            # Untimed items may be dear, so they go alone unless that would take too many messages.
            few = len(calls) <= _MOST_SINGLES_PER_WORKER * workers
            largest = smallest = 1 if few else len(calls) // (_UNTIMED_CHUNKS_PER_WORKER * workers)
        else:
            largest = max(1, int(CHUNK_SECONDS / max(self._seconds_each, 1e-9)))
            smallest = max(1, min(largest // 10, len(calls) // (_CHUNKS_PER_WORKER * workers)))
        chunks, start = [], 0
        while start < len(calls):
            size = max(smallest, min(largest, (len(calls) - start) // (_CHUNKS_PER_WORKER * workers)))
            chunks.append(calls[start : start + size])
            start += size
        return chunks


def _run_chunk(function: Callable, chunk: tuple[int, list[tuple]]) -> tuple[int, list[Any], float]:
    (number, calls), began = chunk, time.perf_counter()
    return number, [attempt(function, *args) for args in calls], time.perf_counter() - began


def unordered(map_: Callable) -> Callable | None:
    """The form of a known parallel map that holds no finished result back behind a slow one."""
    owner, scoop = getattr(map_, "__self__", None), sys.modules.get("scoop.futures")
    if isinstance(owner, Pool):
        return owner.imap_unordered
    if isinstance(owner, Executor):
        return partial(_as_completed, owner)
    if scoop is not None and map_ is scoop.map and worker_count() > 1:
        return map_as_completed
    return None


def _as_completed(executor: Executor, function: Callable, items: Iterable) -> Iterator:
    futures = [executor.submit(function, item) for item in items]
    try:
        yield from (future.result() for future in as_completed(futures))
    finally:
        for future in futures:
            future.cancel()
