"""The Install button's work, with the real pip. The extra is stood in for by names that no machine has."""

import base64
import os
import subprocess
import sys
from importlib.metadata import version

import psutil
import pytest
from filelock import FileLock

from teachcam import UserError
from teachcam.downloads import pip_process, trainer
from teachcam.downloads.trainer import install_trainer
from teachcam.system import added_packages
from teachcam.system.added_packages import packages_folder, trainer_home
from tests.package_index import WEIGHT, PackageIndex, wheel
from tests.support import put

TORCH = wheel("tiny-torch", "2.0+cpu", "numpy", files={"tiny_torch/weight": WEIGHT})
STAND_INS = f"""
from teachcam.downloads import pip_process, trainer
from teachcam.system import added_packages
trainer.requirements_of = lambda _: ["tiny-trainer"]
trainer._TRIAL = {trainer._TRIAL.replace("torch, torchvision", "tiny_torch")!r}
trainer.DISK_MB = trainer.DOWNLOAD_MB = 1
trainer.why_no_torch = str
pip_process.PLANS_WITHOUT_DOWNLOADING = "1"
added_packages.find_spec = lambda _: None
"""


def quietly(step, fraction):
    pass


def python(code):
    return subprocess.run([sys.executable, "-c", STAND_INS + code], capture_output=True, text=True)


@pytest.fixture
def index(monkeypatch):
    for module, names in {
        trainer: ["requirements_of", "_TRIAL", "DISK_MB", "DOWNLOAD_MB", "why_no_torch"],
        pip_process: ["PLANS_WITHOUT_DOWNLOADING"],
        added_packages: ["find_spec"],
    }.items():
        for name in names:
            monkeypatch.setattr(module, name, getattr(module, name))  # so that they are put back
    exec(STAND_INS)
    monkeypatch.setattr(sys, "path", [*sys.path])
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    with PackageIndex(TORCH, wheel("tiny-trainer", "1.0", "tiny-torch")) as index:
        for name, value in {"CONFIG_FILE": os.devnull, "INDEX_URL": index.url, "RETRIES": "0"}.items():
            monkeypatch.setenv(f"PIP_{name}", value)
        yield index


def installed():
    return sorted(path.name for path in packages_folder().glob("*.dist-info"))


def test_it_outlasts_a_cut_and_a_kill_and_leaves_the_apps_own_packages_in_charge(index):
    index.add(wheel("numpy", "99.0"), wheel("tiny-trainer", "2.0", "tiny-torch", "numpy>=99"))
    index.cut_at = 2_100_000
    with pytest.raises(UserError, match="will go on from where it stopped"):
        install_trainer(quietly)
    index.cut_at = None
    killed = python("import os; trainer.install_trainer(lambda step, _: step == 'Trying it' and os._exit(9))")
    assert killed.returncode == 9 and not packages_folder().exists(), killed.stderr
    assert list(trainer_home().glob("*/all/tiny_torch"))

    install_trainer(quietly)
    assert [start for name, start in index.resumable if name == TORCH[0]] == [0, 2_100_000, 2_100_000]
    assert installed() == ["tiny_torch-2.0+cpu.dist-info", "tiny_trainer-1.0.dist-info"]
    assert list(trainer_home().iterdir()) == [packages_folder()] and str(packages_folder()) in sys.path
    child = python("import train, numpy, tiny_torch; print(numpy.__version__, tiny_torch.__version__)")
    assert child.stdout.split() == [version("numpy"), "2.0+cpu"], child.stderr


def test_an_index_with_a_login_is_left_to_pip_and_a_build_that_cannot_run_is_not_kept(index, monkeypatch):
    index.login = f"Basic {base64.b64encode(b'me:SECRET').decode()}"
    index.add(wheel("tiny-torch", "3.0", files={"tiny_torch/__init__.py": "raise OSError('a DLL is missing')"}))
    settings = put(
        trainer_home().parent / "pip.ini", f"[global]\nindex-url = {index.url.replace('//', '//me:SECRET@')}"
    )
    monkeypatch.setenv("PIP_CONFIG_FILE", str(settings))
    monkeypatch.setattr(trainer, "TORCH_CPU_INDEX", f"{index.url}/unwanted")
    monkeypatch.delenv("PIP_INDEX_URL")
    with pytest.raises(UserError, match="a DLL is missing"):
        install_trainer(quietly)
    assert len(list(trainer_home().glob("downloads/*.whl"))) == 2 and not (index.resumable or installed())


def test_cancelling_ends_pip(index):
    def cancel(step, fraction):
        started.extend(set(psutil.Process().children()) - before)
        raise KeyboardInterrupt

    started, before = [], set(psutil.Process().children())
    with pytest.raises(KeyboardInterrupt):
        install_trainer(cancel)
    assert started and not any(process.is_running() for process in started) and not installed()


def test_gigabytes_of_cuda_are_refused(index):
    index.add(wheel("tiny-torch", "3.0", "nvidia-cudnn-cu99"), wheel("nvidia-cudnn-cu99", "1.0"))
    with pytest.raises(UserError, match="only PyTorch's CUDA build"):
        install_trainer(quietly)
    assert not index.resumable


def test_a_full_disk_or_another_window_stops_it_before_any_download(index, monkeypatch):
    trainer_home().mkdir(parents=True)
    with FileLock(trainer_home().with_suffix(".lock")), pytest.raises(UserError, match="Another teachcam window"):
        install_trainer(quietly)
    monkeypatch.setattr(trainer, "DISK_MB", 10**12)
    with pytest.raises(UserError, match="more of free space"):
        install_trainer(quietly)
