import signal
import time

import pytest
import stalls


@pytest.mark.parametrize(("seconds", "raised"), [(0, KeyError), (1.1, stalls.MachineStalled)])
def test_only_a_stall_that_was_seen_excuses_a_failure(seconds, raised, monkeypatch):
    monkeypatch.setattr(stalls, "STALL", 1.0)

    def fail():
        with stalls.blaming_stalls() as watcher:
            time.sleep(seconds / 2)
            watcher.send_signal(signal.SIGSTOP)
            time.sleep(seconds)
            watcher.send_signal(signal.SIGCONT)
            raise KeyError

    with pytest.raises(raised):
        fail()
