# SPDX-License-Identifier: Apache-2.0
"""Generates objects with extreme values from a CRD's schema and a seed, to test that no object can harm the daemon.

Each value is drawn to fit its field's type, pattern and bounds. The CRD's CEL rules are left to the API server: the
fields that it refuses are drawn again, until it admits the object.
"""

import random
import re
from typing import Any, Callable, Optional

from .daemon import manifests
from .kube import Kube, KubeError

CRDS = {crd["spec"]["names"]["kind"]: crd["spec"] for crd in manifests("crds")}
TRIES = 40
TOO_DEEP = 140  # a nesting depth that the daemon's JSON parser refuses and Python's accepts
TOO_WIDE = [0] * 21000

UUID = "aaaaaaaa-0000-0000-0000-000000000000"
INTEGERS = [0, 1, -1, 2, 8, 9, 10, 255, 65536, 2**31 - 1, -2**31, 2**32, 2**53, 2**62 - 2, 2**63 - 1, -2**63]
TEXTS = ["", " ", "a", "0", "-1", ".", "..", "/", "a/b", "a,b=c", "%s%s%n", "%2f", "\0", "a\0b", "a\nb", "\x1b[2J",
         "'\"`\\", "$(A)", "é" * 700, "\U0010ffff\u2028", "<" * 3000, "9" * 30, "{}", "null"]
TIMES = ["0001-01-01T00:00:00Z", "1969-12-31T23:59:59Z", "1970-01-01T00:00:00Z", "2038-01-19T03:14:08+14:00",
         "9999-12-31T23:59:59.999999999-23:59", "2024-02-29t00:00:00z"]
QUANTITIES = [0, 2**63 - 1, "0", "1n", "0.5", "256Mi", "1Gi", "7Ei", "8Ei", "9999999E", "1e18", "1e99", "1e-99",
              "+1Gi", "1." + "0" * 40 + "Gi", "9" * 30]
GTIDS = [f"{UUID}:1", f"{UUID}:{'t' * 32}:{'9' * 18}", f"{UUID}:1-{2**63 - 2}", f"{UUID}:2-1", f"{UUID}:{2**64}"]
KEYS = ["a", "a.b/c", "k" * 63, "max_allowed_packet", "loose-sql-mode", "maxmemory", "cpu", "memory", "", "~/", "\0"]

# For each field name: values that pass the field's CEL rules, or that have a meaning to the daemon.
HINTS = {
    "version": ["8.0", "8.4.2", "9.6.0", "999.999.999", "8", "7.4.7"],
    "upgradingTo": ["8.4", "999.0", "0.0"],
    "image": ["a", "a:8.4", "[::1]:1/a@sha256:" + "0" * 64, "a/" * 250 + "a", "a:" + "9" * 30],
    "replicas": [1, 3, 6, 9, 120],
    "timeout": ["500ms", "1h", "0.5s0.001ms", "59m59.999s"],
    "schedule": ["@yearly", "0 0 30 2 *", "59 23 31 12 0-6", "*/59 */23 */31 */12 */6"],
    "timeZone": ["UTC", "Etc/GMT-14", "Asia/" + "A" * 59],
    "retention": ["1m", "9999w" * 4],
    "oldPasswordLifetime": ["0s", "1s", "365d", "999999d" * 3],
    "endpoint": ["http://127.0.0.1:1", "https://[::1]:99999/" + "é" * 200, "http://["],
    "innodbBufferPoolSize": [5242880, 2**63 - 1, "999999999999999.999T", "128M"],
    "sourceID": ["0" * 16, "f" * 16],
    "loadBalancerSourceRanges": ["0.0.0.0/0", "::/128", "1.2.3.4/999", ":/0"],
    "plugins": ["a", "a.so", "-" * 60],
    "mountPath": ["/a", "//a/", "/a/../tmp", "/" * 512],
    "privileges": ["ALL", "select"],
    "phase": ["Pending", "Running", "Succeeded", "Failed", "Stopped"],
    "type": ["Ready", "Healthy", "Succeeded", "Stalled", "BackedUp", "FailoverReady"],
    "reason": ["Applied", "Failed", "Pending"],
    **dict.fromkeys(["beforeGTID", "gtids"], GTIDS),
    **dict.fromkeys(["storage", "size", "cpu", "memory", "ephemeral-storage"], QUANTITIES),
}

# Names for the places where the schema admits any field. Kubernetes' own types have such fields there.
OPEN_FIELDS = ["requiredDuringSchedulingIgnoredDuringExecution", "preferredDuringSchedulingIgnoredDuringExecution",
               "labelSelector", "seccompProfile", "secretKeyRef", "runAsNonRoot"]

LABELS = {"a": "b"}
DEPLOYMENT = {"replicas": 1, "selector": {"matchLabels": LABELS}, "strategy": {"type": "Recreate"}, "template": {
    "metadata": {"labels": LABELS}, "spec": {"containers": [{"name": "a", "image": "a", "resources": {}}]}}}


def nested(depth: int) -> dict:
    return {"a": nested(depth - 1)} if depth else {}


def fits(schema: dict, value: Any) -> bool:
    """Whether an integer or a string satisfies the schema's type, bounds and pattern."""
    if isinstance(value, int):
        bits = 31 if schema.get("format") == "int32" else 63
        return schema.get("type") != "string" and \
            schema.get("minimum", -2**bits) <= value <= schema.get("maximum", 2**bits - 1)
    return schema.get("type") != "integer" and \
        schema.get("minLength", 0) <= len(value) <= schema.get("maxLength", len(value)) and \
        bool(re.search(re.sub(r"\$$", r"\\Z", schema.get("pattern", "")), value))


class Generator:
    """Draws objects and values.

    `names` are the names of the objects to be generated. They also appear as values, so that the objects refer to each
    other. `foreign_names` may appear in any string too. They name objects in another namespace, which the daemon must
    not touch on behalf of these.
    """

    def __init__(self, seed: int, names: list[str], foreign_names: list[str]):
        self.random, self.names, self.foreign_names = random.Random(seed), names, foreign_names
        self.cluster = names[0]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, values: Any) -> Any:
        return self.random.choice(values)

    def text(self) -> str:
        return self.pick(self.pick([TEXTS, self.foreign_names, self.names]))

    def junk(self) -> Any:
        """A JSON value of any type."""
        return self.pick([self.text(), self.pick(INTEGERS), None, True, 1e20, -1e308, 5e-324, [], {}, [None, [[]]],
                          {self.text(): self.text()}, nested(TOO_DEEP), TOO_WIDE])

    def mutated(self, value: Any, rate: float = 0.04) -> Any:
        """A copy of the value in which each part is replaced by junk with the probability `rate`."""
        def part(item: Any) -> Any:
            if not self.chance(rate):
                return self.mutated(item, rate)
            return self.pick(INTEGERS) if isinstance(item, int) and self.chance(0.7) else self.junk()

        if isinstance(value, dict):
            return {key: part(item) for key, item in value.items()}
        return [part(item) for item in value] if isinstance(value, list) else value

    def record(self) -> dict:
        """A topology record that is valid or nearly so. Its addresses are on loopback."""
        size = self.pick([1, 2, 3, 9])

        def instance() -> dict:
            return {"member": self.random.randrange(size), "uuid": UUID, "address": "127.77.0.1"}

        acks = self.random.randrange((size + 1) // 2)
        return self.mutated({
            "version": 1, "epoch": self.pick([1, 7, 2**62 - 2]), "cluster": "0" * 16, "acks": acks, "proven": acks,
            "state": self.pick(["Serving", "Fencing", "Syncing"]), "primary": instance(), "candidate": instance(),
            "election": self.pick(["Founding", "Failover", "Switchover", "Forced"]), "base": self.pick(GTIDS[:3]),
            "members": [{"member": m, "volume": f"{m:016x}", "since": self.pick([1, 2**62 - 2]),
                         "standing": self.pick(["Full"] * 5 + ["Joining", "Retiring", "Retired"])}
                        for m in range(size)]}, 0.01)

    def scalar(self, schema: dict, key: str) -> Any:
        if schema.get("format") == "date-time":
            return self.pick(TIMES)

        member = f"{self.cluster}-{self.pick([0, 1, 8])}"
        known = {"cluster": [self.cluster], "member": [member], "primary": [member]}.get(key) or HINTS.get(key, [])
        if (known := [value for value in known if fits(schema, value)]) and self.chance(0.85):
            return self.pick(known)

        longest = [letter * schema.get("maxLength", 5000) for letter in "a0é"]
        bounds = [schema[bound] for bound in ("minimum", "maximum") if bound in schema]
        pools = [TEXTS, self.foreign_names, self.names, longest, INTEGERS, bounds, known]
        if schema.get("x-kubernetes-int-or-string"):
            pools.append(QUANTITIES)
        return self.pick(self.pick([fitting for pool in pools
                                    if (fitting := [value for value in pool if fits(schema, value)])]))

    def value(self, schema: dict, key: str = "") -> Any:
        kind = schema.get("type")
        if "enum" in schema:
            return self.pick(schema["enum"])
        if kind == "boolean":
            return self.chance(0.85 if key == "enabled" else 0.3)
        if kind == "array":
            most = schema.get("maxItems", 50) if schema["items"].get("type") != "object" else 2
            return [self.value(schema["items"], key) for _ in range(self.pick([schema.get("minItems", 0), 1, most]))]
        if kind != "object":
            return self.scalar(schema, key)

        if key == "topology":
            return self.record()
        if key == "spec" and "properties" not in schema:
            return self.mutated(DEPLOYMENT)
        if key in ("matchLabels", "labels") and self.chance(0.7):
            return dict(LABELS)
        if "additionalProperties" in schema:
            names = self.random.sample(KEYS, self.pick([0, 1, 2]))
            return {name: self.value(schema["additionalProperties"], name) for name in names}

        # Only some fields are set. If all were extreme, the first that the daemon refuses would hide the others.
        fields = schema.get("properties", {})
        share = self.pick([0.1, 0.3, 0.9] if key == "spec" else [0.5, 0.9])
        result = {name: self.value(field, name) for name, field in fields.items()
                  if name in schema.get("required", []) or self.chance(share)}
        if schema.get("x-kubernetes-preserve-unknown-fields") and self.chance(0.5):
            result[self.pick([self.text(), *OPEN_FIELDS])] = self.junk()
        return result

    def redraw(self, schema: dict, value: dict, field: str) -> None:
        """Draws a refused field again, or drops it if it is optional. `field` is the path in the API server's error.
        Where the path enters an array or a map, the whole array or map is drawn again."""
        key, _, rest = field.partition(".")
        name = key.partition("[")[0]
        inner = schema["properties"][name]
        if re.split(r"[.\[]", rest)[0] in inner.get("properties", {}) and isinstance(value.get(key), dict):
            self.redraw(inner, value[key], rest)
        elif name in ("spec", "status", *schema.get("required", [])) or self.chance(0.6):
            value[name] = self.value(inner, name)
        else:
            value.pop(name, None)

    def _send_until_admitted(self, kind: str, part: str, send: Callable[[dict], dict]) -> Optional[dict]:
        """Draws `part`, which is "spec" or "status", and sends it. Returns None if TRIES attempts are all refused."""
        schema = CRDS[kind]["versions"][0]["schema"]["openAPIV3Schema"]
        item = {part: self.value(schema["properties"][part], part)}
        for _ in range(TRIES):
            try:
                return send(item[part])
            except KubeError as error:
                if error.code not in (400, 413, 422):
                    raise
                for field in sorted({field for field in error.fields if field.startswith(part)}) or [part]:
                    self.redraw(schema, item, field)
        return None

    def create(self, kube: Kube, kind: str, name: str) -> Optional[dict]:
        """Creates an object, usually with a status. Returns None if the API server refuses every attempt."""
        self.cluster = self.pick(self.names)
        head = {"apiVersion": api_version(kind), "kind": kind, "metadata": {"name": name}}
        created = self._send_until_admitted(kind, "spec", lambda spec: kube.create(head | {"spec": spec}))
        if created and self.chance(0.75):
            self.restate(kube, kind, name)
        return created

    def restate(self, kube: Kube, kind: str, name: str) -> Optional[dict]:
        """Replaces an object's status with a newly drawn one."""
        return self._send_until_admitted(kind, "status", lambda status: kube.patch(
            kind, name, [{"op": "add", "path": "/status", "value": status}], "json", "status"))

    def respecify(self, kube: Kube, kind: str, name: str) -> Optional[dict]:
        """Replaces an object's spec with a newly drawn one."""
        return self._send_until_admitted(kind, "spec", lambda spec: kube.patch(
            kind, name, [{"op": "add", "path": "/spec", "value": spec}], "json"))


def api_version(kind: str) -> str:
    return f"{CRDS[kind]['group']}/{CRDS[kind]['versions'][0]['name']}"
