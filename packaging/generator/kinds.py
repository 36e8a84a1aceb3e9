# SPDX-License-Identifier: Apache-2.0
"""The kinds of resource and their controllers, read from the descriptors in src/api/kind.c."""

import re
from pathlib import Path
from typing import NamedTuple

TABLE = Path(__file__).resolve().parents[2] / "src/api/kind.c"


class Kind(NamedTuple):
    plural: str
    controller: str
    members: frozenset[str]  # those of ApiKind that the descriptor sets

    @property
    def crd(self) -> str:
        return f"packaging/kubernetes/crds/{self.plural}.yaml"


def parse(row: str) -> Kind:
    plural, = re.findall(r'\.resource = \{[^}]*"(\w+)"\}', row)
    controller, = re.findall(r'\.controller = "([^"]+)"', row)
    return Kind(plural, controller, frozenset(re.findall(r"\.(\w+) =", row)))


def read_kinds() -> list[Kind]:
    source = re.sub(r"/\*.*?\*/", "", TABLE.read_text(), flags=re.S)
    table, = re.findall(r"^const ApiKind api_kinds\b(.*?)^};", source, re.S | re.M)
    return [parse(row) for row in re.split(r"^ +\[\w+\] =", table, flags=re.M)[1:]]


KINDS = read_kinds()

# The first is mysql, which is the only one that is installed by default.
CONTROLLERS = tuple(dict.fromkeys(kind.controller for kind in KINDS))
