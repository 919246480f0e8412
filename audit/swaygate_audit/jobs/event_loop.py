"""Running a coroutine from ordinary code, even where an event loop is running, as in a notebook."""

import asyncio
import signal
import threading
from collections.abc import Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

T = TypeVar("T")


def _loop_is_running() -> bool:
    with suppress(RuntimeError):
        return asyncio.get_running_loop().is_running()
    return False


@contextmanager
def interruptible() -> Iterator[None]:
    """Makes Ctrl-C raise. A loop's own handler leaves it to that loop, which we are blocking."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    with ExitStack() as stack:
        if in_main_thread and _loop_is_running() and callable(signal.getsignal(signal.SIGINT)):
            handler = signal.signal(signal.SIGINT, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGINT, handler)
        yield


def run_to_end(coroutine: Coroutine[Any, Any, T]) -> T:
    """Its result. Ctrl-C cancels it, lets it clean up, and then raises `KeyboardInterrupt`."""
    if not _loop_is_running():
        return asyncio.run(coroutine)
    loop = asyncio.new_event_loop()
    task = loop.create_task(coroutine)

    def run_loop() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(asyncio.wait([task]))

    with interruptible(), ThreadPoolExecutor(1) as thread:
        try:
            running = thread.submit(run_loop)
            while not running.done():
                wait([running], timeout=0.1)  # on Windows, Ctrl-C cannot break an endless wait
        finally:
            with suppress(RuntimeError):  # the loop is closed if the task has ended
                loop.call_soon_threadsafe(task.cancel)
    return task.result()
