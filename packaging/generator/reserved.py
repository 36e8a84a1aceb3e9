# SPDX-License-Identifier: Apache-2.0
"""The CRD rules that refuse reserved options, made from the lists in the C sources.

The API server should refuse a reserved option at once, even without the webhook. A CEL rule cannot refer to a list
that is defined elsewhere, so each rule and each message needs its own copy, as a regular expression. This module writes
those copies into a region of each CRD (see regions.py). The unit tests in tests/unit/api check that the copies match
the lists as the compiler reads them.
"""

import json
import re

from .regions import Region
from .sources import TOP

Rule = dict[str, str]


def initializer(path: str, variable: str) -> str:
    """What a C array is initialised with, without comments, and with string macros and adjacent strings joined."""
    source = re.sub(r"/\*.*?\*/", "", (TOP / path).read_text(), flags=re.S)
    text, = re.findall(rf"\b{variable}\[\] =(.*?);", source, re.S)
    macros = dict(re.findall(r'^#define (\w+) (".*")$', source, re.M))
    text = re.sub(r'"[^"]*"|\w+', lambda token: macros.get(token[0], token[0]), text)
    return re.sub(r'"\s+"', "", text)


def strings(text: str) -> list[str]:
    return re.findall(r'"([^"]*)"', text)


def mysql_rules() -> list[Rule]:
    """One rule for a new cluster and one for a change. Both mirror option_check_allowed()."""
    path = "src/api/mysql/reserved.c"
    prefixes = strings(initializer(path, "option_prefixes"))
    reserved = [name.replace("*", "[^.]*") for name in strings(initializer(path, "reserved_options"))]
    restricted = dict(re.findall(r'\{"([^"]*)",\s*"([^"]*)"', initializer(path, "restricted_options")))

    names = f"(^|[.])(({'|'.join(prefixes)})_)*({'|'.join([*reserved, *restricted])})$"
    safe_settings = f"^(loose_)?({'|'.join(f'{name}=({values})' for name, values in restricted.items())})$"

    new, old = "self.spec.config.parameters", "oldSelf.spec.config.parameters"
    key = "k.lowerAscii().replace('-', '_')"
    absent = f"!has(self.spec.config) || !has({new})"
    unchanged = f"has(oldSelf.spec.config) && has({old}) && k in {old} && {old}[k] == {new}[k]"
    refused = (f"{key}.matches('{names}') && "
               f"!({key} + '=' + string({new}[k]).lowerAscii()).matches('{safe_settings}')")

    def rule(exempt: str, condition: str) -> Rule:
        message = "k + ' is managed by mysqlop, and cannot be set like this'"
        return {"rule": f"{exempt} || !{new}.exists(k, {condition})", "fieldPath": ".spec.config.parameters",
                "messageExpression": f"{new}.map(k, {condition}, {message})[0]"}

    return [rule(f"has(self.status) || {absent}", refused), rule(absent, f"!({unchanged}) && {refused}")]


def redis_rules() -> list[Rule]:
    names, = strings(initializer("src/api/redis/cluster.c", "redis_reserved_options"))
    return [{"rule": f"!self.exists(k, k.matches('{names}'))",
             "messageExpression": f"self.map(k, k.matches('{names}'), k + ' is set by mysqlop')[0]",
             "message": "an option is set by mysqlop"}]


def region(path: str, rules: list[Rule]) -> Region:
    return Region(path, "reserved options", [f"{'  ' if index else '- '}{key}: {json.dumps(value)}"
                                             for rule in rules for index, (key, value) in enumerate(rule.items())])


def regions() -> list[Region]:
    return [region("packaging/kubernetes/crds/mysqlclusters.yaml", mysql_rules()),
            region("packaging/kubernetes/crds/redisclusters.yaml", redis_rules())]
