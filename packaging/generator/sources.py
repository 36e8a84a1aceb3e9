# SPDX-License-Identifier: Apache-2.0
"""Reads the manifests in packaging/kubernetes, from which all the others are made, and writes objects as YAML."""

import re
from pathlib import Path
from typing import Any, Iterable, Optional

import yaml

from .kinds import CONTROLLERS, KINDS

TOP = Path(__file__).resolve().parents[2]
NAMESPACE = "mysqlop-system"
IMAGE_PLACEHOLDER = "mysqlop"
NOTICE = "Written by packaging/generate. Do not edit."

Object = dict[str, Any]
Files = dict[str, str]


class Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, style="|" if "\n" in data else None)


Dumper.add_representer(str, Dumper.represent_str)


def dump(objects: Iterable[Object]) -> str:
    return yaml.dump_all(objects, Dumper=Dumper, sort_keys=False, width=1000)


def document(*objects: Object) -> str:
    return f"# {NOTICE}\n{dump(objects)}"


def read(path: Path) -> list[Object]:
    return [item for item in yaml.load_all(path.read_text(), yaml.CSafeLoader) if item]


def find(path: str, pattern: str) -> str:
    return re.findall(pattern, (TOP / path).read_text())[0]


def of_kind(objects: Iterable[Object], *kinds: str) -> list[Object]:
    return [item for item in objects if item["kind"] in kinds]


def container(deployment: Object) -> Object:
    return deployment["spec"]["template"]["spec"]["containers"][0]


def set_image(deployment: Object, image: str) -> None:
    container(deployment)["image"] = image
    for variable in container(deployment)["env"]:
        if variable.get("value") == IMAGE_PLACEHOLDER:
            variable["value"] = image


def controller_of(path: Path) -> Optional[str]:
    """A CRD belongs to the controller of its kind, and rbac/NAME.yaml and rbac/NAME-*.yaml to the controller NAME."""
    if path.parent.name == "crds":
        controllers = {kind.plural: kind.controller for kind in KINDS}
        if path.stem not in controllers:
            raise SystemExit(f"{path}: src/api/kind.c has no kind with this plural")
        return controllers[path.stem]
    if path.parent.name == "rbac":
        return next((name for name in CONTROLLERS if f"{path.stem}-".startswith(f"{name}-")), None)
    return None


class Sources:
    """Each call reads the files anew, so the caller may change what it gets."""

    def __init__(self, image: Optional[str]) -> None:
        self.version = find("configure.ac", r"AC_INIT\(\[mysqlop\], \[(.*?)\]")
        self.image = image or find("configure.ac", r"\[IMAGE=(\S+:)\$PACKAGE_VERSION\]") + self.version

    def objects(self, folder: str, controller: Optional[str] = None) -> list[Object]:
        """The objects in a folder of packaging/kubernetes that belong to this controller, or by default to none."""
        paths = sorted((TOP / "packaging/kubernetes" / folder).glob("*.yaml"))
        return [item for path in paths if controller_of(path) == controller for item in read(path)]

    def common(self) -> list[Object]:
        """All that a daemon in a pod needs besides its controllers, the Namespace first."""
        return self.objects("rbac") + self.objects("deployment") + self.objects("webhooks")

    def examples(self) -> list[Object]:
        return [item for path in sorted((TOP / "examples").glob("*.yaml")) for item in read(path)]
