# SPDX-License-Identifier: Apache-2.0
"""A namespace for a command: removed after success, and left as it is after a failure."""

import sys
from contextlib import contextmanager, suppress
from typing import Iterator

from harness import Kube, Namespace, install, lab


@contextmanager
def kept_on_failure(hint: str) -> Iterator[Namespace]:
    install(Kube())
    namespace = Namespace(hint)
    try:
        yield namespace
    except Exception:
        _leave(namespace)
        raise
    except KeyboardInterrupt:
        for daemon in namespace.daemons:
            with suppress(RuntimeError):  # the terminal has interrupted it too
                daemon.stop()
        namespace.close()
        raise
    namespace.close()


def _leave(namespace: Namespace) -> None:
    for title, text in namespace.diagnostics():
        print(f"\n----- {title} -----\n{text}", file=sys.stderr)
    for daemon in namespace.daemons:
        with suppress(RuntimeError):  # the diagnostics have the end of its log
            daemon.close()
    lab.restore()
    kubectl = f"tests/lab/lab kubectl -n {namespace.name}"
    print(f"\nNamespace {namespace.name} is left with no daemon. Its logs are in {namespace.directory}. To remove it:\n"
          f"  {kubectl} get mysqlclusters,mysqlbackups -o name | xargs \\\n"
          f"    {kubectl} patch --type=merge -p '{{\"metadata\":{{\"finalizers\":null}}}}'\n"
          f"  {kubectl} delete namespace {namespace.name}\n", file=sys.stderr)
