/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What mysqlop-backup and the pods around it agree on. docs/backup-format.md describes the store.
 *
 *   Verb            Runs in          Mounts, beside a writable /tmp
 *   snapshot        the MySQL image  AGENT_SECRETS_DIR, BACKUP_SCRATCH_DIR
 *   restore         the MySQL image  AGENT_VOLUME_DIR, the new cluster's root-password in AGENT_SECRETS_DIR
 *   archive         our image        AGENT_SECRETS_DIR
 *   survey, delete  our image
 *   inspect         our image        AGENT_VOLUME_DIR, and no store
 *
 * list and transactions run by exec in the archiver's pod, whose environment they take.
 *
 * Each also mounts what its store needs. Of AGENT_SECRETS_DIR, snapshot and archive read ca.crt, tls.crt,
 * tls.key and replication-key: they pass for members. They find the primary by asking the agents for the
 * record. No pod has an API token: a verb that ends leaves its result as the container's termination message,
 * and the daemon dials the archiver as it does an agent. Times in JSON are RFC 3339, in UTC. */

#include "protocol/agent.h"

/* In every result and status as "version". Fields may be added within a version. */
#define BACKUP_PROTOCOL_VERSION 1

/* In our image the command is BACKUP_COMMAND(BACKUP_IMAGE_DIR). For the MySQL image, an init container runs
 * `mysqlop-agent install BACKUP_IMAGE_DIR AGENT_INSTALL_DIR`, and it is BACKUP_COMMAND(AGENT_INSTALL_DIR). */
#define BACKUP_IMAGE_DIR "/backup"
#define BACKUP_COMMAND(directory) BUNDLED_COMMAND(directory, "mysqlop-backup")

/* The store, for every verb. One of:
 *   {"directory": BACKUP_STORE_DIR}
 *   {"archiver": {}}                  the directory that BACKUP_ENV_ARCHIVER serves
 *   {"s3": {"endpoint", "region", "bucket", "prefix", "pathStyle"}}   only the bucket is required */
#define BACKUP_ENV_STORE "MYSQLOP_STORE"
#define BACKUP_STORE_DIR "/var/lib/mysqlop-store"

/* For S3. The files are read for each request, and the last two are optional. */
#define BACKUP_S3_DIR "/etc/mysqlop-s3"
#define BACKUP_S3_KEY_ID "AWS_ACCESS_KEY_ID"
#define BACKUP_S3_KEY_SECRET "AWS_SECRET_ACCESS_KEY"
#define BACKUP_S3_KEY_TOKEN "AWS_SESSION_TOKEN"
#define BACKUP_S3_KEY_CA "ca.crt"

/* The archiver's host, or host:port. Set it with S3 too, wherever there is an archiver: snapshot tells it of
 * the new backup, and restore learns from it that an idle primary has written nothing more. It is reached
 * with ca.crt, tls.crt and tls.key of its own cluster, which restore looks for in BACKUP_SOURCE_DIR. */
#define BACKUP_ENV_ARCHIVER "MYSQLOP_ARCHIVER"
#define BACKUP_SOURCE_DIR "/etc/mysqlop-source"

/* The folder of a cluster in the store. For restore, list and transactions it may be unset if the store has
 * only one. */
#define BACKUP_ENV_SOURCE_ID "MYSQLOP_SOURCE_ID"

/* snapshot and archive: the cluster ID in the members' record, where that is not the source ID. */
#define BACKUP_ENV_RECORD_ID "MYSQLOP_RECORD_ID"

/* snapshot, archive and survey: "namespace/name". */
#define BACKUP_ENV_CLUSTER "MYSQLOP_CLUSTER"

/* snapshot and archive: AGENT_ENV_PEER_DOMAIN, the headless Service, whose addresses are the members'. */

/* snapshot: the name to give it; a good backup of that name is reported again, and never replaced.
 * restore: the one to start from. With no time or GTID, nothing is replayed on it. */
#define BACKUP_ENV_NAME "MYSQLOP_BACKUP"
#define BACKUP_SCRATCH_DIR "/var/lib/mysqlop-scratch"

/* archive: such as 7d. The archiver prunes; unset, it keeps everything. */
#define BACKUP_ENV_RETENTION "MYSQLOP_RETENTION"

/* restore: at most one of these, and AGENT_ENV_SETTINGS as the members have it. */
#define BACKUP_ENV_TIME "MYSQLOP_TIME"
#define BACKUP_ENV_BEFORE_GTID "MYSQLOP_BEFORE_GTID"

/* What restore leaves. The folder appears whole or not at all, and once it is there restore only repeats its
 * result. The data was shut down cleanly. It has the source's GTIDs in gtid_executed, the new root password,
 * and no binlog, relay log, channel or auto.cnf. The agent moves it into place. */
#define BACKUP_RESTORED_DIR AGENT_VOLUME_DIR "/restored"
#define BACKUP_RESTORED_DATA BACKUP_RESTORED_DIR "/data"
#define BACKUP_RESTORED_RESULT BACKUP_RESTORED_DIR "/result.json"

/* The result is one JSON object of at most 4 KiB, from which "gtids" is left out if it does not fit.
 *
 *   any failure  {"reason", "message"}
 *   snapshot     {"name", "sourceID", "startTime", "time", "completionTime", "size", "dataSize", "gtids",
 *                 "serverVersion", "donor", "verified", "pages"}      "time" is the moment that it holds
 *                and, also in a failure, "damagedMembers": [{"name", "volume", "message"}] if there are any.
 *                "volume" is the ID in the record, and "message" is left out next if the result does not fit
 *   restore      {"sourceID", "backup", "time", "gtids", "transactions", "message"}   the point reached
 *   survey       {"sources": [{"sourceID", "cluster", "backups", "lastBackup", "lastBackupTime"}]}
 *                those of BACKUP_ENV_CLUSTER that hold a backup, newest first and at most 10
 *   delete       {"sourcesLeft"}   `delete NAME`, or `delete --all` for all that BACKUP_ENV_SOURCE_ID holds
 *   inspect      {"serverVersion"}, or {} for a volume without data */
#define BACKUP_RESULT_PATH "/dev/termination-log"
#define BACKUP_RESULT_MAX 4096

#define BACKUP_EXIT_RETRY 1   /* another try may succeed */
#define BACKUP_EXIT_REFUSED 2 /* it will not, until the request or the store changes */

#define BACKUP_REASON_STORE "StoreUnavailable" /* the message has the store's own words */
#define BACKUP_REASON_SOURCE "SourceUnavailable"
#define BACKUP_REASON_MEMBER_DAMAGED "MemberDamaged" /* and no other gave a sound copy */
#define BACKUP_REASON_FAILED "Failed"
/* With BACKUP_EXIT_REFUSED: */
#define BACKUP_REASON_INVALID "InvalidRequest"
#define BACKUP_REASON_NOT_FOUND "BackupNotFound"
#define BACKUP_REASON_DAMAGED "BackupDamaged"
#define BACKUP_REASON_GAP "ArchiveGap"
#define BACKUP_REASON_WINDOW "OutsideWindow"

/* The archiver listens on AGENT_PORT as AGENT_TLS_NAME, and answers AGENT_PATH_HEALTH on AGENT_PROBE_PORT.
 *
 * GET BACKUP_PATH_STATUS streams a line of JSON on each change, and every AGENT_HEARTBEAT_USEC:
 *   "sourceID"
 *   "state"           "Starting", "Archiving", or "Stalled" with "reason" and "message"
 *   "archivedGTIDs"   members may purge these; absent until it is known. Always moves
 *   "archivedUntil"   the archive has every transaction committed up to then. Always moves
 *   "needsBackup"     no backup leads to the present: there is none yet, or none since a hole
 *   "hole"            {"from", "until", "message"}: the latest; it has no end until a backup follows it
 *   "restorableFrom"  where the window that reaches the present begins
 *   "lastBackup", "lastBackupTime"
 *   "backups"         the name of each good one; only in a stream's first line with a catalog, and on a
 *                     change
 *
 * The last six are absent until the store has been read. */
#define BACKUP_PATH_STATUS "/v1/status"

/* GET: what `list --json` prints, a row for each source:
 *   {"sources": [{"sourceID", "cluster", "backups": [as snapshot's result], "windows": [{"from", "until"}],
 *                 "holes": [{"from", "until", "message"}], "damage": [text]}]}
 * POST: look at the store again. */
#define BACKUP_PATH_CATALOG "/v1/catalog"

/* DELETE with ?name=NAME, for the daemon only. Answers 202, and the name then leaves "backups". */
#define BACKUP_PATH_BACKUP "/v1/backup"

/* `transactions [--since TIME] [--until TIME] [--grep TEXT] [--json]` prints a table, or a line for each:
 *   {"gtid", "time", "size", "summary"} */
