# SPDX-License-Identifier: Apache-2.0
"""Checks the manual pages against the programs' --help, the D-Bus API and the CRDs."""

import re
import shlex
import subprocess

import pytest
import yaml

from harness import lab
from harness.ctl import Ctl
from harness.daemon import manifests

# The daemon's flags that have no key in mysqlopd.conf.
NOT_KEYS = "--check", "--config", "--help", "--version"


def page(name):
    return (lab.SOURCE / "man" / f"{name}.scd").read_text().replace("\\_", "_")


def missing(words, text):
    assert words
    return sorted(word for word in set(words) if not re.search(rf"(?<![\w-]){re.escape(word)}(?![a-zA-Z-])", text))


def flags(usage):
    return re.findall(r"^ +(?:-\w, +)?(--[a-z-]+)", usage, re.M)


def test_every_verb_and_its_options():
    text, summary = page("mysqlopctl.1"), Ctl()("--help").stdout
    verbs = re.findall(r"^  ([a-z]+)\b", summary, re.M)
    assert {"status", "install", "help"} <= set(verbs)
    assert not missing(flags(summary), text.split("# OPTIONS")[1])

    for verb in verbs:
        entries = "".join(re.findall(rf"^\*{verb}\*.*\n(?:\t.*\n|\n(?=\t))+", text, re.M))
        assert entries, f"{verb} has no entry"
        own = set(flags(Ctl()(verb, "--help").stdout)) - set(flags(summary))
        assert not missing([verb, *own], entries), verb


def test_every_flag_and_key_of_the_daemon():
    known = flags(subprocess.run([lab.BUILD / "mysqlopd", "--help"], text=True, capture_output=True).stdout)
    assert "--kubeconfig" in known
    assert not missing(known, page("mysqlopd.8"))
    assert not missing([flag[2:] for flag in known if flag not in NOT_KEYS],
                       page("mysqlopd.conf.5"))


def test_every_member_and_error_of_the_bus():
    source = "".join(path.read_text() for path in lab.SOURCE.glob("src/cmd/mysqlopd/dbus/*.[ch]"))
    members = re.findall(r'BUS_[A-Z_]+\(\s*"([A-Z]\w+)"', source)
    names = "".join(path.read_text() for path in lab.SOURCE.glob("src/client/*.h"))
    errors = re.findall(r'BUS_ERROR_\w+[\s\\]+BUS_NAME "\.(\w+)"', names)
    assert {"Switchover", "Primary", "JobNew", "LogLevel"} <= set(members) and "NotSynced" in errors
    assert not missing(members + errors, page("com.example.MySQLOperator1.5"))


def test_every_command_in_the_pages_is_well_formed(tmp_path):
    """There is no daemon and no kubeconfig, so a command may fail, but never with the exit status for usage."""
    blocks = [block for path in lab.SOURCE.glob("man/*.scd")
              for block in re.findall(r"^```\n(.*?)^```", path.read_text(), re.M | re.S)]
    commands = set(re.findall(r"^(?:sudo )?mysqlopctl ([^|>\n]*)", "".join(blocks).replace("\\\\\n", ""), re.M))
    assert len(commands) > 5

    ctl = Ctl()
    for command in commands:
        result = subprocess.run([*ctl.command, *shlex.split(command, comments=True)], env=ctl.environment, text=True,
                                cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True)
        assert result.returncode in (0, 1, 3), f"{command}: {result.stderr}"


@pytest.mark.parametrize("crd", manifests("crds"), ids=lambda crd: crd["spec"]["names"]["kind"])
def test_a_resources_page_has_its_fields_and_examples_that_apply(shared_namespace, crd):
    kind = crd["spec"]["names"]["kind"]
    text = subprocess.run(["groff", "-man", "-Tascii", "-P-cbou", "-rLL=400n", lab.BUILD / f"man/{kind.lower()}.5"],
                          text=True, capture_output=True, check=True).stdout
    schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]
    assert not missing([f"{part}.{name}" for part in ("spec", "status") for name in schema[part]["properties"]], text)

    examples = re.findall(r"From \S+:\n\n((?: {11}.*\n|\n)+)", text)
    assert examples, f"examples/ has no {kind}"
    for example in examples:
        for item in yaml.safe_load_all(re.sub(r"^ {11}", "", example, flags=re.M)):
            item["metadata"].pop("namespace", None)
            shared_namespace.create(item, dryRun="All")


def test_the_manifest_in_the_overview_page_applies(shared_namespace):
    item = yaml.safe_load(re.search(r"^```\n(apiVersion.*?)^```", page("mysqlop.7"), re.M | re.S)[1])
    shared_namespace.create(item, dryRun="All")
