"""Working through a suite's rows, several at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed

from neuse_client.evaluation.suite import Row


def for_each_row(
    rows: Iterable[Row], do: Callable[[Row], None], parallel: int, on_row: Callable[[], None], abort: Callable[[], None]
) -> None:
    """After an error or Ctrl-C no row is started, and `abort` must end the calls that the other workers wait in."""
    with ThreadPoolExecutor(parallel) as pool:
        try:
            for future in as_completed([pool.submit(do, row) for row in rows]):
                future.result()
                on_row()
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            abort()
            raise
