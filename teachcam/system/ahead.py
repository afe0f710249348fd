"""Working ahead on several threads, for a reader that takes the results in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
SPARE_ITEMS = 2  # so that a thread which finishes has its next one waiting


def worked_ahead(
    work: Callable[[Item], Outcome], items: Iterable[Item], threads: int
) -> Generator[tuple[Item, Future[Outcome]], None, None]:
    """Each item with its work, of which only a few are ahead of the reader. Closing it drops what has not begun.

    If `items` fails, those before the failure are given first.
    """
    pool = ThreadPoolExecutor(threads, "ahead")
    waiting: deque[tuple[Item, Future[Outcome]]] = deque()
    try:
        try:
            for item in items:
                waiting.append((item, pool.submit(work, item)))
                if len(waiting) > threads + SPARE_ITEMS:
                    yield waiting.popleft()
        except Exception:
            yield from waiting
            raise
        yield from waiting
    finally:
        pool.shutdown(cancel_futures=True)
