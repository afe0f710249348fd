"""A few short sounds, made here and played by the system's own player."""

import shutil
import sys
import wave
from pathlib import Path

import numpy as np

from teachcam.errors import UserError
from teachcam.system.desktop_program import run_desktop_program
from teachcam.system.files import scratch_folder

RATE = 44100
# Each note is its pitch in hertz, its seconds, and how fast it dies away.
SOUNDS = {
    "chime": ((784, 0.18, 5), (1175, 0.5, 7)),
    "beep": ((1000, 0.25, 0),),
    "alarm": ((960, 0.2, 0), (720, 0.2, 0)) * 3,
}
_PLAYERS = ("afplay",) if sys.platform == "darwin" else ("paplay", "pw-play", "aplay")


def play(name: str) -> None:
    """Returns when it is over."""
    with scratch_folder() as folder:
        _write(name, path := folder / f"{name}.wav")
        if sys.platform == "win32":
            import winsound

            try:
                winsound.PlaySound(str(path), winsound.SND_FILENAME | winsound.SND_NODEFAULT)
            except RuntimeError:
                raise UserError("Windows has no speakers to play it on.") from None
        else:
            _play_with_program(path)


def _play_with_program(path: Path) -> None:
    """A player may be installed while its sound server does not run."""
    failures = []
    for player in filter(None, map(shutil.which, _PLAYERS)):
        try:
            return run_desktop_program(player, path)
        except UserError as error:
            failures.append(str(error))
    raise UserError(" ".join(failures) or f"No player is installed. It needs one of {', '.join(_PLAYERS)}.")


def _write(name: str, path: Path) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        for hertz, seconds, decay in SOUNDS[name]:
            times = np.arange(round(seconds * RATE)) / RATE
            edges = np.minimum(1, np.minimum(times, seconds - times) / 0.005)  # a sudden start or end clicks
            note = np.sin(2 * np.pi * hertz * times) * np.exp(-decay * times) * edges
            file.writeframes((note * 20000).astype(np.int16).tobytes())
