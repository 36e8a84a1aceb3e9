# SPDX-License-Identifier: Apache-2.0
"""A real HTTP proxy that demands a login. Pods can reach it on HUB."""

import re
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from .seaweed import HUB, LOOPBACK, free_ports
from .wait import wait_for


class Tinyproxy:
    def __init__(self, address: str = LOOPBACK):
        assert address in (LOOPBACK, HUB)
        self.address = address

    def __enter__(self) -> "Tinyproxy":
        self.directory = Path(tempfile.mkdtemp(prefix="tinyproxy-"))
        self.port, = free_ports(1)
        self.url = f"http://{self.address}:{self.port}"
        self.user, self.password = "site", secrets.token_hex(8)
        self.credentials = {"PROXY_USER": self.user, "PROXY_PASSWORD": self.password}

        settings = self.directory / "settings"
        settings.write_text(f"Listen {self.address}\nPort {self.port}\nBasicAuth {self.user} {self.password}\n"
                            f'LogFile "{self.directory}/log"\nLogLevel Connect\n')
        self.process = subprocess.Popen(["tinyproxy", "-d", "-c", settings])
        try:
            wait_for(lambda: socket.create_connection((self.address, self.port), 5)).close()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.directory)

    def requests(self) -> list[tuple[str, str]]:
        """The method and the target of each request so far, whether or not it was let through."""
        return re.findall(r"Request \(file descriptor \d+\): (\w+) (\S+)", (self.directory / "log").read_text())
