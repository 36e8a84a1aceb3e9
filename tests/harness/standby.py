# SPDX-License-Identifier: Apache-2.0
"""What the tests of a standby share."""

from .cluster import Cluster
from .source import Source
from .wait import wait_for


def wait_source(cluster: Cluster, state: str, saying: str = "") -> dict:
    """Waits until status.source is in that state, with those words in its message, and returns it."""
    __tracebackhide__ = True

    def reached() -> dict:
        source = cluster.status["source"]
        assert source["state"] == state and saying in source.get("message", ""), source
        return source

    return wait_for(reached, f"the source of {cluster.name} to be {state}", timeout=240)


def wait_caught_up(cluster: Cluster, source: Source) -> None:
    """Waits until the standby is healthy and follows, and each member has all that the source has now."""
    __tracebackhide__ = True
    gtids = source.gtids()
    wait_source(cluster, "Following")
    for member in cluster.wait_healthy().members:
        wait_for(lambda: member.value("SELECT GTID_SUBSET(%s, @@global.gtid_executed)", gtids),
                 f"{member} to execute {gtids}")


def cut_over(cluster: Cluster, **spec: object) -> dict:
    """Returns the status of the finished operation."""
    return cluster.wait_operation(cluster.operation("Cutover", **spec))


def wait_held_up(cluster: Cluster, operation: str, saying: str) -> None:
    __tracebackhide__ = True

    def held_up() -> bool:
        status = cluster.namespace.get("MySQLOperation", operation)["status"]
        assert saying in status["message"] and status["phase"] != "Succeeded", status
        return True

    wait_for(held_up, f"{operation} to say {saying!r}")


def wait_cutover_waits(cluster: Cluster, saying: str, **spec: object) -> None:
    """Asks for a cutover, waits until it is held up with those words, and deletes it."""
    __tracebackhide__ = True
    name = cluster.operation("Cutover", **spec)
    wait_held_up(cluster, name, saying)
    cluster.namespace.delete("MySQLOperation", name)
    assert cluster.value("SELECT @@super_read_only")
