"""The demo's load tells the pool's whole story, with the config that the image ships."""

import json

from harness import PATIENCE, wait_until
from shipped import IMAGE_POOL, demo_flags, seconds, start_short_demo


def test_one_wave_grows_the_pool_overloads_it_and_lets_it_shrink(start_weir):
    server = start_weir()
    most, capacity = IMAGE_POOL["max_pool_size"], IMAGE_POOL["queue_size"]
    unseen = {
        "no spare threads": lambda value: value("weir_pool_spare_threads") == 0,
        "a grown pool": lambda value: value("weir_pool_threads") == most,
        "full queues": lambda value: value("weir_pool_queue_depth") >= most * (capacity - 1),
        "a backlog": lambda value: value("weir_pool_backlog") > 0,
        "CallerRuns": lambda value: value("weir_pool_caller_runs_total") > 0,
        "a slowed acceptor": lambda value: value("weir_acceptor_paused_seconds_total") > 0,
    }
    assert not any(seen(server.metrics().value) for seen in unseen.values())

    def look():
        value = server.metrics().value
        for name in [name for name, seen in unseen.items() if seen(value)]:
            del unseen[name]
        return load.poll() is not None

    with start_short_demo(server, speed=10) as load:
        wait_until(look, "the load to end", 4 * PATIENCE)
    assert load.returncode == 0 and list(unseen) == []
    server.admin.wait_for_pool(threads=IMAGE_POOL["core_pool_size"], backlog=0)
    assert server.metrics().value("weir_pool_threads_retired_total") >= most - IMAGE_POOL["core_pool_size"]


def test_at_full_length_the_workers_retire_within_a_minute():
    """The shares and levels of the phases are those that tests/server/cli/load_test.cpp checks."""
    flags = demo_flags()
    rate, period = float(flags["--rate"]), seconds(flags["--period"])
    capacity = IMAGE_POOL["max_pool_size"] * 1000 / json.loads(flags["--payload"])["ms"]
    assert rate < capacity
    drained = 0.45 * period + 0.2 * period * (2 * rate - capacity) / (capacity - rate / 8)
    time_to_show = 10
    assert drained + seconds(IMAGE_POOL["keep_alive"]) + time_to_show <= min(period, 60)
