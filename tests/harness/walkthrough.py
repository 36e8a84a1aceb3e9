# SPDX-License-Identifier: Apache-2.0
"""Follows a page of the docs, with the manifests and the commands that the page gives."""

import os
import re
import subprocess
from pathlib import Path
from typing import Optional

import yaml

from . import lab, logs
from .cluster import TEST_SPEC
from .ctl import Ctl
from .sql import Server
from .wait import wait_for


def kubeconfig_for(namespace: str, run: Path = lab.RUN) -> dict:
    """The admin's kubeconfig of the lab whose state is in `run`, with that namespace as the default."""
    config = yaml.safe_load((run / "admin.conf").read_text())
    config["contexts"][0]["context"]["namespace"] = namespace
    return config


class Page:
    """Saves the manifests that begin with their file's name in the directory, and runs the blocks of shell commands
    and SQL in their order. `replacements` put the lab's addresses in place of the page's."""

    def __init__(self, name: str, directory: Path, kubeconfig: dict, after: str = "",
                 replacements: Optional[dict[str, str]] = None):
        text = (lab.SOURCE / "docs" / name).read_text()
        text = text[text.index(after):]
        for old, new in (replacements or {}).items():
            assert old in text, old
            text = text.replace(old, new)

        blocks = re.findall(r"^```(\w*)\n(.*?)^```", text, re.M | re.S)
        self.scripts = [block for language, block in blocks if language in ("sh", "sql")]
        self.directory = directory
        for language, block in blocks:
            if language == "yaml" and (heading := re.match(r"# (\S+)\n", block)):
                (directory / heading[1]).write_text(block)

        (directory / "kubeconfig").write_text(yaml.safe_dump(kubeconfig))
        self.environment = Ctl(kubeconfig=directory / "kubeconfig").environment | {
            "PATH": f"{lab.BUILD}:{os.environ['PATH']}"}

    def fit_cluster(self, file: str, **spec: object) -> None:
        """Makes the MySQLCluster in that file small enough for the lab's nodes. A dictionary adds to its field."""
        cluster = yaml.safe_load((self.directory / file).read_text())
        for key, value in ({"replicas": 2} | TEST_SPEC | spec).items():
            given = cluster["spec"].get(key)
            cluster["spec"][key] = value | given if isinstance(value, dict) and given else value
        (self.directory / file).write_text(yaml.safe_dump(cluster))

    def take(self, command: str) -> str:
        """The next block, which must contain this command."""
        script = self.scripts.pop(0)
        assert command in script, script
        return script

    def run(self, script: str, **variables: str) -> str:
        result = subprocess.run(["bash", "-euc", script], cwd=self.directory, env=self.environment | variables,
                                stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600)
        assert result.returncode == 0 and not logs.sanitizer_report(result.stderr), (
            script + result.stdout + result.stderr)
        return result.stdout

    def run_sql(self, server: Server, script: str) -> None:
        with server.connect() as connection:
            for statement in script.removesuffix(";\n").split(";\n"):
                connection.rows(statement)

    def wait_output(self, script: str, pattern: str) -> re.Match:
        """Repeats the commands until their output matches, and returns the match."""
        def matching() -> re.Match:
            output = self.run(script)
            match = re.search(pattern, output)
            assert match, output
            return match

        return wait_for(matching, f"the output to match {pattern}", interval=1)
