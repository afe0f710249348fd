"""The ways in which long work is asked to finish."""

import signal
import subprocess
import sys

import pytest

from teachcam.system.quit_signals import finishing_on_quit_signals
from tests.support import PATIENCE


def test_only_a_second_ctrl_c_gives_up():
    requests = []
    with finishing_on_quit_signals(lambda: requests.append("finish")):
        signal.raise_signal(signal.SIGTERM)
        try:
            signal.raise_signal(signal.SIGTERM)
        except KeyboardInterrupt:  # which would end pytest itself
            requests.append("give up")
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
    assert requests == ["finish"]


def test_the_end_of_input_is_waited_for_without_keeping_standard_input_busy():
    code = f"""if True:
        import sys, threading
        from teachcam.system.processes import on_end_of_input

        ended = threading.Event()
        on_end_of_input(ended.set)
        left = []
        reader = threading.Thread(target=lambda: left.append(sys.stdin.read()), daemon=True)
        reader.start()
        reader.join({PATIENCE})
        print(left, ended.wait(0.1), flush=True)
        print(ended.wait({PATIENCE}))"""
    command = [sys.executable, "-c", code]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        while_open = child.stdout.readline()
        assert (while_open, child.communicate()[0]) == ("[''] False\n", "True\n")
