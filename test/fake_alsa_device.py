"""A real ALSA device that plays samples from a file, for tests in a child process."""

import ctypes.util
import importlib.util
import os

import numpy as np
import pytest

needs_portaudio = pytest.mark.skipif(
    not (ctypes.util.find_library("portaudio") and importlib.util.find_spec("sounddevice")),
    reason="needs libportaudio2 and sounddevice",
)


def create_fake_alsa_device(folder, samples):
    """The environment in which the default input, also named `virtual`, gives `samples` once.

    Open it with as many channels as `samples` has, at their rate.
    """
    np.asarray(samples, "<f4").tofile(folder / "card.raw")
    (folder / "alsa.conf").write_text(
        "pcm.virtual { type file; slave.pcm { type null }; format raw\n"
        f'  file "/dev/null"; infile "{folder}/card.raw" }}\n'
        'pcm.default "virtual"\n'  # PortAudio aborts where there is no default
    )
    return {**os.environ, "ALSA_CONFIG_PATH": str(folder / "alsa.conf")}
