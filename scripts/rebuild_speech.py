"""Rebuilds the bundled voices from Debian's packages. Needs apt-get and `pip install G722`."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from G722 import G722
from scipy import signal

from robot_audition.simulation.speech_corpus import BUNDLED_SPEECH_DIRECTORY, RATE_HZ, trim_pauses

DURATION_S = 62  # of each voice: five of them stay under 2 MB
# Each voice reads other prompts, so that no two say the same thing.
PROMPTS = {
    "1-en": ("en_US_f_Allison", ["demo-instruct"]),
    "2-it": ("it_IT_m_Carlo", ["demo-congrats", "demo-echotest", "demo-abouttotry", "dir-intro"]),
    "3-fr": ("fr_CA_f_June", ["priv-callee-options", "vm-msginstruct", "vm-options"]),
    "5-ru": ("ru_RU_f_IvrvoiceRU", ["basic-pbx-ivr-main", "screen-callee-options", "vm-options"]),
}
PACKAGES = [f"asterisk-core-sounds-{name[2:]}-g722" for name in PROMPTS] + ["pocketsphinx-testdata"]


def save_voice(name: str, recordings: list[np.ndarray]) -> None:
    samples = trim_pauses(np.concatenate(recordings).astype(np.float32))[: DURATION_S * RATE_HZ]
    samples *= 0.8 / np.abs(samples).max()
    soundfile.write(
        BUNDLED_SPEECH_DIRECTORY / f"{name}.ogg", samples, RATE_HZ, compression_level=0.55
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as work_directory:
        subprocess.run(["apt-get", "download", *PACKAGES], cwd=work_directory, check=True)
        for package in Path(work_directory).glob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", package, work_directory], check=True)
        data_directory = Path(work_directory) / "usr/share"
        for name, (talker, prompts) in PROMPTS.items():
            files = [
                data_directory / "asterisk/sounds" / talker / f"{prompt}.g722" for prompt in prompts
            ]
            save_voice(
                name, [np.array(G722(RATE_HZ, 64_000).decode(f.read_bytes())) for f in files]
            )
        readings = sorted(data_directory.glob("pocketsphinx/test/data/librivox/*.wav"))
        # These have an offset and a rumble, which would hide their pauses.
        high_pass = signal.butter(4, 70, "highpass", fs=RATE_HZ, output="sos")
        save_voice(
            "4-en", [signal.sosfiltfilt(high_pass, soundfile.read(file)[0]) for file in readings]
        )


if __name__ == "__main__":
    main()
