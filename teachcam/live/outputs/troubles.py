"""Telling each output's trouble once, and its end."""

from collections.abc import Callable, Iterable

from teachcam.live.outputs.base import Output


class Troubles:
    def __init__(self, on_trouble: Callable[[str], object], on_recovery: Callable[[str], object]) -> None:
        self._on_trouble, self._on_recovery = on_trouble, on_recovery
        self._told: dict[Output, set[str]] = {}  # since it last worked, as a failing server may alternate its faults

    def poll(self, outputs: Iterable[Output]) -> None:
        self._told = {output: self._told.get(output, set()) for output in outputs if not output.is_finished}
        for output, told in self._told.items():
            trouble = output.trouble
            if trouble and trouble not in told:
                told.add(trouble)
                self._on_trouble(trouble)
            elif told and not trouble:
                told.clear()
                self._on_recovery(f"The {output.name} works again.")
