"""Finding the gradients of several batches at once, each in a copy of the network on a thread of its own."""

import copy
import itertools
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from torch import nn


class Replicas:
    """With two copies, a gradient is one step old when it is applied. In return, no core waits for another."""

    def __init__(self, network: nn.Module, count: int) -> None:
        shared = {id(buffer): buffer for buffer in network.buffers()}  # batch statistics, which all of them gather
        self.networks = [copy.deepcopy(network, dict(shared)).train() for _ in range(count)]
        self._weights = list(network.parameters())
        self._turns = itertools.cycle([(replica, list(replica.parameters())) for replica in self.networks])
        self._running: deque[tuple[Future[float], list[nn.Parameter]]] = deque()
        self._pool = ThreadPoolExecutor(count, "gradients")

    def backward(self, run_backward: Callable[[nn.Module], float]) -> float:
        """Start this batch, and leave the gradients of the oldest one in the network. Returns that one's loss."""
        while len(self._running) < len(self.networks):
            replica, copies = next(self._turns)
            for weight, copied in zip(self._weights, copies, strict=True):
                copied.data.copy_(weight.data)
            self._running.append((self._pool.submit(run_backward, replica), copies))
        oldest, copies = self._running.popleft()
        loss = oldest.result()
        for weight, copied in zip(self._weights, copies, strict=True):
            weight.grad, copied.grad = copied.grad, None
        return loss

    def close(self) -> None:
        self._pool.shutdown()
