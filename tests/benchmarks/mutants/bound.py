"""A limit on CPU time, for edits that make a loop endless."""

import ctypes
import threading
import time
from contextlib import contextmanager


@contextmanager
def cpu_limit(seconds):
    """Raises TimeoutError once the block has used so much CPU time. It works on Windows too."""
    deadline = time.process_time() + seconds
    thread = threading.get_ident()
    finished, expired = threading.Event(), threading.Event()

    def watch():
        while not finished.wait(0.1):
            if time.process_time() > deadline:
                expired.set()
                # Signals and `interrupt_main` reach only the main thread, and a process that was
                # started in the background ignores SIGINT.
                interrupt = ctypes.py_object(KeyboardInterrupt)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), interrupt)
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        try:
            yield
        finally:
            finished.set()
            watcher.join()
    except KeyboardInterrupt:
        if not expired.is_set():
            raise
    if expired.is_set():
        raise TimeoutError
