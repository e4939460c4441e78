import os
from concurrent.futures import ThreadPoolExecutor

from otil_ros.ros.scheduling import give_way, wake_promptly


def standing():
    return os.sched_getscheduler(0) & ~os.SCHED_RESET_ON_FORK, os.nice(0)


def after(*calls):
    with ThreadPoolExecutor(1) as thread:
        for call in calls:
            thread.submit(call).result()
        return thread.submit(standing).result()


def test_only_the_calling_thread_gives_way():
    before = standing()
    assert after(lambda: give_way(5)) == (os.SCHED_BATCH, min(before[1] + 5, 19))
    assert standing() == before


def test_waking_promptly_keeps_the_priority_and_the_policy_that_a_user_chose():
    assert after(lambda: os.nice(3), wake_promptly) == after(lambda: os.nice(3))
    assert after(give_way, wake_promptly)[0] == os.SCHED_BATCH


def test_giving_way_keeps_the_policy_that_a_user_chose():
    def choose():
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))

    assert after(choose, give_way)[0] == os.SCHED_IDLE
