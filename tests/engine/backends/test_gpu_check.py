import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import eegscreen
from eegscreen.backends import gpu_check
from eegscreen.backends.cuda import CudaBackend

RUN = "import runpy; runpy.run_module('eegscreen.backends.gpu_check', run_name='__main__')"
LOAD = """
from eegscreen.backends import cuda, packed, tensorrt
from eegscreen.backends.gpu_check import MANIFEST, SHIPPED, _graph, check
from eegscreen.models import METHODS
for module in METHODS.values():
    __import__(module)
for graph in map(_graph, SHIPPED.glob(f'*/{MANIFEST}')):
    check(packed.Packed.of(graph).score, graph)
    tensorrt.cache_root()
    print('loaded', graph.method)
"""
OTHERS = ["pydantic", "typer", "rich", "onnxruntime", "onnx", "platformdirs", "scipy", "orjson", "mne", "pylsl"]


def run_without(packages, code):
    hide = f"import sys; sys.modules.update(dict.fromkeys({packages}))\n"
    environment = os.environ | {"PYTHONPATH": str(Path(eegscreen.__file__).parents[1]), "CUDA_VISIBLE_DEVICES": ""}
    return subprocess.run(
        [sys.executable, "-c", hide + code], env=environment, capture_output=True, text=True, timeout=300
    )


def test_it_needs_only_torch_numpy_and_safetensors_and_says_when_there_is_no_gpu():
    done = run_without(OTHERS, LOAD + RUN)
    assert done.returncode == 2, done.stderr
    assert "loaded f-ndd" in done.stdout
    assert "No GPU can be used, so nothing was checked or timed" in done.stdout


def test_it_names_the_extra_without_torch():
    done = run_without(["torch", *OTHERS], RUN)
    assert (done.returncode, done.stderr) == (2, "")
    assert "eegscreen[gpu]" in done.stdout


@pytest.fixture
def brief(graph, pretend_gpu, monkeypatch, tmp_path):
    (tmp_path / "f-ndd").symlink_to(graph.folder)
    for name, value in {"SHIPPED": tmp_path, "PROBES": 128, "CALLS": 2, "BATCH": 8, "BATCH_CALLS": 1}.items():
        monkeypatch.setattr(gpu_check, name, value)
    monkeypatch.setattr(gpu_check, "find_spec", lambda name: None)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda index: "No real GPU")


def test_it_reports_parity_speed_and_what_it_left_out(brief, capsys):
    assert gpu_check.main() == 0
    report = capsys.readouterr().out
    for words in ("tensorrt: NOT RUN", "f-ndd on cuda", "one window:", "times eager", "target 200,000", "1 of 1"):
        assert words in report


def test_it_fails_a_back_end_that_is_wrong_only_when_padding(brief, capsys, monkeypatch):
    right = CudaBackend.__call__
    monkeypatch.setattr(CudaBackend, "__call__", lambda self, windows: right(self, windows * (1 + (len(windows) == 9))))
    assert gpu_check.main() == 1
    assert "FAILED" in capsys.readouterr().out
