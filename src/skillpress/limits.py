"""A cap on time and memory for code that a source supplies. Jinja's sandbox has neither."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

MAX_SECONDS = 2
MAX_BYTES = 256 << 20


@contextmanager
def limited() -> Iterator[None]:
    """Raises `TimeoutError` or `MemoryError` in the block. Windows offers no way to do either."""
    with ExitStack() as restore:
        if sys.platform != "win32":
            _cap_time(restore)
        if sys.platform == "linux":
            _cap_memory(restore)
        yield


def _cap_time(restore: ExitStack) -> None:
    import signal
    import threading

    def stop(*_: object) -> None:
        raise TimeoutError(f"it ran for over {MAX_SECONDS} seconds")

    if threading.current_thread() is threading.main_thread():
        # Processor time, so that a busy machine fails no template. Repeated, in case it is caught.
        restore.callback(signal.signal, signal.SIGPROF, signal.signal(signal.SIGPROF, stop))
        restore.callback(signal.setitimer, signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_PROF, MAX_SECONDS, 0.5)


def _cap_memory(restore: ExitStack) -> None:
    import resource

    with open("/proc/self/statm") as statm:
        in_use = int(statm.read().split()[0]) * resource.getpagesize()
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    if soft == resource.RLIM_INFINITY:
        restore.callback(resource.setrlimit, resource.RLIMIT_AS, (soft, hard))
        resource.setrlimit(resource.RLIMIT_AS, (in_use + MAX_BYTES, hard))
