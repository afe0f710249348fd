"""A moving average of a network's weights, which detects more steadily than the weights of any one step."""

from typing import Any

from torch import nn
from ultralytics.utils.torch_utils import ModelEMA

EVERY = 4  # steps, as an update costs a thirtieth of one
DECAY, RAMP = 0.99**EVERY, 100 // EVERY  # the stock average is for runs 100 times as long


class WeightAverage:
    def __init__(self, source: nn.Module) -> None:
        self._source = source
        self._average = ModelEMA(source, decay=DECAY, tau=RAMP)
        self._steps = 0
        self.network: nn.Module = self._average.ema

    def update(self) -> None:
        if self._steps % EVERY == 0:
            self._average.update(self._source)
        self._steps += 1

    def state(self) -> dict[str, Any]:
        return {"average": self.network.state_dict(), "updates": self._average.updates}

    def restore(self, state: dict[str, Any]) -> None:
        self.network.load_state_dict(state["average"])
        self._average.updates = state["updates"]
