"""The processes that a test has started. They come and go while it looks, so no test asks a list of them directly."""

import psutil

from morpheus_ray.other_processes import is_alive, of_each


def descendants():
    return psutil.Process().children(recursive=True)


def command_of(process):
    """Empty once it has ended."""
    try:
        return " ".join(process.cmdline())
    except psutil.Error:
        return ""


def running(text, among=None):
    """Those with this in their command line."""
    return [process for process in (descendants() if among is None else among) if text in command_of(process)]


def survivors(processes):
    """The command lines of those that have not ended."""
    return list(of_each(filter(is_alive, processes), psutil.Process.cmdline).values())


def sockets_of(processes):
    return [each for sockets in of_each(processes, psutil.Process.net_connections).values() for each in sockets]
