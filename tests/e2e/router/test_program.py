# SPDX-License-Identifier: Apache-2.0
"""The router by itself, between a test's sockets: its edge cases and its bounds."""

import os
import resource
import select
import signal
import socket
import struct
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from harness import holds, wait_for
from harness.pki import Authority
from harness.router_program import ANNOUNCEMENTS, PATIENCE, READ, STAND_IN_PORT, RouterRig

HELD = 'connections{port="write",state="held"}'
FORWARDING = 'connections{port="write",state="forwarding"}'


def resets(reason):
    return f'resets_total{{reason="{reason}"}}'


@pytest.fixture
def unstarted(tmp_path):
    with RouterRig(tmp_path) as rig:
        yield rig


@pytest.fixture
def rig(unstarted):
    unstarted.start()
    unstarted.wait_metric("replicas", 2)
    return unstarted


def assert_works(client, server):
    client.sendall(b"?")
    assert server.recv(1) == b"?"
    server.sendall(b"!")
    assert client.recv(1) == b"!"


def assert_reset(*ends):
    for end in ends:
        with pytest.raises(ConnectionResetError):
            end.recv(1)


def is_silent(end):
    poll = select.poll()
    poll.register(end, select.POLLIN)
    return not poll.poll(0)


def read_all(end):
    data = bytearray()
    with suppress(ConnectionResetError):
        while piece := end.recv(1 << 20):
            data += piece
    return data


def fill(end):
    """Sends until the other end's not reading has stopped this one, and returns what was sent."""
    sent = bytearray()
    end.settimeout(0.3)
    with suppress(TimeoutError):
        while True:
            block = os.urandom(1 << 16)
            sent += block[:end.send(block)]
            assert len(sent) < 1 << 28, "nothing slows the sender down"
    end.settimeout(PATIENCE)
    return sent


def abort(end):
    end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    end.close()


def greet_and_abort(member):
    server, _ = member.mysqld.accept()
    server.sendall(b"!")
    abort(server)


def close_primary(rig):
    rig.members[0].announce(takesWriters=False)
    rig.wait_metric("has_primary", 0)


def test_bytes_pass_both_ways_and_each_way_ends_by_itself(rig):
    client, server = rig.pair(rig.members[0])
    up, down = fill(client), fill(server)

    client.shutdown(socket.SHUT_WR)
    assert read_all(server) == up
    with ThreadPoolExecutor() as threads:
        received = threads.submit(read_all, client)
        server.sendall(b"after the half-close")
        server.close()
        assert received.result() == down + b"after the half-close"
    rig.wait_metric(FORWARDING, 0)
    assert rig.metrics['sent_bytes_total{to="server"}'] == len(up)


def test_many_clients_that_do_not_read_lose_nothing(rig):
    """There are enough of them that the router stops buffering, and only peeks."""
    pairs = [rig.pair(rig.members[0]) for _ in range(100)]
    with ThreadPoolExecutor(len(pairs)) as threads:
        for client, server in pairs:
            server.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 16)
        sent = list(threads.map(fill, [server for _, server in pairs]))

    assert_works(*rig.pair(rig.members[0]))
    for (client, server), data in zip(pairs, sent):
        server.close()
        assert read_all(client) == data


def test_a_reset_is_passed_on_after_the_last_answer(rig):
    client, server = rig.pair(rig.members[0])
    server.sendall(b"an error")
    abort(server)
    assert read_all(client) == b"an error"

    client, server = rig.pair(rig.members[0])
    abort(client)
    with suppress(ConnectionResetError):
        assert server.recv(1) == b""
    rig.wait_metric(FORWARDING, 0)


def test_a_failover_resets_the_primarys_connections_and_holds_new_ones(rig):
    old, new, other = rig.members
    other.announce(takesReaders=False)
    rig.wait_metric("replicas", 1)
    writer, reader = rig.pair(old), rig.pair(new, READ)

    other.announce(**rig.record(old))
    rig.wait_metric("epoch", rig.epoch)
    assert_works(*writer)
    assert_works(*rig.pair(old))

    # The old primary hears nothing of this, and goes on saying that it takes writers.
    other.announce(**rig.record(old, "Fencing"))
    assert_reset(*writer)
    assert_works(*reader)

    other.close()
    rig.wait_metric("members", 2)
    held, impatient = rig.connect(), rig.connect()
    rig.wait_metric(HELD, 2)
    impatient.close()
    rig.wait_metric(HELD, 1)
    assert rig.ready and rig.metrics[resets("deposed")] == 2

    new.announce(**rig.record(new), takesWriters=True, takesReaders=False)
    assert rig.greet(held)[0] is new

    # The reader came to a replica, and now shares the fate of a primary.
    assert_works(*reader)
    old.announce(**rig.record(new, "Fencing"))
    assert_reset(*reader)


def test_a_switchover_leaves_connections_to_the_primary_and_delivers_its_answers(rig):
    old, new, _ = rig.members
    busy, idle, slow = rig.pair(old), rig.pair(old), rig.pair(old)
    ungreeted = rig.connect()
    _, abandoned = rig.accept()

    new.announce(**rig.record(old, "Fencing", "Switchover"))
    assert_reset(abandoned)
    assert_works(*busy)
    answer = fill(slow[1])
    slow[1].close()

    rig.serve(new, "Switchover")
    assert rig.greet(ungreeted)[0] is new
    assert_reset(*idle, *busy)
    assert read_all(slow[0]) == answer


def test_a_member_that_fails_before_the_first_byte_is_tried_again(rig):
    primary = rig.members[0]
    primary.mysqld.close()
    client = rig.connect()
    wait_for(lambda: rig.metrics["retries_total"] >= 2)

    primary.listen()
    rig.accept()[1].close()
    abort(rig.accept()[1])
    assert_works(client, rig.greet(client)[1])


def test_readers_are_spread_over_the_current_replicas(rig):
    primary, one, two = rig.members
    assert Counter(rig.greet(rig.connect(READ))[0] for _ in range(6)) == {one: 3, two: 3}

    one.announce(sourceSilent=True)
    rig.wait_metric("replicas", 1)
    dump = rig.pair(two, READ)

    two.announce(takesReaders=False)
    rig.wait_metric("replicas", 0)
    fallback = rig.pair(primary, READ)

    one.announce(**rig.record(primary, "Fencing"))
    assert_reset(*fallback)
    rig.pair(one, READ)
    assert_works(*dump)


def test_a_reader_goes_elsewhere_if_its_replica_does_not_answer(rig):
    client = rig.connect(READ)
    frozen, server = rig.accept()
    assert_reset(server)
    assert rig.greet(client)[0] not in (frozen, rig.members[0])


def test_only_a_dead_host_costs_connections(rig):
    primary, dead, other = rig.members
    other.announce(takesReaders=False)
    rig.wait_metric("replicas", 1)
    idle, asking = rig.pair(dead, READ), rig.pair(dead, READ)
    healthy, blocked = rig.pair(primary), rig.pair(primary)
    upload = fill(blocked[0])

    primary.go_dark(ANNOUNCEMENTS)
    dead.go_dark()
    asking[0].sendall(b"?")
    assert_reset(idle[0], asking[0])
    rig.wait_metric(resets("dead"), 2)

    rig.wait_metric("members", 1)
    holds(lambda: rig.metrics[FORWARDING] == 2, 2)
    assert_works(*healthy)
    blocked[0].close()
    assert read_all(blocked[1]) == upload


def test_a_member_whose_host_drops_connections_is_passed_over(rig):
    _, dark, other = rig.members
    dark.go_dark(STAND_IN_PORT)
    rig.pair(other, READ)
    rig.pair(other, READ)
    assert rig.metrics["retries_total"] == 1


def test_a_foreign_volume_is_not_obeyed(unstarted):
    rig = unstarted
    foreign = rig.members[2]
    foreign.announce(cluster="f0", epoch=1000, primary=foreign.instance, takesWriters=True)
    rig.start()
    wait_for(lambda: "Hearing member 2" in rig.log)
    rig.wait_metric("members", 2)
    rig.pair(rig.members[0])
    rig.pair(rig.members[1], READ)


def test_a_restart_needs_no_dns_and_keeps_the_epoch(rig):
    old, new, _ = rig.members
    new.announce(**rig.record(old, "Fencing"))
    wait_for(lambda: "Fencing" in (rig.directory / "state.json").read_text())
    new.close()
    rig.stop()

    rig.start(name="members.invalid")
    rig.wait_metric("members", 2)
    assert rig.ready and rig.metrics["has_primary"] == 0

    moved = rig.add_member(1, "fd00::2")
    rig.serve(moved)
    assert rig.greet(rig.connect(address="::1"))[0] is moved


def test_a_damaged_state_file_is_ignored(unstarted):
    (unstarted.directory / "state.json").write_text('{"version": 1, "epoch": 9')
    unstarted.start()
    unstarted.pair(unstarted.members[0])
    wait_for(lambda: "Ignoring" in unstarted.log)


def test_an_agent_needs_a_certificate_from_the_current_ca(unstarted):
    rig, primary = unstarted, unstarted.members[0]
    primary.use_certificate(rig.authority.issue(rig.directory / "client", "member", "DNS:somebody"))
    rig.start()
    wait_for(lambda: "hostname mismatch" in rig.log)

    renewed = Authority(rig.directory / "new-ca").issue(rig.directory / "new-tls", "member", "DNS:mysqlop-agent")
    for member in rig.members:
        member.use_certificate(renewed)
    wait_for(lambda: rig.log.count("its certificate is not accepted") == 2)
    assert not rig.ready

    (renewed / "ca.crt").rename(rig.tls / "ca.crt")
    rig.pair(primary)
    assert rig.ready


@pytest.mark.parametrize("line, message", [(b'{"version": 1, "member": 99}\n', "'member' is not valid"),
                                           (b"x" * 20000, "a line is longer than")], ids=["invalid", "long"])
def test_a_bad_announcement_costs_only_its_stream(rig, line, message):
    connection = rig.pair(rig.members[0])
    rig.members[0].send(line)
    wait_for(lambda: message in rig.log)
    rig.pair(rig.members[0])
    assert_works(*connection)


def test_connections_past_the_limit_are_refused(unstarted):
    rig, room = unstarted, 96
    rig.start(descriptors=256)
    rig.wait_metric("has_primary", 1)
    close_primary(rig)
    clients = [rig.connect() for _ in range(room)]
    for _ in range(20):
        with pytest.raises(ConnectionResetError):
            rig.connect().recv(1)
    wait_for(lambda: "no room" in rig.log)
    assert rig.metrics[resets("limit")] == 20 and rig.log.count("no room") <= 2

    rig.members[0].announce(takesWriters=True)
    for _ in clients:
        greet_and_abort(rig.members[0])
    assert all(client.recv(1) == b"!" for client in clients)


def test_a_want_of_descriptors_only_delays_connections(rig):
    connection = rig.pair(rig.members[0])
    limits = resource.prlimit(rig.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(rig.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))

    def wakeups():
        status = Path(f"/proc/{rig.process.pid}/status").read_text()
        return int(status.partition("\nvoluntary_ctxt_switches:")[2].split()[0])

    client, before = rig.connect(), wakeups()
    wait_for(lambda: wakeups() > before + 3, "the router to sleep, and not to spin on its listener")
    assert_works(*connection)
    assert is_silent(rig.members[0].mysqld)

    resource.prlimit(rig.process.pid, resource.RLIMIT_NOFILE, limits)
    rig.greet(client)


@pytest.mark.parametrize("count", [500, pytest.param(10_000, marks=pytest.mark.long)])
def test_many_connections_are_held_and_released(rig, count):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limits[1] < 1.5 * count:
        pytest.skip("the limit on open files is too low")
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    rig.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)

    close_primary(rig)
    clients = [rig.connect() for _ in range(count)]
    rig.wait_metric(HELD, count)

    rig.members[0].announce(takesWriters=True)
    for _ in clients:
        greet_and_abort(rig.members[0])
    assert all(client.recv(1) == b"!" for client in clients)


def test_a_router_that_stops_lets_statements_finish(rig):
    primary, process = rig.members[0], rig.process
    idle, waiting = rig.pair(primary), rig.pair(primary)
    waiting[0].sendall(b"?")
    process.send_signal(signal.SIGTERM)
    wait_for(lambda: "Stopping" in rig.log, interval=0.02)
    late = rig.pair(primary)

    assert_reset(idle[0], late[0])
    assert not rig.ready and is_silent(waiting[0])
    waiting[1].sendall(b"the answer")
    assert read_all(waiting[0]) == b"the answer"
    assert process.wait(PATIENCE) == 0


@pytest.mark.long
def test_a_router_that_stops_ends_busy_connections_in_time(rig):
    process = rig.process
    (client, server), stuck = rig.pair(rig.members[0]), rig.pair(rig.members[0])
    stuck[0].sendall(b"?")
    process.send_signal(signal.SIGTERM)

    # The reset comes in place of a request, and never of an answer.
    while True:
        client.sendall(b"?")
        try:
            server.recv(1)
        except ConnectionResetError:
            break
        server.sendall(b"!")
        assert client.recv(1) == b"!"
    assert is_silent(stuck[0])
    assert process.wait(PATIENCE) == 0
    assert_reset(stuck[0])


@pytest.mark.long
def test_a_router_that_is_cut_off_gives_up_its_clients_until_it_hears_a_member(rig):
    for member in rig.members:
        member.close()
    rig.wait_metric("members", 0)
    assert rig.ready

    assert_reset(rig.connect())
    assert rig.metrics[resets("timeout")] == 1
    wait_for(lambda: not rig.ready)

    rig.members.clear()
    rig.serve(rig.add_member(0, "127.0.1.1"))
    wait_for(lambda: rig.ready)
    wait_for(lambda: "Forgetting the address 127.0.1.3" in rig.log)
