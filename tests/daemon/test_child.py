import operator
import os
import signal

from ccdd.daemon import child as children
from tests.daemon.journalling import PATIENCE_S


def test_a_child_that_stalls_inside_a_message_cannot_stall_the_supervisor(monkeypatch):
    monkeypatch.setattr(children, "REST_OF_MESSAGE_WITHIN_S", 1)
    child = children.Child(operator.methodcaller("tell", bytes(20_000_000)))
    assert child.connection.poll(PATIENCE_S)
    os.kill(child.pid, signal.SIGSTOP)
    assert (list(child.messages()), child.has_exited, child.end()) == ([], True, "signal 9")
