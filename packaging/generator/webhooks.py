# SPDX-License-Identifier: Apache-2.0
"""The rules of the webhook configurations. A webhook is called for the kinds whose descriptor has a function for it."""

from .kinds import KINDS
from .regions import Region
from .sources import TOP, read

CONFIGURATIONS = "packaging/kubernetes/webhooks/configurations.yaml"


def rules(function: str) -> list[str]:
    plurals: dict[tuple[str, str], list[str]] = {}
    for kind in KINDS:
        if function in kind.members:
            crd, = read(TOP / kind.crd)
            plurals.setdefault((crd["spec"]["group"], crd["spec"]["versions"][0]["name"]), []).append(kind.plural)

    lines = []
    for (group, version), names in plurals.items():
        lines += ["- operations: [CREATE, UPDATE]", f"  apiGroups: [{group}]", f"  apiVersions: [{version}]",
                  f"  resources: [{', '.join(sorted(names))}]"]
    return lines


def regions() -> list[Region]:
    return [Region(CONFIGURATIONS, "kinds that are defaulted", rules("defaulted")),
            Region(CONFIGURATIONS, "kinds that are validated", rules("validate"))]
