"""Ctrl+C and SIGTERM as a request to finish cleanly."""

import itertools
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager


def on_quit_signals(request_quit: Callable[[], object]) -> AbstractContextManager[None]:
    return _handling(lambda _: request_quit())


def finishing_on_quit_signals(finish: Callable[[], object]) -> AbstractContextManager[None]:
    """For work that takes a while to finish: a second Ctrl+C gives up at once."""
    signals = itertools.count()

    def on_signal(number: int) -> None:
        if not next(signals):
            finish()
        elif number == signal.SIGINT:  # a closing terminal and `timeout` may each send their one signal twice
            raise KeyboardInterrupt

    return _handling(on_signal)


@contextmanager
def _handling(on_signal: Callable[[int], object]) -> Iterator[None]:
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    # Under nohup, SIGHUP must stay ignored.
    numbers = [n for n in numbers if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
    earlier = {number: signal.signal(number, lambda received, _: on_signal(received)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
