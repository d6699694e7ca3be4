import json

from support.processes import Engine, eegscreen


def test_bench_measures_its_own_headsets_and_hides_them_from_other_engines(tmp_path):
    with Engine(tmp_path, "--stream", "SIMULATED bench*") as other:
        capacity = json.loads(eegscreen("bench", "--streams", 3, "--seconds", 1, "--json").stdout)
        assert other.http("/api/screenings")[1] == []
    assert capacity["streams"] == 3
    assert capacity["cpu_ms_per_stream_second"] > 0
