from sentuit.clock import Timer
from sentuit.stream.pacing import Pacer, pause_after


def sizes(pacer, seconds_a_post, batches):
    for _ in range(batches):
        pacer.took(pacer.most * seconds_a_post, pacer.most)
        yield pacer.most


def test_quick_full_batches_grow_up_to_the_limit():
    assert list(sizes(Pacer(500), 0.001, 4)) == [64, 256, 500, 500]


def test_slow_work_shrinks_a_batch_to_a_second_or_one_post():
    pacer = Pacer(100)
    assert list(sizes(pacer, 0.125, 2)) == [8, 8]
    assert list(sizes(pacer, 60, 2)) == [1, 1]
    assert list(sizes(pacer, 0.125, 3)) == [4, 8, 8]


def test_a_batch_that_was_not_full_says_nothing_of_larger_ones():
    pacer = Pacer(100)
    pacer.took(0, 3)
    assert pacer.most == 16


def test_failures_narrow_a_batch_down_to_one_record():
    pacer = Pacer(100)
    for expected in (4, 1, 1):
        pacer.failed(pacer.most)
        assert pacer.most == expected


def test_pauses_double_up_to_five_seconds():
    for faults, longest in enumerate((0.2, 0.4, 0.8, 1.6, 3.2, 5, 5), 1):
        assert longest / 2 <= pause_after(faults) <= longest
    assert 2.5 <= pause_after(1_000_000) <= 5


def test_a_timer_follows_the_clock(monkeypatch):
    now = 0
    monkeypatch.setattr("sentuit.clock.monotonic", lambda: now)
    timer = Timer(2)
    now = 1.5
    assert (timer.left, timer.expired) == (0.5, False)
    now = 2
    assert timer.expired
