import logging
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from storage.leases import hold
from tests.support.batches import wait_for
from tests.support.history import ROOT


@contextmanager
def holder(store, seconds):
    """Another process that holds the key `a`."""
    script = f"""
import sys
from storage.store import Store
from storage.leases import hold
with hold(Store.open(sys.argv[1]), ["a"], "theirs", {seconds}):
    print(flush=True)
    sys.stdin.read()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, store.url], cwd=ROOT, **pipes) as process:
        process.stdout.readline()
        yield process
        process.kill()


def take(store, keys):
    taken = threading.Event()

    def wait():
        with hold(store, keys, "ours"):
            taken.set()

    threading.Thread(target=wait, daemon=True).start()
    return taken


def test_one_holder_at_a_time(store):
    inside, most = [], []

    def visit(number):
        with hold(store, ["shared", str(number)], "run"):
            inside.append(number)
            time.sleep(0.02)
            most.append(len(inside))
            inside.remove(number)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(visit, range(6)))
    assert most == [1] * 6
    assert not store.sizes("leases")


def test_the_wait_is_logged_and_a_killed_holder_frees_its_keys(store, caplog):
    caplog.set_level(logging.INFO, "storage")
    with holder(store, 3600) as process:
        assert take(store, ["b"]).wait(60)
        taken = take(store, ["b", "a"])
        wait_for(lambda: "Waiting for run theirs" in caplog.text)
        assert not taken.is_set()
        process.kill()
        assert taken.wait(60)


def test_a_lease_is_renewed_and_lapses_when_its_holder_falls_silent(store):
    with holder(store, 2) as process:
        taken = take(store, ["a"])
        assert not taken.wait(3)
        process.send_signal(signal.SIGSTOP)
        assert taken.wait(60)
