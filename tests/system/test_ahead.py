import itertools
import threading
from contextlib import closing

import pytest

from teachcam.system.ahead import SPARE_ITEMS, worked_ahead
from tests.support import PATIENCE


def test_results_keep_their_order_when_the_first_ends_last():
    second_is_done = threading.Event()

    def work(item):
        return second_is_done.wait(PATIENCE) if item == 0 else second_is_done.set()

    assert [(item, done.result()) for item, done in worked_ahead(work, range(2), 2)] == [(0, True), (1, None)]


def test_it_takes_only_a_few_items_ahead_and_leaves_no_thread():
    items, before = itertools.count(), threading.active_count()
    with closing(worked_ahead(str, items, 3)) as results:
        assert next(results)[1].result() == "0"
    assert (next(items), threading.active_count()) == (1 + 3 + SPARE_ITEMS, before)


def test_what_came_before_a_failure_is_given_first():
    given = []
    with pytest.raises(ZeroDivisionError):
        given.extend(done.result() for _, done in worked_ahead(str, (6 // n for n in (3, 2, 0)), 2))
    assert given == ["2", "3"]
