"""Errors that stop a run, problems that do not, and the handling of Ctrl-C."""

import _thread
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

INTERRUPT_RETRY_S = 0.01


class InputError(ValueError):
    """Input that cannot be used. The message is one line that names the cause and the fix."""


@dataclass(frozen=True)
class Problem:
    """A fault in the input that does not stop the run."""

    code: str  # stable and short, such as "dead_channel"
    message: str  # names the cause and the fix


@contextmanager
def propagate_interrupts() -> Iterator[None]:
    """Make Ctrl-C raise KeyboardInterrupt from this block, also if it arrives in compiled code.

    There the signal's handler runs in the next callback into Python. A kernel then raises
    SystemError with the interrupt as its cause, and a ctypes callback or a finalizer discards it.
    """
    previous_hook = sys.unraisablehook

    def resend_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
        if isinstance(unraisable.exc_value, KeyboardInterrupt):
            # Later, because an interrupt inside this hook would be discarded too.
            threading.Timer(INTERRUPT_RETRY_S, _thread.interrupt_main).start()
        else:
            previous_hook(unraisable)

    sys.unraisablehook = resend_interrupt
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause := cause and (cause.__cause__ or cause.__context__):
            if isinstance(cause, KeyboardInterrupt):
                raise KeyboardInterrupt from None
        raise
    finally:
        sys.unraisablehook = previous_hook
