# SPDX-License-Identifier: Apache-2.0
"""Waiting for conditions, with a failure that says what was last seen."""

import inspect
import time
from typing import Callable, Optional, TypeVar

import pymysql

from .kube import KubeError

T = TypeVar("T")

# What a condition raises while an object, a field or a server is not there yet.
NOT_YET = (AssertionError, LookupError, OSError, KubeError, pymysql.MySQLError)

# wait_for() calls each of these before every attempt. One raises to end the wait early, as when a daemon has died.
abort_checks: list[Callable[[], None]] = []


def _describe(condition: Callable) -> str:
    if getattr(condition, "__name__", "") != "<lambda>":
        return getattr(condition, "__name__", repr(condition)).replace("_", " ")
    return " ".join(inspect.getsource(condition).split())


def wait_for(condition: Callable[[], T], what: Optional[str] = None, timeout: float = 120,
             interval: float = 0.2) -> T:
    """Calls condition() until it returns a true value, and returns that value.

    An exception in NOT_YET counts as false. The message of a time-out quotes the last result, so a condition that
    asserts explains its failure best. `what` defaults to the condition's name, or to the source text of a lambda.
    """
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while True:
        for check in list(abort_checks):
            check()
        try:
            if value := condition():
                return value
            last = repr(value)
        except NOT_YET as error:
            last = f"{type(error).__name__}: {error}"
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s for {what or _describe(condition)}; last saw {last}")
        time.sleep(interval)


def holds(condition: Callable[[], object], seconds: float, what: Optional[str] = None,
          interval: float = 0.2) -> None:
    """Fails unless condition() stays true for so many seconds. Use it to show that something does not happen."""
    __tracebackhide__ = True
    start = time.monotonic()
    while True:
        value = condition()
        elapsed = time.monotonic() - start
        if not value:
            raise AssertionError(f"after {elapsed:.1f} s, {what or _describe(condition)} gave {value!r}")
        if elapsed > seconds:
            return
        time.sleep(interval)
