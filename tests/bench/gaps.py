# SPDX-License-Identifier: Apache-2.0
"""The rounds that measure the longest gap between acknowledged writes, from a fault until the cluster has healed.

Default clients have no time-outs, and run on a node that survives the round. Clients with short time-outs run on the
hub.

A node is powered on as soon as every client is writing again. So its return cannot shorten a gap, and the round
still sees any gap that its return causes. Some rounds leave it off until Kubernetes has reacted to its loss too.
"""

import time
from contextlib import contextmanager, suppress
from functools import partial
from typing import Callable, ContextManager, Iterator

from chaos import observe
from harness import Cluster, Member, lab, wait_for
from harness.load import DefaultWriters, Writers

from . import bulk, faults
from .node import client_node
from .results import Sample
from .rounds import Rounds

PATIENCE = 60  # for how many seconds the clients may wait before their round fails
OFF_SECONDS = 30
HANG_SECONDS = 30  # how long clients are watched after that, which covers TCP's retransmission at 51 s
KEYLESS_PATIENCE = 180

Fault = Callable[[Member], ContextManager]


def sample(writers: Writers, since: float) -> Sample:
    """The longest gap so far, which has not ended if some client has had no answer in the last second."""
    return Sample(writers.longest_gap(since), writers.longest_wait(since), writers.longest_wait(time.monotonic()) < 1)


@contextmanager
def measured(cluster: Cluster, writers: Writers, report: Callable[[Sample], None]) -> Iterator[Writers]:
    """Runs the clients through the block's fault and until the cluster has healed. It reports their gap even if the
    block fails, and checks that no acknowledged write is lost."""
    with writers:
        writers.wait_each()
        start = time.monotonic()
        try:
            yield writers
            # A member that returns has to catch up on whatever is written meanwhile, which would make the round a third
            # longer. So the clients slow down, by too little to change the longest gap or to hide a longer one.
            writers.pause = max(writers.pause, min(writers.longest_gap(start) / 10, 0.2))
            observe.wait_healed(cluster)
            writers.wait_each(PATIENCE)
        finally:
            report(sample(writers, start))
    writers.assert_kept()


def inject(cluster: Cluster, fault: Fault, *clients: Writers) -> None:
    """Keeps the fault in place until there has been an election, and every client has written since."""
    before = observe.term(cluster)
    with fault(cluster.primary):
        wait_for(lambda: observe.serving_term(cluster) != before, "an election", PATIENCE, interval=0.25)
        for writers in clients:
            writers.wait_each(PATIENCE)


def short_timeouts(cluster: Cluster, fault: Fault, report: Callable[[Sample], None]) -> None:
    with measured(cluster, Writers(cluster), report) as writers:
        inject(cluster, fault, writers)


def impatient(fault: Fault, rounds: Rounds, name: str, number: int) -> None:
    short_timeouts(rounds.cluster, fault, partial(rounds.results.add, name))


def rejoin(rounds: Rounds, name: str, number: int) -> None:
    """This is a round of "power-off" too."""
    fault = partial(faults.power_off_and_rejoin, report=lambda seconds: rounds.results.add(name, Sample(seconds)))
    impatient(fault, rounds, "power-off", number)


def unplanned(fault: Fault, rounds: Rounds, name: str, number: int) -> DefaultWriters:
    """A round with default clients."""
    writers = DefaultWriters(rounds.cluster, node=client_node(rounds.cluster, number))
    with measured(rounds.cluster, writers, partial(rounds.results.add, name)):
        inject(rounds.cluster, fault, writers)
    return writers


def planned(fault: Fault, rounds: Rounds, name: str, number: int) -> None:
    """Also counts what the clients notice. Each has one connection open, so one error is all that each may get, even
    on a connection that it opens later. One more client, which is not timed, connects for each write."""
    cluster = rounds.cluster
    with DefaultWriters(cluster, client_node(cluster, number), count=1, reconnect=True) as visitor:
        writers = unplanned(fault, rounds, name, number)
        visitor.wait_each(PATIENCE)
    visitor.assert_kept()

    clients = [failure.client for failure in writers.errors]
    failed_connects = writers.failed_connects + visitor.failed_connects
    rounds.results.add_count(name, "failed connection attempts", len(failed_connects), 0)
    rounds.results.add_count(name, "errors of the client that connects for each write", len(visitor.errors), 1)
    rounds.results.add_count(name, "errors for each open connection", max(map(clients.count, clients), default=0), 1)
    if failed_connects or len(set(clients)) < len(clients) or len(visitor.errors) > 1:
        print(*sorted({failure.error for failure in failed_connects + writers.errors + visitor.errors}), sep="\n")


def long_power_cut(rounds: Rounds, name: str, number: int) -> None:
    """For a cluster with no router, whose clients hang until something answers at the old primary's address. That need
    not happen when the node returns, so it is no failure if they still hang at the end."""
    cluster = rounds.cluster
    node = cluster.primary.node
    with DefaultWriters(cluster, node=client_node(cluster, number)) as writers:
        writers.wait_each()
        start = time.monotonic()
        lab.power_off(node)
        time.sleep(OFF_SECONDS)
        lab.power_on(node)
        with suppress(AssertionError):
            writers.wait_each(HANG_SECONDS)
        rounds.results.add(name, sample(writers, start), f"off for {OFF_SECONDS} s")
    observe.wait_healed(cluster)
    writers.assert_kept()


def keyless(rounds: Rounds, name: str, number: int) -> None:
    """Cuts the power as soon as a long DELETE has committed, which the next primary must apply row by row."""
    cluster = rounds.cluster
    rows = bulk.fill_keyless(cluster)
    node, before = cluster.primary.node, observe.term(cluster)
    with DefaultWriters(cluster, node=client_node(cluster, number)) as writers:
        begun = time.monotonic()
        cluster.sql("DELETE FROM bench.keyless")
        start = time.monotonic()
        lab.power_off(node)
        with suppress(AssertionError):
            writers.wait_each(KEYLESS_PATIENCE)
        rounds.results.add(name, sample(writers, start), f"{rows:,} rows in {start - begun:.0f} s")
    lab.power_on(node)
    wait_for(lambda: observe.serving_term(cluster) != before, "an election", bulk.LONG_TIMEOUT)
    observe.wait_healed(cluster, bulk.LONG_TIMEOUT)
    writers.assert_kept()
    assert cluster.value("SELECT COUNT(*) FROM bench.keyless") == 0, "the DELETE is lost"
    cluster.sql("DROP TABLE bench.keyless")
    observe.wait_healed(cluster)
