"""What the images rely on, as far as it can be tried without building them."""

import time
from importlib.metadata import distribution

from support.headsets import headset
from support.processes import Engine, until


def test_the_liblsl_of_the_arm64_image_finds_a_sender_and_nothing_reports_usage(tmp_path):
    """This liblsl reaches a local sender only as a known peer, so the test covers `lsl_peers` too."""
    [library] = distribution("mne-lsl").locate_file("mne_lsl/lsl/lib").glob("*lsl*")
    (home := tmp_path / "home").mkdir()
    env = {"PYLSL_LIB": str(library), "LSLAPICFG": "", "HOME": str(home), "XDG_CACHE_HOME": str(home)}
    with Engine(tmp_path, "--backend", "cpu", env=env) as engine:

        def found():
            with headset(engine.tag):  # a new one each time, as other tests may hold the 32 ports that a peer has
                time.sleep(1.5)
                return engine.streams()

        assert until(found, 60)[0]["name"] == engine.tag
    assert not list(home.rglob("*onnxruntime*"))  # where its telemetry keeps a device id
