# SPDX-License-Identifier: Apache-2.0
"""A small file system of its own under a member's volume, which can be filled or made to hang."""

import errno
import os
import subprocess
from contextlib import contextmanager, suppress
from typing import Iterator, Optional

from . import lab
from .cluster import Member
from .wait import wait_for


def _run(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, capture_output=True, text=True).stdout


class Disk:
    """Moves a member's data onto a loop device, which takes a restart of its pod. The device survives power cuts.

    close() takes the data away, so call it only after the pod or its claim has gone.
    """

    def __init__(self, member: Member, megabytes: int = 768, stopped_on: Optional[str] = None):
        """If the cluster is stopped, pass the member's node as `stopped_on`. Otherwise that node is cordoned for a
        while, which the test must be marked `alone` for."""
        self.path = member.volume
        if stopped_on:
            self._move(stopped_on, megabytes)
            return

        # The StatefulSet's next pod can run only on the node that has its volume, so the cordon keeps it pending.
        node = member.node
        with lab.cordoned(node):
            member.delete_pod()
            self._move(node, megabytes)
        wait_for(lambda: member.ready, f"{member.name} to run on its new disk")

    def _move(self, node: str, megabytes: int) -> None:
        image = self.path.with_suffix(".img")
        _run("mkfs.ext4", "-q", "-m", "0", "-d", self.path, image, f"{megabytes}M")
        device = _run("losetup", "--find", "--show", image).strip()
        image.unlink()
        _run("mount", device, self.path)
        lab.call("on", node, "mount", device, self.path)
        _run("losetup", "--detach", device)  # takes effect with the last unmount

    @contextmanager
    def full(self) -> Iterator[None]:
        """Leaves no free space on the file system during the block."""
        filler = self.path / "filler"
        try:
            with open(filler, "wb") as file:
                size = 0
                for step in (1 << 24, 1 << 18, 1 << 12):
                    try:
                        while True:
                            os.posix_fallocate(file.fileno(), size, step)
                            size += step
                    except OSError as error:
                        if error.errno != errno.ENOSPC:
                            raise
            yield
        finally:
            filler.unlink()

    @contextmanager
    def hung(self) -> Iterator[None]:
        """Makes every write to the file system hang during the block."""
        _run("fsfreeze", "--freeze", self.path)
        try:
            yield
        finally:
            _run("fsfreeze", "--unfreeze", self.path)

    def close(self) -> None:
        """Unmounts the device on every node, since a node that was powered on meanwhile has inherited the mount."""
        for node in lab.nodes():
            with suppress(RuntimeError):
                lab.call("on", node, "umount", "--lazy", self.path)
        with suppress(subprocess.CalledProcessError):
            _run("umount", "--lazy", self.path)
