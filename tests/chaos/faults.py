# SPDX-License-Identifier: Apache-2.0
"""Faults of processes, nodes, networks and disks.

Each is a context manager that injects its fault on entry, and undoes what it can on exit.
"""

import os
import select
import shutil
import signal
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Callable, ContextManager, Iterator

from harness import Daemon, Member, lab, wait_for
from harness.process import send

from .observe import lease_holder
from .power import cut_power, shut_down
from .target import Injector, Target


@contextmanager
def handle(pid: Callable[[], int]) -> Iterator[int]:
    """A pidfd, which cannot come to mean another process. A member that is healing may be between two processes."""
    descriptor = wait_for(lambda: os.pidfd_open(pid()), "a process to signal")
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def without_back_off(member: Member) -> Iterator[None]:
    """The kubelet delays all restarts of a container but the first, by up to 5 minutes. A new pod starts at once."""
    restarted = member.restarts > 0
    yield
    if restarted:
        member.delete_pod()


def power_on(target: Target, node: str) -> None:
    """A daemon on the node starts with it, as a service would."""
    lab.power_on(node)
    for daemon in target.daemons:
        if daemon.node == node:
            daemon.start()


@contextmanager
def kill_mysqld(target: Target) -> Iterator[None]:
    with handle(lambda: target.member.mysqld_pid) as mysqld:
        signal.pidfd_send_signal(mysqld, signal.SIGKILL)
    yield


@contextmanager
def freeze_mysqld(target: Target) -> Iterator[None]:
    with handle(lambda: target.member.mysqld_pid) as mysqld:
        signal.pidfd_send_signal(mysqld, signal.SIGSTOP)
        try:
            yield
        finally:
            send([mysqld], signal.SIGCONT)


@contextmanager
def kill_agent(target: Target) -> Iterator[None]:
    with without_back_off(target.member):
        target.member.signal_agent(signal.SIGKILL)
        yield


@contextmanager
def delete_pod(target: Target) -> Iterator[None]:
    target.member.delete_pod()
    yield


@contextmanager
def force_delete_pod(target: Target) -> Iterator[None]:
    with handle(lambda: target.member.agent_pid) as agent:
        target.member.delete_pod(grace=0)
        wait_for(lambda: select.select([agent], [], [], 0)[0], "the deleted pod's agent to end")
    yield


@contextmanager
def power_off(target: Target) -> Iterator[None]:
    node = target.member.node
    cut_power(target.member, target.member.volume / "data")
    yield
    power_on(target, node)


@contextmanager
def unplug(target: Target) -> Iterator[None]:
    node = target.member.node
    lab.unplug(node)
    yield
    lab.plug(node)


@contextmanager
def partition(target: Target) -> Iterator[None]:
    """From the other nodes only: the clients, and all else that is on the hub, still reach it."""
    node = target.member.node
    for other in set(lab.nodes()) - {node}:
        lab.partition(node, other)
    yield
    lab.heal()


@contextmanager
def lose_volume(target: Target) -> Iterator[None]:
    """The member comes back to an empty volume."""
    member = target.member
    with without_back_off(member):
        with handle(lambda: member.agent_pid) as agent:
            signal.pidfd_send_signal(agent, signal.SIGSTOP)
            try:
                member.signal_mysqld(signal.SIGSTOP)
                for path in member.volume.iterdir():
                    if path.name != "lost+found":
                        shutil.rmtree(path) if path.is_dir() else path.unlink()
            finally:
                signal.pidfd_send_signal(agent, signal.SIGKILL)
        yield


@contextmanager
def daemon_away(target: Target, end: Callable[[Daemon], None]) -> Iterator[None]:
    """Ends the daemon that holds the Lease."""
    namespace = target.member.namespace
    before = lease_holder(namespace)
    daemon = next((each for each in target.daemons if each.node == before.partition("_")[0]), target.daemons[0])
    end(daemon)
    yield
    daemon.start()
    wait_for(lambda: lease_holder(namespace) not in ("", before), "another daemon to lead")


def kill_daemon(target: Target) -> ContextManager[None]:
    return daemon_away(target, Daemon.kill)


def restart_daemon(target: Target) -> ContextManager[None]:
    return daemon_away(target, Daemon.stop)


def fill_disk(target: Target) -> ContextManager[None]:
    return target.disks[target.member].full()


def hang_disk(target: Target) -> ContextManager[None]:
    return target.disks[target.member].hung()


@contextmanager
def shut_host_down(target: Target) -> Iterator[None]:
    node = target.member.node
    shut_down(target.member, target.member.volume / "data", target.rng)
    yield
    power_on(target, node)


@contextmanager
def shut_host_down_while_commits_wait(target: Target) -> Iterator[None]:
    """No replica gets the primary's last commits, so a client that is told OK for one has lost a write."""
    with partition(target), shut_host_down(target):
        yield


@contextmanager
def cut_site_power(target: Target) -> Iterator[None]:
    """The daemons go too. The nodes, and a daemon on the hub, return in any order. Last is a node that the control
    plane can do without."""
    members = target.shuffled([target.primary, *target.replicas])
    with ExitStack() as daemon_absence:
        if lab.SITE == "hub":
            daemon_absence.enter_context(kill_daemon(target))
        for member in members:
            cut_power(member, member.volume / "data")
        yield

        nodes = [member.node for member in members]
        last = target.rng.choice([node for node in nodes if [node] != lab.servers()])
        for node in target.shuffled([None, *(node for node in nodes if node != last)]):
            power_on(target, node) if node else daemon_absence.close()

    # Otherwise the status from before the power cut could pass for a sign that the replicas have caught up again.
    target.cluster.wait_condition("Healthy", "False", timeout=120)
    power_on(target, last)


def on_each(inject: Injector, choose: Callable[[Target], list[Member]]) -> Injector:
    """The same fault on several members at once, in any order."""
    @contextmanager
    def inject_each(target: Target) -> Iterator[None]:
        with ExitStack() as stack:
            for member in target.shuffled(choose(target)):
                stack.enter_context(inject(replace(target, member=member)))
            yield

    return inject_each


def both_replicas(target: Target) -> list[Member]:
    return target.replicas


def primary_and_a_replica(target: Target) -> list[Member]:
    return [target.primary, target.rng.choice(target.replicas)]


def all_members(target: Target) -> list[Member]:
    return [target.primary, *target.replicas]
