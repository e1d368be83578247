"""Ctrl-C is a clean stop wherever it arrives."""

import ctypes
import signal
import subprocess
import sys
import time

import pytest

from robot_audition.errors import propagate_interrupts

# The kernel raises the signal itself, so that it is pending when the result is boxed.
SCRIPT = """
import signal
import numpy as np
from numba import types
from robot_audition.cli.main import app, main
from robot_audition.kernels import kernel

raise_signal = types.ExternalFunction("raise", types.int32(types.int32))
SIGNAL_NUMBER = int(signal.{name})

@kernel
def return_array_after_signal():
    raise_signal(SIGNAL_NUMBER)
    return np.empty(1)

@app.command("probe")
def run_probe():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    return_array_after_signal()
    print("continued")

main()
"""


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_signal_in_a_kernel_ends_the_command_without_a_traceback(name):
    command = [sys.executable, "-c", SCRIPT.format(name=name), "probe"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (result.returncode, result.stdout, result.stderr) == (130, "", "")


def test_interrupt_discarded_by_a_ctypes_callback_is_raised_again():
    def raise_interrupt():
        raise KeyboardInterrupt

    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), propagate_interrupts():
            ctypes.CFUNCTYPE(None)(raise_interrupt)()
            for _ in range(3000):
                time.sleep(0.01)
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def test_other_errors_pass_through():
    with pytest.raises(SystemError, match="unrelated"), propagate_interrupts():
        raise SystemError("unrelated") from ValueError()
