from contextlib import closing

import pytest

from streamdet import StreamdetError
from streamdet.runtime.workers import Worker
from tests.pipeline.scenes import own_workers


def toy(*arguments):
    return closing(Worker("tests.pipeline.served:Toy", *arguments))


def test_messages_larger_than_a_pipe_do_not_deadlock():
    with toy() as worker:
        futures = [worker.call("echo", bytes([number]) * 300_000) for number in range(10)]
        assert [future.result(60)[-1] for future in futures] == list(range(10))


def test_exceptions_reach_the_caller_and_the_worker_goes_on():
    with toy() as worker:
        with pytest.raises(StreamdetError, match="bad input"):
            worker.call("refuse").result(60)
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            worker.call("crash").result(60)
        assert worker.call("echo", 1).result(60) == 1


def test_a_call_that_always_kills_its_worker_fails_alone():
    with toy() as worker:
        fatal, later = worker.call("die"), worker.call("echo", 2)
        with pytest.raises(StreamdetError, match=r"died 3 times at the same place \(status 3\)"):
            fatal.result(60)
        assert later.result(60) == 2


@pytest.mark.parametrize(("fault", "message"), [("die", "died 3 times as it started"), ("refuse", "bad input")])
def test_a_worker_that_cannot_start_says_why(fault, message):
    with toy(fault) as worker:
        for future in (worker.call("echo", 1), worker.ready, worker.call("echo", 2)):
            with pytest.raises(StreamdetError, match=message):
                future.result(60)
    assert not own_workers()
