# SPDX-License-Identifier: Apache-2.0
"""Usage: check.py SRC. Enforces the layering that docs/development.md describes."""

import re
import sys
from pathlib import Path
from typing import Iterator, Optional

# A folder includes only itself and those before it.
LAYERS = ("base", "topology", "api", "net", "mysql", "agent", "backup", "kube", "runtime", "controllers", "view",
          "daemon", "ctl")

# What topology may include from outside itself: nothing here is meant for files, sockets, logs or chance.
# netinet/in.h and lib/base/clock.h are there for their types and constants, and arpa/inet.h for its parser.
PURE_HEADERS = {
    "arpa/inet.h", "assert.h", "ctype.h", "errno.h", "inttypes.h", "limits.h", "netinet/in.h", "stdarg.h", "stdbool.h",
    "stddef.h", "stdint.h", "stdlib.h", "string.h", "strings.h",
    "lib/base/alloc.h", "lib/base/buffer.h", "lib/base/clock.h", "lib/base/duration.h", "lib/base/error.h", "lib/base/json.h",
    "lib/base/macro.h", "lib/base/text.h",
}

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def objection(src: Path, file: Path, header: str) -> Optional[str]:
    """Why `file`, which is relative to `src`, may not include `header`."""
    ours, theirs = file.parts, Path(header).parts
    if ".." in theirs:
        return "name headers from the top of src"
    if ours[0] == "topology" and theirs[0] != "topology" and header not in PURE_HEADERS:
        return "topology does no I/O, and this header is not known to be free of it"
    if theirs[0] not in LAYERS or not (src / header).exists():
        return None  # the system's, such as <net/if.h>
    if LAYERS.index(theirs[0]) > LAYERS.index(ours[0]):
        return f"{ours[0]} may not depend on {theirs[0]}"
    if ours[0] == theirs[0] == "controllers" and len(ours) > 2 and len(theirs) > 2 and ours[1] != theirs[1]:
        return "no controller includes another"
    return None


def violations(src: Path) -> Iterator[str]:
    for path in sorted(src.rglob("*.[ch]")):
        file = path.relative_to(src)
        if file.parts[0] not in LAYERS:
            yield f"{path}: its folder has no place in the layering"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if (match := INCLUDE.match(line)) and (reason := objection(src, file, match[1])):
                yield f"{path}:{number}: includes {match[1]}: {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]))) or None)
