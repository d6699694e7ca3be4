from support.processes import eegscreen


def test_the_demo_reaches_both_decisions_and_says_that_they_are_simulated():
    done = eegscreen("demo", "--http", "127.0.0.1:0", timeout=180)
    assert done.returncode == 0
    assert "SIMULATED healthy-like: negative" in done.stdout
    assert "SIMULATED depression-like: positive" in done.stdout
    assert "Console: http://127.0.0.1:" in done.stdout
