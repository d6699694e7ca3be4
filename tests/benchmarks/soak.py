"""Days of signal and a thousand headsets in minutes, while the engine's memory, threads and descriptors are followed.

PYTHONPATH=tests python tests/benchmarks/soak.py [--connects 1000] [--seconds 92] [--at-once 20]
"""

import argparse
import os
import re
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from eegscreen.sources.lsl.sender import MAX_SPEED
from support.processes import Engine, Mosquitto, until
from support.subscriber import Subscriber
from support.wearers import Outlet

ROUNDS = 10


def wear(name, number, seconds):
    """Every headset has a new name, which is the worst case for whatever the engine keeps by stream."""
    outlet = Outlet(name)
    for _ in range(seconds):
        outlet.send(1, number)
        time.sleep(1 / MAX_SPEED)
    time.sleep(0.2)


def total(metrics, name):
    return sum(map(float, re.findall(rf"^eegscreen_{name}(?:{{.*}})? (\S+)$", metrics, re.MULTILINE)))


def run(folder, connects, seconds, at_once):
    """It is measured at rest, after each tenth of the headsets has come and gone."""
    decisions = set()

    def count(client):
        client.on_message = lambda _, __, message: decisions.add(message.payload)

    with (
        Mosquitto(folder) as broker,
        Subscriber(broker.port, "eegscreen/+/streams/+/decision", count),
        Engine(folder, "--mqtt", broker.url) as engine,
        ThreadPoolExecutor(at_once) as pool,
    ):
        process, rows = psutil.Process(engine.process.pid), []
        print("connects  stream-hours  shed  decisions  memory (MB)  threads  descriptors")
        for numbers in np.array_split(np.arange(connects), ROUNDS):
            list(pool.map(lambda number: wear(f"{engine.tag}-{number}", number, seconds), numbers.tolist()))
            until(lambda: not engine.streams())
            time.sleep(1.5)
            metrics = engine.http("/metrics")[1]
            hours, shed = total(metrics, "windows_total") / 3600, total(metrics, "shed_windows_total")
            rows.append((process.memory_info().rss / 1e6, process.num_threads(), process.num_fds()))
            print(
                f"{numbers[-1] + 1:8}  {hours:12.1f}  {shed:4.0f}  {len(decisions):9}",
                " {:11.1f}  {:7}  {:11}".format(*rows[-1]),
                flush=True,
            )
        assert engine.stop() == 0
    growth = np.subtract(rows[-1], rows[ROUNDS // 5])
    return len(decisions) == connects and (growth <= (0.1 * rows[-1][0], 4, 8)).all()


if __name__ == "__main__":
    os.environ["LSLAPICFG"] = str(Path(__file__).parents[1] / "support" / "lsl_loopback.cfg")
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("connects", 1000), ("seconds", 92), ("at-once", 20)):
        parser.add_argument(f"--{name}", type=int, default=default)
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(None if run(Path(scratch), **vars(parser.parse_args())) else "Something grew, or a decision is lost.")
