import subprocess
import sys

import pytest

CODE = """if True:
    import sys
    from teachcam.runs.events import Message, Progress, Validated
    from teachcam.runs.console import Console

    with Console(as_json={as_json}) as console:
        sys.stdin.read()
        for event in ({first}, Progress(1, 1, 0, 1), Validated(1, 1, 1, 1, 1), Message("Report")):
            console(event)
        print("Scoring", file=sys.stderr, flush=True)"""


@pytest.mark.parametrize(
    ("as_json", "first"), [(True, "Message('')"), (False, "Progress(0, 0, 1, 1)"), (False, "Validated(1, 1, 1, 1, 1)")]
)
def test_a_run_outlives_its_reader(as_json, first):
    """Ctrl+C on `teachcam finetune | tee log` ends tee at once, before the model is saved."""
    command = [sys.executable, "-c", CODE.format(as_json=as_json, first=first)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as child:
        child.stdout.close()
    assert child.returncode == 0
