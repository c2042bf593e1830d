"""Lets Ctrl-C, which Python delivers to the main thread alone, stop work in other threads."""

import sys
import threading


def stop_if_interrupted() -> None:
    """Raise KeyboardInterrupt in a worker thread while the main thread is handling one.

    That is the state of a main thread that waits for its pool after Ctrl-C. Looking at it needs
    no signal handler, which a library has no right to install.
    """
    main = threading.main_thread()
    if threading.current_thread() is main:
        return
    handled: object = sys._current_exceptions().get(main.ident or 0)
    if isinstance(handled, tuple):  # Python 3.11 gives (type, value, traceback).
        handled = handled[1]
    if getattr(threading, "_SHUTTING_DOWN", False):  # The program ended, and waits for its threads.
        handled = getattr(sys, "last_value", None)
    if isinstance(handled, KeyboardInterrupt):
        raise KeyboardInterrupt
