# SPDX-License-Identifier: Apache-2.0
"""Usage: check.py SRC. Enforces the rules for layers and modules that docs/architecture.md gives.

A module is NAME.h with its NAME.c. Since a module declares all that it exports in its own header, the includes
show every call between modules, and so every cycle.
"""

import re
import sys
from pathlib import Path
from typing import Iterator, Optional

# A folder includes only itself and those before it.
LAYERS = ("lib/base", "lib/net", "lib/kube", "lib/runtime", "lib", "topology", "protocol", "api", "mysql", "client",
          "controllers", "cmd")

# The subfolders of these do not include each other, but for the one that is named.
SEPARATE = {"controllers": "common", "cmd": None}

# What runs in the pod of a member, a backup or a router has no API token.
IN_PODS = ("cmd/mysqlop-agent", "cmd/mysqlop-backup", "cmd/mysqlop-router")
KUBERNETES_CLIENTS = ("lib/kube", "lib/runtime", "client", "controllers")

# What topology may include from outside itself: nothing here is meant for files, sockets, logs or chance.
# netinet/in.h and clock.h are there for their types and constants, and arpa/inet.h for its parser.
PURE_HEADERS = {
    "arpa/inet.h", "assert.h", "ctype.h", "errno.h", "inttypes.h", "limits.h", "netinet/in.h", "stdarg.h", "stdbool.h",
    "stddef.h", "stdint.h", "stdlib.h", "string.h", "strings.h", "lib/gtid.h",
    *(f"lib/base/{name}.h" for name in ("alloc", "buffer", "clock", "duration", "error", "json", "macro", "text")),
}

# What the C library, the loader or mysqld calls, and no module of ours.
ENTRY_POINTS = ("main.c", "guard-loader.c", "keep-alive.c", "plugin.c", "signal-guard.c")

INCLUDE = re.compile(r'\s*#\s*include\s*(?P<quote>["<])(?P<header>[^">]+)[">]')
COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
# clang-format leaves only what is at file scope in the first column.
EXPORT = re.compile(r"^(?!.*\bstatic\b|typedef\b|enum\b|struct \w+ {)(?:_printf_\([^)]*\) )?\w[\w *]*[ *](\w+)"
                    r"(?:\([^;{]*\) {|(?:\[[^]]*\])* =)", re.MULTILINE)


def layer_of(path: Path) -> Optional[str]:
    return next((layer for layer in LAYERS if path.is_relative_to(layer)), None)


def objection(src: Path, file: Path, header: Path, quoted: bool) -> Optional[str]:
    """Why `file` may not include `header`. Both are relative to `src`."""
    ours, theirs = layer_of(file), layer_of(header)
    if ".." in header.parts or (quoted and header.parent == Path() and (src / file.parent / header).exists()):
        return "name headers from the top of src"
    if ours == "topology" and theirs != "topology" and str(header) not in PURE_HEADERS:
        return "topology does no I/O, and this header is not known to be free of it"
    if not ours or not theirs or not (src / header).exists():
        return None  # the system's
    if LAYERS.index(theirs) > LAYERS.index(ours):
        return f"{ours} may not depend on {theirs}"
    if ours == theirs and ours in SEPARATE and header.parts[1] not in (file.parts[1], SEPARATE[ours]):
        return f"one folder of {ours} does not include another"
    if theirs in KUBERNETES_CLIENTS and any(map(file.is_relative_to, IN_PODS)):
        return "a program in a pod does not talk to Kubernetes"
    return None


def header_faults(path: Path) -> Iterator[str]:
    if path.suffix != ".c" or path.name in ENTRY_POINTS:
        return
    header = path.with_suffix(".h")
    if not header.exists():
        yield f"{path}: has no header of its own"
        return
    declared = set(re.findall(r"\w+", COMMENT.sub("", header.read_text())))
    for name in EXPORT.findall(COMMENT.sub("", path.read_text())):
        if name not in declared:
            yield f"{path}: {name} is not declared in its own header"


def shortest_cycle(graph: dict[str, set[str]], start: str) -> Optional[list[str]]:
    paths, visited = [[start]], set()
    for path in paths:
        for module in sorted(graph.get(path[-1], set()) - visited):
            if module == start:
                return [*path, start]
            visited.add(module)
            paths.append([*path, module])
    return None


def cycles(graph: dict[str, set[str]]) -> Iterator[str]:
    reported: set[str] = set()
    for module in sorted(graph):
        if module not in reported and (cycle := shortest_cycle(graph, module)):
            reported.update(cycle)
            yield "a cycle between modules: " + " -> ".join(cycle)


def violations(src: Path) -> Iterator[str]:
    graph: dict[str, set[str]] = {}
    for path in sorted(src.rglob("*.[ch]")):
        file = path.relative_to(src)
        module = str(file.with_suffix(""))
        if not layer_of(file):
            yield f"{path}: its folder has no place in the layering"
            continue
        yield from header_faults(path)
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if not (match := INCLUDE.match(line)):
                continue
            header = match["header"]
            if reason := objection(src, file, Path(header), quoted=match["quote"] == '"'):
                yield f"{path}:{number}: includes {header}: {reason}"
            if header != f"{module}.h":
                graph.setdefault(module, set()).add(header.removesuffix(".h"))
    yield from cycles(graph)


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]))) or None)
