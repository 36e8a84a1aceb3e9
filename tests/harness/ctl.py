# SPDX-License-Identifier: Apache-2.0
"""Runs mysqlopctl: in a pipe, on a bare terminal, or in a shell under tmux.

It sees only the bus and the kubeconfig that a test gives it, so the test decides which transport is used.
"""

import json
import os
import pty
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import lab, logs
from .kube import Kube
from .wait import wait_for

NOWHERE = "unix:path=/nonexistent"

# A spec whose pods are never scheduled, for tests that need a cluster but no running mysqld.
IDLE = {"pod": {"nodeSelector": {"example.com/no-such-label": "x"}}}


class Ctl:
    def __init__(self, *options: "str | Path", bus: str = NOWHERE, kubeconfig: "str | Path" = "/nonexistent"):
        self.command = [lab.BUILD / "mysqlopctl", *options]
        self.environment = {key: value for key, value in os.environ.items() if not key.startswith("KUBERNETES_")} | {
            "DBUS_SYSTEM_BUS_ADDRESS": bus, "DBUS_SESSION_BUS_ADDRESS": NOWHERE, "KUBECONFIG": str(kubeconfig),
            "TERM": "xterm", "NO_COLOR": ""}

    def __call__(self, *arguments: "str | Path", status: int = 0) -> subprocess.CompletedProcess:
        result = subprocess.run([*self.command, *arguments], env=self.environment, text=True,
                                stdin=subprocess.DEVNULL, capture_output=True, timeout=240)
        assert not logs.sanitizer_report(result.stderr), result.stderr
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def json(self, *arguments: "str | Path", status: int = 0) -> Any:
        return json.loads(self(*arguments, "-o", "json", status=status).stdout)

    def start(self, *arguments: str, output: Path) -> subprocess.Popen:
        """Tests that run in the background have SIGINT ignored, which the command would inherit."""
        with open(output, "w") as file:
            return subprocess.Popen(["env", "--default-signal=INT", *self.command, *arguments], env=self.environment,
                                    stdin=subprocess.DEVNULL, stdout=file, stderr=file)

    def on_terminal(self, *arguments: str, typed: bytes = b"", **environment: str) -> tuple[int, str]:
        """The exit status, and every byte that the terminal got."""
        ours, theirs = pty.openpty()
        process = subprocess.Popen([*self.command, *arguments], env=self.environment | environment,
                                   stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        os.write(ours, typed)
        shown = b""
        with suppress(OSError):  # reading fails with EIO once the program has closed the terminal
            while chunk := os.read(ours, 4096):
                shown += chunk
        os.close(ours)
        return process.wait(), shown.decode()


def through_api(kube: Kube) -> Ctl:
    return Ctl(*(("-n", kube.namespace) if kube.namespace else ()), kubeconfig=lab.RUN / "admin.conf")


def through_bus(address: str) -> Ctl:
    """Waits until the daemon on that bus has filled its cache, and so can answer."""
    ctl = Ctl(bus=address)
    wait_for(lambda: ctl("list"), "the daemon to be on the bus")
    return ctl


class Terminal:
    """A shell in 80 columns and 24 rows, under a tmux of its own."""

    def __init__(self, directory: Path, shell: str, environment: dict[str, str]):
        self._command = ["tmux", "-u", "-f", "/dev/null", "-S", str(directory / "tmux")]
        subprocess.run([*self._command, "new-session", "-d", "-x", "80", "-y", "24", f"PS1='$ ' exec {shell}"],
                       env=environment | {"HOME": str(directory), "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"},
                       cwd=directory, check=True)
        wait_for(lambda: self.lines()[-1] == "$", "a prompt")

    def _tmux(self, *arguments: str) -> str:
        return subprocess.run([*self._command, *arguments], check=True, text=True, capture_output=True).stdout

    def type(self, text: str, *keys: str) -> None:
        """The keys, such as Enter or C-c, follow the text."""
        self._tmux("send-keys", "-l", text, ";", "send-keys", *keys)

    def lines(self) -> list[str]:
        """The screen's lines. A line that the terminal has wrapped is joined again."""
        return [line.rstrip() for line in self._tmux("capture-pane", "-p", "-J").rstrip().splitlines()]

    def wait_text(self, text: str) -> list[str]:
        def shown() -> list[str]:
            lines = self.lines()
            assert text in "\n".join(lines), "\n".join(lines)
            return lines

        return wait_for(shown, f"the terminal to show {text!r}")

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self._tmux("kill-server")
