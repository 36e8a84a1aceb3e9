# SPDX-License-Identifier: Apache-2.0
"""Signals for processes that may end at any moment.

An agent kills a mysqld that hangs, and the pod of a former primary may be replaced. So a process is looked up once, and
from then on held by a pidfd, which unlike a PID is never reused for another process.
"""

import os
import signal
from contextlib import ExitStack, contextmanager, suppress
from typing import Iterable, Iterator


def send(pidfds: Iterable[int], number: int) -> None:
    """Sends the signal to each process that has not ended."""
    for pidfd in pidfds:
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(pidfd, number)


@contextmanager
def frozen(*pids: int, then: int = signal.SIGCONT) -> Iterator[None]:
    """Stops the processes in the order given. On exit, those that still exist get `then`, in reverse order."""
    with ExitStack() as stack:
        for pid in pids:
            pidfd = os.pidfd_open(pid)
            stack.callback(os.close, pidfd)
            signal.pidfd_send_signal(pidfd, signal.SIGSTOP)
            stack.callback(send, [pidfd], then)
        yield
