# SPDX-License-Identifier: Apache-2.0
"""A power cut that loses data, which the lab's own does not, and a host's shutdown."""

import fcntl
import os
import random
import signal
import struct
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Iterator

from harness import Member, lab
from harness.process import send

FS_IOC_FIEMAP = 0xC020660B
FIEMAP = struct.Struct("=QQIIII")
FIEMAP_EXTENT = struct.Struct("=QQQ16xI12x")
FIEMAP_EXTENT_NOT_ON_DISK = 0x4 | 0x800  # DELALLOC, UNWRITTEN
EXTENTS_MAX = 1024

# Seconds over which a shutdown reaches a host's processes, and from the last of them to the power-off.
SHUTDOWN_SPREADS = (0, 0.5, 1.5)
SHUTDOWN_GRACES = (0.3, 1, 3)


def size_on_disk(path: Path) -> int:
    """How much of a file that only grows has left the page cache. All of it, where the kernel will not say."""
    answer = bytearray(FIEMAP.pack(0, 2**63, 0, 0, EXTENTS_MAX, 0) + bytes(EXTENTS_MAX * FIEMAP_EXTENT.size))
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        with suppress(OSError):
            fcntl.ioctl(file, FS_IOC_FIEMAP, answer)
    extents = list(FIEMAP_EXTENT.iter_unpack(answer[FIEMAP.size:]))[:FIEMAP.unpack_from(answer)[3]]
    return min([size] + [offset for offset, _, _, flags in extents if flags & FIEMAP_EXTENT_NOT_ON_DISK])


def cut_power(member: Member, data: Path) -> None:
    """Powers off the member's node, and cuts the unsynced end off the relay logs in its data directory.

    The sizes are taken first, because taking down a node's mounts syncs the file system.
    """
    node, sizes = member.node, {}
    for path in data.glob("relay.[0-9]*"):
        with suppress(FileNotFoundError):
            sizes[path] = size_on_disk(path)
    lab.power_off(node)

    # mysqld syncs a relay log before it starts the next, so only the newest can have an unsynced end.
    newest = max(data.glob("relay.[0-9]*"), default=None)
    if newest in sizes and sizes[newest] < newest.stat().st_size:
        os.truncate(newest, sizes[newest])


@contextmanager
def _processes(node: str) -> Iterator[list[int]]:
    """A pidfd for each process of the node, its init first. Unlike a PID, it cannot come to mean another process."""
    with ExitStack() as stack:
        opened = {}
        for pid in lab.processes(node):
            with suppress(ProcessLookupError):
                opened[pid] = os.pidfd_open(pid)
                stack.callback(os.close, opened[pid])
        still_there = set(lab.processes(node))
        yield [descriptor for pid, descriptor in opened.items() if pid in still_there]


def shut_down(member: Member, data: Path, rng: random.Random) -> None:
    """Sends SIGTERM to every process of the member's node, in any order and with delays, and then powers it off.

    Half of the time it does as systemd does: it stops them all, signals them all, and lets them continue. A process
    that is late then does nothing at all meanwhile, as on a host that is short of CPU.
    """
    node = member.node
    frozen, spread, grace = rng.random() < 0.5, rng.choice(SHUTDOWN_SPREADS), rng.choice(SHUTDOWN_GRACES)
    try:
        with _processes(node) as (init, *processes):
            send([init], signal.SIGSTOP)  # or it would end with its services, and take the pods along
            if frozen:
                send(processes, signal.SIGSTOP)
                send(processes, signal.SIGTERM)
            rng.shuffle(processes)
            for process in processes:
                send([process], signal.SIGCONT if frozen else signal.SIGTERM)
                time.sleep(spread / len(processes))
        time.sleep(grace)

        # An agent that stops syncs the relay logs and records that, which must not follow cut_power()'s measuring.
        with _processes(node) as processes:
            send(processes, signal.SIGSTOP)
    finally:
        cut_power(member, data)  # after an error too: the harness can bring back only a node that it has powered off
