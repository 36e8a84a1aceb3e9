# SPDX-License-Identifier: Apache-2.0
"""Copies the schemas of the fields of spec.pod from MySQLCluster's CRD into RedisCluster's.

One CRD cannot refer to another, and both kinds take the same fields. Only labels and annotations are written by hand in
each CRD, because the kinds reserve different keys.
"""

from itertools import takewhile

from .regions import Region
from .sources import TOP

MARK = "# packaging/generate copies the remaining fields of spec.pod into redisclusters.yaml.\n"


def regions() -> list[Region]:
    before, after = (TOP / "packaging/kubernetes/crds/mysqlclusters.yaml").read_text().split(MARK)
    indent = before.rpartition("\n")[2]
    lines = takewhile(lambda line: line.startswith(indent), filter(None, after.splitlines()))
    return [Region("packaging/kubernetes/crds/redisclusters.yaml", "fields of MySQLCluster's spec.pod",
                   [line.removeprefix(indent) for line in lines])]
