"""The requests of a cluster's life are struck, each with a fault that MUSTER_SEED picks.

By default, as many lives run as strike each kind of write once. MUSTER_LIVES=FIRST..END runs those, and `0..` all.
"""

import os
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest

import pytest

from harness.campaign import FAULTS, PHASES, Life
from harness.openstack import Cloud

# Most of a life is spent waiting for the cloud.
AT_ONCE = 3


def strikes(kinds, seed):
    """A request's position is its kind and how many of that kind came before it, since steps run side by side.

    Writes come first, each kind once before any twice, so that a part of the campaign covers most.
    """
    passed, positions = Counter(), []
    for kind in kinds:
        positions.append((kind, passed[kind]))
        passed[kind] += 1
    positions.sort(key=lambda it: (" GET " in it[0], it[1]))
    return [(seed.choice(FAULTS), kind, skip) for kind, skip in positions]


@pytest.fixture(scope="module")
def cloud():
    with Cloud() as running:
        yield running


@pytest.mark.parametrize("fault", ["drop_reply", "answer"])
def test_one_run_converges_although_every_request_fails_once(cloud, tmp_path, fault):
    failed = set()

    def is_first_attempt(request):
        identity = (request.service, request.method, request.path, request.query, request.body)
        failed.symmetric_difference_update({identity})
        return identity in failed

    def weather(proxy):
        failed.clear()
        rule = proxy.where(is_first_attempt, times=None)
        return rule.drop_reply() if fault == "drop_reply" else rule.answer(503)

    with Life(cloud, tmp_path) as life:
        for phase in PHASES:
            getattr(life, phase)(weather)
            assert life.struck


def test_every_request_position(cloud, tmp_path):
    seed = random.Random(os.environ.get("MUSTER_SEED", "0"))

    def live(number):
        with Life(cloud, tmp_path) as life:
            for phase, strike in zip(PHASES, lives[number]):
                try:
                    getattr(life, phase)(strike)
                except AssertionError as failure:
                    print(f"life {number}, {phase}, {strike}: FAILED\n{failure}", flush=True)
                    return f"life {number}, {phase}, {strike}"
                print(f"life {number}, {phase}, {strike}: {'converged' if life.struck else 'not met'}", flush=True)
                # How often a run polls varies; what it writes does not.
                if (
                    strike
                    and not life.struck
                    and " GET " not in strike[1]
                    and "claim" not in strike[1]
                    and not strike[2]
                ):
                    return f"life {number} never met {strike}"
        return None

    with Life(cloud, tmp_path) as unharmed:
        lives = list(zip_longest(*(strikes(getattr(unharmed, phase)(), seed) for phase in PHASES)))
    first_writes = [life for life in lives if any(it and " GET " not in it[1] and it[2] == 0 for it in life)]
    first, end = os.environ.get("MUSTER_LIVES", f"0..{len(first_writes)}").split("..")
    first, end = int(first), int(end or len(lives))
    print(f"lives {first}..{end} of {len(lives)}", flush=True)
    with ThreadPoolExecutor(AT_ONCE) as pool:
        assert [failure for failure in pool.map(live, range(first, end)) if failure] == []
