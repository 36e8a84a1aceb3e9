# SPDX-License-Identifier: Apache-2.0
"""Shows that the include check fails for each kind of breach."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HEADERS = ("lib/base/json.h", "lib/base/file.h", "lib/kube/client.h", "controllers/mysql/a.h", "controllers/redis/a.h")

# The file, what it includes, and the complaint if there should be one.
CASES = (
    ("kube/x.c", '"lib/base/file.h"', None),
    ("base/x.c", "<net/if.h>", None),
    ("topology/x.c", '"lib/base/json.h"', None),
    ("controllers/mysql/x.c", '"controllers/mysql/a.h"', None),
    ("daemon/x.c", '"controllers/redis/a.h"', None),
    ("agent/x.c", '"lib/kube/client.h"', "agent may not depend on kube"),
    ("agent/x.h", "<lib/kube/client.h>", "agent may not depend on kube"),
    ("agent/x.c", '"../kube/client.h"', "from the top of src"),
    ("controllers/mysql/x.c", '"controllers/redis/a.h"', "no controller includes another"),
    ("topology/x.c", '"lib/base/file.h"', "no I/O"),
    ("topology/x.c", "<unistd.h>", "no I/O"),
    ("misc/x.c", "<errno.h>", "no place in the layering"),
)


class IncludeCheck(unittest.TestCase):
    def test_cases(self):
        for file, header, complaint in CASES:
            with self.subTest(file=file, header=header), tempfile.TemporaryDirectory() as src:
                for name in (*HEADERS, file):
                    Path(src, name).parent.mkdir(parents=True, exist_ok=True)
                    Path(src, name).write_text(f"#include {header}\n" if name == file else "")
                result = subprocess.run([sys.executable, Path(__file__).with_name("check.py"), src],
                                        capture_output=True, text=True)
                self.assertEqual(result.returncode, 1 if complaint else 0, result.stderr)
                self.assertIn(complaint or "", result.stderr)


if __name__ == "__main__":
    unittest.main()
