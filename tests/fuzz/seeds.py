# SPDX-License-Identifier: Apache-2.0
"""Usage: seeds.py DIR. Writes valid inputs to DIR/TARGET, for the fuzzers to start from."""

import gzip
import hashlib
import io
import json
import struct
import sys
import tarfile
from pathlib import Path

import yaml

TOP = Path(__file__).resolve().parents[2]
A, B = "3e11fa47-71ca-11e1-9e33-c80aa9429562", "bbbbbbbb-0000-0000-0000-000000000002"


def event(kind: int, body: bytes) -> bytes:
    return struct.pack("<IBIIIH", 0, kind, 1, 19 + len(body) + 4, 0, 0) + body + bytes(4)


def query(text: bytes) -> bytes:
    status = b"\x00" + bytes(4) + b"\x06\x03std" + b"\x0c\x01shop\0" + b"\x11" + bytes(8)
    return event(2, struct.pack("<IIBHH", 1, 0, 4, 0, len(status)) + status + b"shop\0" + text)


def transaction(number: int, *events: bytes) -> bytes:
    def head(size: int) -> bytes:
        time = (1_800_000_000_000_000).to_bytes(7, "little")
        return event(33, b"\0" + bytes(range(16)) + struct.pack("<QBQQ", number, 2, 0, 1) + time +
                     struct.pack("<BHI", 252, size, 80402))

    rest = b"".join(events)
    return head(len(head(0)) + len(rest)) + rest


def binlog() -> bytes:
    table = (7).to_bytes(8, "little")
    rows = [event(kind, table + b"rows") for kind in (30, 31, 32)]
    return (b"\xfebin" + event(15, bytes(98)) + transaction(1, query(b"DROP TABLE `orders`")) +
            transaction(2, query(b"BEGIN"), event(29, b"\x06DELETE"), event(19, table + b"\x04shop\0\x06orders\0"),
                        *rows, event(16, bytes(8))) +
            transaction(3, query(b"CREATE USER a IDENTIFIED BY 'b'")))


def findings() -> bytes:
    time = "2030-01-31T14:30:00.000001Z"
    report = {"backup": "first", "time": time, "milliseconds": 5, "message": "why"}
    return json.dumps({
        "version": 1, "success": report, "failure": report, "failures": 1,
        "backups": [{"name": "b", "time": time, "verdict": "Disputed", "checked": time, "message": "why", "base": "a"}],
        "barriers": [{"from": time, "until": time, "message": "why", "cause": "Dispute"}], "losses": ["what"],
    }).encode()


def manifest() -> bytes:
    time = "2030-01-31T14:30:00.000001Z"
    return json.dumps({
        "version": 1, "name": "first", "sourceID": "0123456789abcdef", "cluster": "shop/db", "startTime": time,
        "time": time, "completionTime": time, "gtids": "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5:tag:7", "epoch": 1,
        "serverVersion": "8.4.2", "donor": "db-1", "settings": {"innodb_page_size": "16384"}, "tables": 1,
        "dataSize": 2, "pieces": [{"name": "data.tar.zst.000000", "size": 1, "sha256": "0" * 64}],
    }).encode()


def sealed(content: bytes) -> bytes:
    return b'{"sha256": "%s", "content": %s}\n' % (hashlib.sha256(content).hexdigest().encode(), content)


def messages() -> list[dict]:
    record = {
        "version": 1, "epoch": 12, "cluster": "a0", "state": "Syncing", "acks": 1, "proven": 1, "base": f"{B}:1-5",
        "target": f"{A}:1-9", "election": "Forced", "previous": 0, "passedOver": 2, "operation": B, "forced": 11,
        "waived": True, "primary": {"member": 0, "uuid": A, "address": "10.0.0.1"},
        "candidate": {"member": 1, "uuid": B, "address": "fd00::2"},
        "members": [{"member": n, "standing": "Full", "volume": f"a{n}", "since": 1} for n in range(3)]}
    stored = {"version": 1, "volume": "a1", "uuid": B, "data": "Joined", "witness": True, "opened": 7}
    report = stored | {"member": 1, "epoch": 12, "server": "Running", "mark": f"{B}:1", "settings": "Refused",
                       "mysqlVersion": "8.4.2", "message": "busy", "position": {"held": f"{B}:1-3", "lagUSec": 5}}
    desired = {"version": 1, "durability": "Fsync", "failoverTimeoutUSec": 500000, "generation": 3, "stopping": True,
               "settings": {"digest": "ab", "values": {"a": "1"}, "pods": ["pod"]}, "archived": f"{A}:1"}
    return [record, report, desired, stored | {"record": record}]


def announcements() -> str:
    record = {"version": 1, "epoch": 7, "cluster": "a0", "state": "Serving", "election": "Failover",
              "primary": {"member": 0, "uuid": A, "address": "10.0.0.1"}, "addresses": ["10.0.0.1", "fd00::2"]}
    replica = record | {"member": 1, "uuid": B, "takesReaders": True}
    lines = [record | {"member": 0, "uuid": A, "takesWriters": True}, replica, replica | {"member": 2, "cluster": "f0"},
             replica | {"epoch": 8, "state": "Fencing", "election": "Switchover", "sourceSilent": True}]
    return "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + "".join(json.dumps(line) + "\n" for line in lines)


def reviews() -> list[dict]:
    """AdmissionReviews of the examples, and one for each field of each CRD, so that every field is mutated."""
    def sample(schema: dict) -> object:
        if "properties" in schema:
            return {key: sample(value) for key, value in schema["properties"].items() if "default" in value}
        if "items" in schema:
            return [sample(schema["items"])]
        blank = {"integer": schema.get("minimum", 1), "boolean": True, "object": {"a": "1"}}
        return schema.get("default", schema.get("enum", [blank.get(schema.get("type"), "1Gi")])[0])

    def variants(value: dict, schema: dict) -> list[dict]:
        """Copies of the value, each with one more field of the schema."""
        found = []
        for key, field in schema.get("properties", {}).items():
            present = value.get(key, sample(field))
            found += [] if key in value else [value | {key: present}]
            found += [value | {key: more} for more in variants(present, field)]
        return found

    def load(pattern: str) -> list[dict]:
        texts = (path.read_text() for path in sorted(TOP.glob(pattern)))
        return [item for text in texts for item in yaml.load_all(text, yaml.CSafeLoader)]

    schemas = {crd["spec"]["names"]["kind"]: crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]
               for crd in load("packaging/kubernetes/crds/*.yaml")}
    objects = [item for item in load("examples/*.yaml") if item["kind"] in schemas]
    requests = [{"object": item} for item in objects]
    for kind, item in {item["kind"]: item for item in objects}.items():
        requests += [{"object": item | {"spec": spec}} for spec in variants(item["spec"], schemas[kind]["spec"])]
        status = {"version": "8.0.33", "members": [{"version": "8.0.33"}]}
        requests.append({"object": item | {"status": status}, "oldObject": item | {"spec": {}}})
    return [{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
             "request": request | {"uid": "u", "kind": {"kind": request["object"]["kind"]}}} for request in requests]


def kubeconfigs() -> list[dict]:
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "./plugin", "args": ["a"],
              "env": [{"name": "A", "value": "b"}], "interactiveMode": "Never", "provideClusterInfo": True}
    secure = {"server": "https://[::1]:6443/prefix/", "tls-server-name": "api", "insecure-skip-tls-verify": True,
              "proxy-url": "socks5://proxy.invalid:1080"}
    pairs = [(secure, {"exec": plugin}), (secure, {"tokenFile": "token"}), (secure, {"username": "a", "password": "b"}),
             (secure, {"client-certificate-data": "YQ==", "client-key": "token"}),
             ({"server": "api.invalid", "certificate-authority-data": "YQ=="}, {}),
             ({"server": "http://api.invalid"},
              {"token": "t", "as": "a", "as-uid": "1", "as-groups": ["g"], "as-user-extra": {"k": ["v"]}})]
    return [{"current-context": "x", "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
             "clusters": [{"name": "c", "cluster": cluster}], "users": [{"name": "u", "user": user}]}
            for cluster, user in pairs]


def watch() -> str:
    def pod(name: str, version: int, uid: str = "u") -> dict:
        return {"metadata": {"name": name, "namespace": "n", "uid": uid, "resourceVersion": str(version),
                             "labels": {"app": "db"}, "managedFields": [{}]}, "spec": {"a": [version, 1e20]}}

    lines = [{"metadata": {"continue": "next"}, "items": [pod("a", 1)]},
             {"metadata": {"resourceVersion": "2"}, "items": [pod("b", 2)]},
             {"type": "ADDED", "object": pod("c", 3)}, {"type": "MODIFIED", "object": pod("a", 4, "other")},
             {"type": "DELETED", "object": pod("b", 5)},
             {"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "6"}}},
             {"type": "ERROR", "object": {"code": 410, "reason": "Expired", "message": "too old"}},
             {"metadata": {"resourceVersion": "9"}, "items": [pod("c", 8)]}]
    return "\n".join(map(json.dumps, lines))


def redis() -> list[str]:
    def reply(value: object) -> str:
        if isinstance(value, list):
            return f"*{len(value)}\r\n" + "".join(map(reply, value))
        return f":{value}\r\n" if isinstance(value, int) else f"${len(value)}\r\n{value}\r\n"

    a, b = "a" * 40, "b" * 40
    nodes = (f"{a} 10.0.0.1:6379@16379 myself,slave {b} 0 0 1 connected 7 [8->-{b}] [9-<-{b}]\n"
             f"{b} fd00::2:6379@16379,host master,fail? - 0 1 2 connected 10-5460 16383\n")
    info = ("redis_version:7.4.7\r\nvalkey_version:9.1.0\r\nused_memory:1\r\nmaxmemory_policy:noeviction\r\n"
            "master_host:10.0.0.2\r\nmaster_link_status:up\r\ndb0:keys=3,expires=0\r\n")
    poll = [["masteruser", "member"], ["masterauth", "t"], info, nodes, "cluster_state:ok", ["user a on"], [7, 8]]
    return [nodes, info, "+OK\r\n" + "".join(map(reply, poll)), "+OK\r\n" + "-LOADING, with args\r\n" * 7]


def cipher() -> list:
    """Key files, a document, a segment, and the header of an object with an unknown key."""
    segment = sealed(json.dumps({"version": 1, "key": "0123456789abcdef/binlogs/000000000001-000000000002-3.zst",
                                 "before": "", "after": "", "epoch": 1, "size": 4}).encode())
    frame = bytes.fromhex("28b52ffd2004210000") + b"\xfebin"
    header = b"MYOPENC\1" + bytes(range(40))
    return [bytes(range(32)), "\ufeff" + bytes(range(32)).hex() + "\r\n",
            "+/8CAwQFBgcICQALDA0ODxAREhMUFRYXGBkaGxwdHgo=\n",
            sealed(b'{"version": 1, "plain": {"backups": ["a"], "lastSegment": 1}}'),
            bytes.fromhex("502a4d18") + len(segment).to_bytes(4, "little") + segment + frame,
            header + hashlib.blake2b(header, digest_size=32).digest()[:8] + bytes(20)]


def tar(form: int, *names: str) -> bytes:
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w", format=form) as archive:
        for name in names:
            entry = tarfile.TarInfo(name)
            entry.type, entry.size = (tarfile.DIRTYPE, 0) if name.endswith("/") else (tarfile.REGTYPE, 4)
            archive.addfile(entry, io.BytesIO(b"data"))
        return data.getvalue() + bytes(1024)


DUMP = b"""-- MySQL dump 10.13
-- Host: localhost    Database: shop
/*!40101 SET @OLD_SQL_MODE=@@SQL_MODE, SQL_MODE='NO_AUTO_CREATE_USER' */; SET NAMES utf8mb4; SET GLOBAL a = 1;
CREATE TABLE `t` (a text DEFAULT 'x', b int DEFAULT uuid()) ENGINE=Aria PAGE_CHECKSUM=1 COLLATE=utf8mb4_nopad_bin;
INSERT INTO t VALUES ('it\\'s', "a""b"); # note
ALTER DATABASE `shop` COLLATE x; CREATE DATABASE IF NOT EXISTS shop; USE `shop`; STOP SLAVE;
DELIMITER ;;
/*!50003 CREATE*/ /*!50017 DEFINER=`a`@`b`*/ /*!100100 TRIGGER */ x BEGIN SELECT 1; END;;
SET SQL_MODE=@OLD_SQL_MODE;;
-- Dump completed
"""

ACCOUNTS = rb"""CREATE USER IF NOT EXISTS a@'10.%' IDENTIFIED WITH 'caching_sha2_password' AS 0x2441 DEFAULT ROLE r
REQUIRE SUBJECT 's' AND CIPHER 'c' WITH MAX_USER_CONNECTIONS 2 PASSWORD EXPIRE INTERVAL 3 DAY ACCOUNT LOCK COMMENT 'c';
CREATE ROLE r; GRANT r TO a@'10.%' WITH ADMIN OPTION; SET DEFAULT ROLE ALL TO a@'10.%'; SET PASSWORD FOR b = 'x';
GRANT SELECT (x, y), INSERT ON d.t TO b IDENTIFIED VIA pam OR mysql_native_password USING '*A' WITH GRANT OPTION;
GRANT ALL ON *.* TO b; REVOKE SELECT ON `d\_%`.* FROM b; GRANT PROXY ON a TO b; DROP USER c; RENAME USER d TO root;
SET GLOBAL a = 1, @@SESSION.sql_log_bin = IF(1, 0, 1), SESSION sql_mode = '';
CREATE EVENT d.e ON SCHEDULE EVERY 1 DAY DISABLE ON SLAVE COMMENT 'c' DO DO 1; ALTER EVENT d.e RENAME TO f ENABLE;
"""

GRANT_TABLES = rb"""USE mysql; CREATE TABLE `user` (Host text, User text, Select_priv enum('N','Y'), ssl_type text,
authentication_string text, password_lifetime int, password_last_changed timestamp, User_attributes json, KEY (a));
INSERT INTO `user` VALUES ('%','a','Y','ANY',_binary 'h\0',3,'2001-01-01 00:00:00',CONVERT('{"metadata": {"a": 1},
"additional_password": "x", "Restrictions": [{"Database": "s", "Privileges": ["SELECT"]}]}' USING UTF8MB4));
INSERT INTO global_priv (Host, User, Priv) VALUES ('', 'r', '{"is_role": true, "access": 3, "ssl_type": 3}');
INSERT INTO roles_mapping (Host, User, Role) VALUES ('%', 'a', X'72');
REPLACE mysql.columns_priv (Host, User, Db, Table_name, Column_name, Column_priv) VALUES ('%','a','d','t','c','Select');
"""

SEEDS = {
    "admission": reviews(),
    "announcements": [announcements()],
    "config": ["\ufeff# note\r\nLog_Level = debug ; why\nnamespace='a, b' # c\rbus\u00a0=\u00a0\"none\"\n"],
    "dump": [b"0" + DUMP, b"3" + DUMP.replace(b"\n", b"\r\n"), b"2" + gzip.compress(DUMP, mtime=0),
             b"0" + ACCOUNTS, b"4" + ACCOUNTS, b"0" + GRANT_TABLES, b"8it's\\t\\\\\\%\\\n\t61\n\\N\t\\N\n"],
    "gtid": [f"{A}:1-5:7:tag:3-9,\n{B}:2|{A.upper()}:3-8:tag:1:5:other:1", f"{A}:1-9223372036854775806|{A}:2:4:6"],
    "json": [*messages(), '[[], {}, [0], {"a": {}}, "\\"{", 1.5e3, null]', "{'a\"': [{}, {}, {}, {}], 'b\"': 1}"],
    "kubeconfig": [*kubeconfigs(), yaml.safe_dump(kubeconfigs()[0])],
    "messages": messages(),
    "redact": ["SELECT `a`, x'0f', 1.5e-3 /*+ b */ FROM t -- c\nWHERE d = 'e''\\\\' AND f = \"g\" # h\n",
               "2030-01-31T14:30:00.5Z 0 [ERROR] [MY-010584] [Repl] Could not execute Write_rows event on table a.b; "
               "Duplicate entry 'c', Error_code: MY-001062"],
    "redis": redis(),
    "tar": [tar(tarfile.GNU_FORMAT, "shop/", "shop/.t.ibd"), tar(tarfile.GNU_FORMAT, "a./.a/" * 20 + "b"),
            tar(tarfile.PAX_FORMAT, "é")],
    "values": ["1.5Gi", "250m", "12e-3", "2GB", "1h30m0.5s", "2w", "2030-01-31T14:30:00.25+01:00",
               "9999-12-31T23:59:59+01:00", "*/5 1-3,7 29 feb mon-fri", "@daily", "8.4.2-log", "9.6", "my-db-12",
               "Europe/Berlin", "[::1]:5000/a/b:tag@sha256:" + "0" * 64, "https://[fd00::1]:6443/a/", "http://a.b/c",
               "[::]:8080", "YWJj ZA==", "é密🐬"],
    "watch": [watch()],
    "websocket": [b"HTTP/1.1 101 Switching\r\nSec-WebSocket-Protocol: v5\r\n\r\n\x02\x02\x01a\x89\x01p\x80\x01b"
                  b"\x82\x7e\x00\x03abc\x82\x7f" + (1).to_bytes(8, "big") + b"d\x8a\x00\x88\x00",
                  b"HTTP/1.1 403 Forbidden\r\nContent-Length: 2\r\n\r\n{}"],
    "xml": ['<?xml version="1.0"?><List a="b"><Contents><Key>a&amp;&#98;</Key><Size/></Contents><Contents/></List>',
            "<a>" * 10 + "<![CDATA[x]]>" + "</a>" * 10, '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'],
    "yaml": ["a: &x {b: [1, 0x1f, -2.5e3, ~, yes, '1', !!str 2]}\n"
             "c:\n  <<: *x\n  d: |\n    text\n  e: \"\\u00e9\\n\"\n",
             *messages()],
    "binlog": [binlog()],
    "cipher": cipher(),
    "manifest": [manifest(), sealed(manifest()), findings(), b"000000000001-000000000002-1800000000000000.zst"],
}

for target, seeds in SEEDS.items():
    folder = Path(sys.argv[1]) / target
    folder.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(seeds):
        text = json.dumps(seed) if isinstance(seed, dict) else seed
        (folder / f"seed-{index:03}").write_bytes(text.encode() if isinstance(text, str) else text)
