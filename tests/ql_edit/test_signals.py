import signal
import time
from contextlib import suppress

import pytest

from ql_edit.cli.signals import stoppable


def test_a_signal_whose_exception_was_swallowed_comes_again():
    steps = []
    with pytest.raises(SystemExit) as stop, stoppable(patience=0.05):
        with suppress(SystemExit):
            signal.raise_signal(signal.SIGTERM)
        steps.append("swallowed")
        time.sleep(30)
        steps.append("went on")
    assert (stop.value.code, steps) == (143, ["swallowed"])


def test_a_signal_that_was_turned_into_an_error_still_gives_its_status():
    with pytest.raises(SystemExit) as stop, stoppable():
        try:
            signal.raise_signal(signal.SIGTERM)
        except SystemExit as error:
            raise ImportError from error
    assert stop.value.code == 143


def test_without_a_signal_errors_pass_and_the_handler_is_put_back():
    before = signal.getsignal(signal.SIGTERM)
    with pytest.raises(KeyError), stoppable():
        raise KeyError
    assert signal.getsignal(signal.SIGTERM) is before
