# SPDX-License-Identifier: Apache-2.0
"""A short run of tests/chaos, and proof that its check of a restore can fail."""

import pytest

from chaos.campaign import Campaign, Summary
from chaos.kinds import FAULTS, one_of_each, schedule
from chaos.restores import Point, compare
from harness.load import Writers

SEED = 1

# One from each family, and none that needs the slow set-up of disks.
KINDS = ("maintenance", "host-shut-down-cut-off", "replicas-killed", "locks-held-frozen", "switchover", "two-killed")


@pytest.mark.alone
def test_faults_lose_nothing_and_heal_and_can_be_restored(namespace):
    summary = Summary()
    Campaign(namespace, summary).run(one_of_each(SEED, KINDS), SEED, times=1)
    print(summary)
    assert summary.acknowledged > summary.untimed > 0 and summary.lost == 0
    assert summary.elections["Failover"] > 0
    assert summary.restored > 0


def test_a_full_schedule_has_every_kind_and_loses_data_only_on_a_whole_cluster():
    injections = schedule(SEED, 200)
    assert {injection.fault.name for injection in injections} == set(FAULTS)
    assert injections[:50] == schedule(SEED, 50) != schedule(SEED + 1, 50)
    assert not any(injection.early for injection in injections if "lost" in injection.fault.name)


@pytest.mark.parametrize("time, found, complaint", [
    (10, {"before"}, None),
    (10, {"before", "during", "unanswered"}, None),
    (10, {"during"}, "lacks 1 writes from before it"),
    (10, {"before", "after"}, "has 1 writes that began after it"),
    (10, {"before", "rolled-back"}, "has 1 writes that the cluster lacks"),
    (None, {"before", "during", "unanswered"}, "lacks 1 writes"),
])
def test_a_restore_is_compared_with_the_log(time, found, complaint):
    writers = Writers(None)
    writers.begun_at = {"before": 1, "unanswered": 3, "rolled-back": 4, "during": 9, "after": 11}
    writers.acknowledged_at = {"before": 2, "during": 11, "after": 12}
    arguments = found, Point(time), {"before", "unanswered", "during", "after"}, [writers]
    if complaint:
        with pytest.raises(AssertionError, match=complaint):
            compare(*arguments)
    else:
        compare(*arguments)
