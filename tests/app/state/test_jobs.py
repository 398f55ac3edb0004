import queue
import threading

import pytest

from mlmoc_app.state.lanes import Job, Jobs


@pytest.fixture
def held():
    """Jobs whose lane is busy with a first job until the gate opens."""
    page, started, gate, outcomes = queue.Queue(), threading.Event(), threading.Event(), []
    jobs = Jobs(page.put)

    def submit(work):
        jobs.submit("lane", Job(work, outcomes.append, outcomes.append, "Working"))

    def finish(deliveries):
        gate.set()
        for _ in range(deliveries):
            page.get(timeout=30)()
        return outcomes

    submit(lambda: (started.set(), gate.wait(), "first")[-1])
    started.wait()
    return jobs, submit, finish


def test_only_the_latest_waiting_job_runs(held):
    jobs, submit, finish = held
    for number in range(5):
        submit(lambda number=number: number)
    assert jobs.busy == ["Working"]
    assert finish(2) == ["first", 4]
    assert jobs.busy == []


def test_a_dropped_job_is_not_delivered(held):
    jobs, submit, finish = held
    jobs.drop("lane")
    submit(lambda: "second")
    assert finish(2) == ["second"]


def test_an_unforeseen_error_becomes_a_sentence_without_its_details(held):
    _, submit, finish = held
    submit(lambda: {}["private"])
    message = str(finish(2)[1])
    assert "fault in mlmoc" in message
    assert "private" not in message
