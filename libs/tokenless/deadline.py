"""A time limit on pure Python work, in any thread."""

import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def within(seconds: float, work: Callable[[], T]) -> T:
    """Return what `work` does, or raise `TimeoutError` and stop it. It must hold nothing that needs releasing."""
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:  # noqa: BLE001 - raised again in the caller's thread, if it still waits
            result.set_exception(error)

    worker = threading.Thread(target=run, daemon=True)
    worker.start()
    try:
        return result.result(seconds)
    finally:
        if not result.done() and worker.ident:
            # Signals reach only the main thread; this is the one way to interrupt another.
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(worker.ident), ctypes.py_object(SystemExit))
