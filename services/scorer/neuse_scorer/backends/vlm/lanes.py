"""Frames side by side on a CPU, each on its own share of the cores.

Threads that split one frame wait for each other after every operation, thousands of times a frame.
"""

from __future__ import annotations

import threading
from concurrent.futures import ThreadPoolExecutor

import torch


def open_lanes(count: int) -> ThreadPoolExecutor:
    """Return workers that share this thread's cores among them."""
    threads = torch.get_num_threads()
    all_set = threading.Barrier(count)

    def take_share(_: int) -> None:
        torch.get_num_threads()  # a thread's first call takes the process's number, and would undo the next line
        torch.set_num_threads(max(threads // count, 1))
        all_set.wait()

    lanes = ThreadPoolExecutor(count, thread_name_prefix="neuse-lane")
    list(lanes.map(take_share, range(count)))
    torch.set_num_threads(threads)  # for the threads that are yet to start
    return lanes
