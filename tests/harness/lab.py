# SPDX-License-Identifier: Apache-2.0
"""The lab's paths, and the faults that it can inject. tests/lab/README.md describes the lab.

Each fault that is not a context manager records the command that undoes it. restore() runs the commands that are still
recorded, and so undoes the faults of this process and no others.
"""

import os
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import ContextManager, Iterable, Iterator, Optional

if "LAB_BUILD" not in os.environ or "LAB" not in os.environ:
    raise RuntimeError("this needs the lab: run it under `tests/lab/lab run`, or use `tests/run`")

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["LAB_BUILD"])
STATE = Path(os.environ["LAB"])
RUN = Path(os.environ["LAB_RUN"])
DOMAIN = os.environ["LAB_DOMAIN"]
SITE = os.environ["LAB_SITE"]  # where the control plane runs: "hub", "n1" or "all"

LAB_WIDE_FAULTS = {"power-off", "unplug", "partition", "stop", "stop-api", "cordon"}

shared = False  # whether other tests may be running, which rules out LAB_WIDE_FAULTS
_undo_commands: set[tuple[str, ...]] = set()


def call(*arguments: object) -> str:
    """Runs a verb of tests/lab/lab and returns its output."""
    if shared and LAB_WIDE_FAULTS.intersection(arguments[:2]):
        raise RuntimeError("this disturbs the whole lab, so the test must be marked `alone`")
    command = [str(word) for word in (SOURCE / "tests/lab/lab", *arguments)]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode != 0:
        raise RuntimeError(f"lab {' '.join(command[1:])}: {result.stderr.strip()}")
    return result.stdout


def tool(package: str) -> Path:
    """The installation prefix of a package from conda-forge. Tests have no route out of the lab, so `lab tool` must
    have fetched the package beforehand."""
    return Path(call("tool", package).strip())


def unpacked(package: str) -> Path:
    """The root of a package from Debian, which `lab unpack` must have fetched beforehand."""
    return Path(call("unpack", package).strip())


def nodes() -> list[str]:
    return sorted(path.name for path in (RUN / "nodes").iterdir())


def servers() -> list[str]:
    """The nodes that run the control plane. There are none on the site `hub`."""
    return {"hub": [], "n1": ["n1"], "all": nodes()}[SITE]


def address(node: str) -> str:
    return f"10.213.0.1{node.removeprefix('n')}"


def children() -> dict[int, list[int]]:
    """The PIDs of the machine's processes, by the PID of their parent."""
    found: dict[int, list[int]] = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(FileNotFoundError, ProcessLookupError):
            parent = int(path.read_bytes().rpartition(b")")[2].split()[1])
            found.setdefault(parent, []).append(int(path.parent.name))
    return found


def is_init(pid: int, node: str) -> bool:
    """Whether the process is the node's init. That is no longer so from the moment at which the node loses power."""
    try:
        words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
    except (FileNotFoundError, ProcessLookupError):
        return False
    return words[2:] == [node, ""] and words[1].endswith("/lab/init")


def init_of(node: str) -> Optional[int]:
    """The host's PID of the node's init, or None if the node is off."""
    try:
        parent = int((RUN / f"{node}.pid").read_text())
    except FileNotFoundError:
        return None
    return next((pid for pid in children().get(parent, []) if is_init(pid, node)), None)


def processes(node: str) -> list[int]:
    """The host's PID of each process on a node, whether in a pod or not. The node's init comes first."""
    if not (init := init_of(node)):
        raise RuntimeError(f"{node} is off")

    # The init inherits every orphan. A process that has entered the node with nsenter has its parent outside, and only
    # its descendants count: if it were stopped, nsenter would stop too, and the node could not be powered off.
    by_parent, namespace = children(), os.readlink(f"/proc/{init}/ns/pid")
    parents = {pid: parent for parent, pids in by_parent.items() for pid in pids}

    def is_inside(pid: int) -> bool:
        try:
            return os.readlink(f"/proc/{pid}/ns/pid") == namespace
        except OSError:
            return False

    found = [init]
    for pid, parent in parents.items():
        if pid != init and is_inside(pid) and not is_inside(parent):
            found += by_parent.get(pid, [])
    for pid in found:
        found += by_parent.get(pid, [])
    return found


def _undo(*command: str) -> None:
    call(*command)
    _undo_commands.discard(command)


def power_off(node: str) -> None:
    call("power-off", node)
    _undo_commands.discard(("plug", node))
    _undo_commands.add(("power-on", node))


def power_on(node: str) -> None:
    _undo("power-on", node)


def unplug(node: str) -> None:
    call("unplug", node)
    _undo_commands.add(("plug", node))


def plug(node: str) -> None:
    _undo("plug", node)


def partition(one: str, other: str) -> None:
    call("partition", one, other)
    _undo_commands.add(("heal",))


def heal() -> None:
    _undo("heal")


def stop(host: str, service: str) -> None:
    """Kills one service of a node or of the hub, such as "apiserver" or "controllers", and keeps it down."""
    call("stop", host, service)
    _undo_commands.add(("start", host, service))


def start(host: str, service: str) -> None:
    """Lets the service start again, without waiting for it."""
    _undo("start", host, service)


def stop_api() -> None:
    _undo_commands.add(("start-api",))
    call("stop-api")


def start_api() -> None:
    _undo("start-api")


@contextmanager
def _dropping(where: tuple[str, ...], hook: str, match: str) -> Iterator[None]:
    table = f"ip dropping_{os.getpid()}"
    call(*where, "nft", f"add table {table}; add chain {table} cut {{ type filter hook {hook} priority 0; }};"
         f"add rule {table} cut {match} drop")
    try:
        yield
    finally:
        call(*where, "nft", f"delete table {table}")


def no_route(addresses: Iterable[str], port: int) -> ContextManager[None]:
    """Drops the packets from the hub, where the daemons run, to that port of those pods."""
    return _dropping(("run",), "output", f"ip daddr {{ {', '.join(addresses)} }} tcp dport {port}")


def no_link(address: str, node: str, port: int) -> ContextManager[None]:
    """Drops the packets from the pod with that address, which is on `node`, to that port of any host."""
    return _dropping(("on", node), "forward", f"ip saddr {address} tcp dport {port}")


def no_replication(address: str, node: str) -> ContextManager[None]:
    """Keeps the pod with that address from replicating and cloning."""
    return no_link(address, node, 33062)


@contextmanager
def address_taken(address: str, node: str, by: str) -> Iterator[None]:
    """Redirects new connections for the pod at `address`, which is on `node`, to the pod at the address `by`. To a
    client it looks as if Kubernetes had given the address to another pod."""
    table = f"ip taken_{os.getpid()}"
    call("on", node, "nft", f"add table {table}; add chain {table} in {{ type nat hook prerouting priority -110; }};"
         f"add chain {table} out {{ type nat hook postrouting priority 90; }};"
         f"add rule {table} in ip daddr {address} dnat to {by};"
         f"add rule {table} out ct original ip daddr {address} ip daddr {by} masquerade")
    try:
        yield
    finally:
        call("on", node, "nft", f"delete table {table}")


@contextmanager
def cordoned(node: str) -> Iterator[None]:
    call("kubectl", "cordon", node)
    try:
        yield
    finally:
        call("kubectl", "uncordon", node)


def restore() -> bool:
    """Undoes the faults that are still in place. Returns whether there were any."""
    pending = sorted(_undo_commands)
    for command in pending:
        _undo(*command)
    return bool(pending)
