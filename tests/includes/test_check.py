# SPDX-License-Identifier: Apache-2.0
"""Shows that the include check fails for each kind of breach."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HEADERS = ("lib/base/json.h", "lib/base/file.h", "lib/kube/client.h", "api/a.h", "controllers/common/a.h",
           "controllers/mysql/a.h", "controllers/redis/a.h", "cmd/mysqlopd/a.h")

# The file, what it includes, and the complaint if there should be one.
INCLUDES = (
    ("lib/kube/x.h", '"lib/base/file.h"', None),
    ("lib/base/x.h", "<net/if.h>", None),
    ("topology/x.h", '"lib/base/json.h"', None),
    ("controllers/mysql/backup/x.h", '"controllers/mysql/a.h"', None),
    ("controllers/mysql/x.h", '"controllers/common/a.h"', None),
    ("cmd/mysqlopd/main.c", '"controllers/redis/a.h"', None),
    ("lib/runtime/x.h", '"api/a.h"', "lib/runtime may not depend on api"),
    ("lib/base/x.h", "<lib/kube/client.h>", "lib/base may not depend on lib/kube"),
    ("cmd/mysqlop-agent/main.c", '"lib/kube/client.h"', "does not talk to Kubernetes"),
    ("cmd/mysqlop-router/main.c", '"lib/kube/client.h"', "does not talk to Kubernetes"),
    ("cmd/mysqlopctl/main.c", '"cmd/mysqlopd/a.h"', "does not include another"),
    ("controllers/mysql/x.h", '"controllers/redis/a.h"', "does not include another"),
    ("controllers/common/x.h", '"controllers/redis/a.h"', "does not include another"),
    ("api/x.h", '"../lib/kube/client.h"', "from the top of src"),
    ("api/x.h", '"a.h"', "from the top of src"),
    ("topology/x.h", '"lib/base/file.h"', "no I/O"),
    ("topology/x.h", "<unistd.h>", "no I/O"),
    ("misc/x.h", "<errno.h>", "no place in the layering"),
)

# The files, and the complaint if there should be one.
MODULES = (
    ({"api/a.c": '#include "api/a.h"\nint a(void) {\n}\nstatic int b(void) {\n}\n', "api/a.h": "int a(void);"}, None),
    ({"api/b.c": ""}, "has no header of its own"),
    ({"api/a.c": "char *b(int one,\n        int two) {\n}\n", "api/a.h": "/* b */"}, "b is not declared in its own"),
    ({"api/a.c": "const char *const b[] = {};\n"}, "b is not declared in its own"),
    ({"api/a.c": '#include "api/b.h"\n', "api/b.h": '#include "api/c.h"\n', "api/c.h": '#include "api/a.h"\n'},
     "api/a -> api/b -> api/c -> api/a"),
)


class IncludeCheck(unittest.TestCase):
    def check(self, files, complaint):
        with self.subTest(files=files), tempfile.TemporaryDirectory() as src:
            for name, text in (dict.fromkeys(HEADERS, "") | files).items():
                Path(src, name).parent.mkdir(parents=True, exist_ok=True)
                Path(src, name).write_text(text)
            result = subprocess.run([sys.executable, Path(__file__).with_name("check.py"), src],
                                    capture_output=True, text=True)
            self.assertEqual(result.returncode, 1 if complaint else 0, result.stderr)
            self.assertIn(complaint or "", result.stderr)

    def test_includes(self):
        for file, header, complaint in INCLUDES:
            self.check({file: f"#include {header}\n"}, complaint)

    def test_modules(self):
        for files, complaint in MODULES:
            self.check(files, complaint)


if __name__ == "__main__":
    unittest.main()
