"""Looking at other processes, any of which may end between two questions about it."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeVar

import psutil

Answer = TypeVar("Answer")


def is_alive(process: psutil.Process) -> bool:
    """A zombie has ended, and only waits for someone to notice."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def of_each(
    processes: Iterable[psutil.Process], ask: Callable[[psutil.Process], Answer]
) -> dict[psutil.Process, Answer]:
    """The answers of those that are still there."""
    answers = {}
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            answers[process] = ask(process)
    return answers


def with_descendants(roots: Iterable[psutil.Process]) -> list[psutil.Process]:
    """Parents come before their children."""
    families = of_each(roots, lambda root: root.children(recursive=True))
    return [member for root, descendants in families.items() for member in (root, *descendants)]


def kill_all(processes: Iterable[psutil.Process]) -> list[psutil.Process]:
    """Returns those that were still there."""
    return list(of_each(processes, psutil.Process.kill))
