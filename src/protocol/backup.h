/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What mysqlop-backup and the daemon, which builds its pods, agree on: mounts, environment variables, results
 * and the archiver's HTTP interface. docs/backup-format.md describes the store.
 *
 *   Verb            Runs in          Mounts, besides a writable /tmp and what its store needs
 *   snapshot        the MySQL image  AGENT_SECRETS_DIR, BACKUP_SCRATCH_DIR
 *   restore         the MySQL image  AGENT_VOLUME_DIR, the new cluster's root-password in AGENT_SECRETS_DIR
 *   seed            the MySQL image  those of restore, BACKUP_UPSTREAM_DIR, and no store
 *   drill, export   the MySQL image  BACKUP_SCRATCH_DIR
 *   archive         mysqlop's image  AGENT_SECRETS_DIR
 *   survey, delete  mysqlop's image
 *   inspect         mysqlop's image  AGENT_VOLUME_DIR, and no store
 *
 * "survey" is the store check, which looks for backups of an earlier cluster of the same name. The verbs list
 * and transactions are run by exec in the archiver's pod, and use its environment.
 *
 * snapshot and archive read ca.crt, tls.crt, tls.key and replication-key from AGENT_SECRETS_DIR, and with
 * those they authenticate as a member does. They find the primary by asking the agents for the topology
 * record.
 *
 * No pod has an API token. A verb that ends leaves its result as the container's termination message, and the
 * daemon connects to the archiver as it does to an agent. Times in JSON are RFC 3339, in UTC. */

#include "protocol/agent.h"
#include "protocol/upstream.h"

/* In every result and status as "version". Fields may be added within a version. */
#define BACKUP_PROTOCOL_VERSION 1

/* In mysqlop's image the command is BACKUP_COMMAND(BACKUP_IMAGE_DIR). For the MySQL image, an init container
 * runs `mysqlop-agent install BACKUP_IMAGE_DIR AGENT_INSTALL_DIR`, and the command is
 * BACKUP_COMMAND(AGENT_INSTALL_DIR). */
#define BACKUP_IMAGE_DIR "/backup"
#define BACKUP_COMMAND(directory) BUNDLED_COMMAND(directory, "mysqlop-backup")

/* The store, for every verb. One of:
 *   {"directory": BACKUP_STORE_DIR}
 *   {"archiver": {}}                  the directory that BACKUP_ENV_ARCHIVER serves
 *   {"s3": {"endpoint", "region", "bucket", "prefix", "pathStyle", "proxy"}}   only the bucket is required */
#define BACKUP_ENV_STORE "MYSQLOP_STORE"
#define BACKUP_STORE_DIR "/var/lib/mysqlop-store"

/* For S3, the credentials are files in this directory. They are read again for each request, so that they can
 * be rotated. Only the first two are required. */
#define BACKUP_S3_DIR "/etc/mysqlop-s3"
#define BACKUP_S3_KEY_ID "AWS_ACCESS_KEY_ID"
#define BACKUP_S3_KEY_SECRET "AWS_SECRET_ACCESS_KEY"
#define BACKUP_S3_KEY_TOKEN "AWS_SESSION_TOKEN"
#define BACKUP_S3_KEY_CA "ca.crt"
#define BACKUP_S3_KEY_PROXY_USER "PROXY_USER"
#define BACKUP_S3_KEY_PROXY_PASSWORD "PROXY_PASSWORD"

/* Set if the store is encrypted: the name of the Secret, for messages. Each of its keys is a file in the
 * directory, which is empty while there is no such Secret. */
#define BACKUP_ENV_KEY_SECRET "MYSQLOP_KEY_SECRET"
#define BACKUP_KEYS_DIR "/etc/mysqlop-keys"

/* For snapshot and archive: the most bytes to upload in a second. Unset, there is no limit. */
#define BACKUP_ENV_BANDWIDTH "MYSQLOP_BANDWIDTH"

/* The archiver's host, or host:port. It is set whenever there is an archiver, also with S3: snapshot tells
 * the archiver about the new backup, and restore learns from it that an idle primary has written nothing
 * more. A client connects with ca.crt, tls.crt and tls.key of the archiver's cluster, which restore finds in
 * BACKUP_SOURCE_DIR. */
#define BACKUP_ENV_ARCHIVER "MYSQLOP_ARCHIVER"
#define BACKUP_SOURCE_DIR "/etc/mysqlop-source"

/* The source ID, which names a cluster's folder in the store. For restore, list and transactions it may be
 * unset if the store has only one such folder. */
#define BACKUP_ENV_SOURCE_ID "MYSQLOP_SOURCE_ID"

/* For snapshot and archive: the cluster ID in the members' topology record, if it differs from the source
 * ID. */
#define BACKUP_ENV_RECORD_ID "MYSQLOP_RECORD_ID"

/* For snapshot, archive and survey: the MySQLCluster, as "namespace/name". */
#define BACKUP_ENV_CLUSTER "MYSQLOP_CLUSTER"

/* snapshot and archive also read AGENT_ENV_PEER_DOMAIN: the headless Service, which resolves to the
 * members. */

/* For snapshot: the name of the new backup. If a good backup of that name exists, it is reported again and
 * never replaced. For restore and export: the backup to start from. Without a time or a GTID, no binlogs are
 * replayed on it. For drill: the backup to prove, in place of the newest. */
#define BACKUP_ENV_NAME "MYSQLOP_BACKUP"
#define BACKUP_SCRATCH_DIR "/var/lib/mysqlop-scratch"

/* For archive: how long to keep backups and binlogs, such as 7d. If it is unset, no complete backup and no
 * transaction expires. */
#define BACKUP_ENV_RETENTION "MYSQLOP_RETENTION"

/* For archive: set if drills run unasked. The last backup that one has restored then keeps its binlogs. */
#define BACKUP_ENV_DRILLS "MYSQLOP_DRILLS"

/* For restore and export: the point to recover, by at most one of these. Each verb that starts a mysqld also
 * reads the members' AGENT_ENV_SETTINGS. */
#define BACKUP_ENV_TIME "MYSQLOP_TIME"
#define BACKUP_ENV_BEFORE_GTID "MYSQLOP_BEFORE_GTID"

/* For restore: set if the new cluster is to be a standby, whose data must have no GTID that its upstream
 * lacks. */
#define BACKUP_ENV_STANDBY "MYSQLOP_STANDBY"

/* For seed: the server to copy, as upstream_to_json() with only the host, the port and "tls", and one of
 * seed_method_names. The rest of the Upstream is in files, as the user has saved them: see
 * upstream_credential_parse(). There is no CA unless "tls" verifies. */
#define BACKUP_ENV_UPSTREAM "MYSQLOP_UPSTREAM"
#define BACKUP_ENV_SEED "MYSQLOP_SEED"
#define BACKUP_UPSTREAM_DIR "/etc/mysqlop-upstream"
#define BACKUP_UPSTREAM_USER "username"
#define BACKUP_UPSTREAM_PASSWORD "password"
#define BACKUP_UPSTREAM_CA "ca.crt"

/* What restore or seed leaves on the member's volume, for the agent to move into place. The folder appears
 * complete or not at all, and once it is there, another run of restore only repeats the result. mysqld was
 * shut down cleanly on the data. The data has the source's GTIDs in gtid_executed and the new root password,
 * and has no binlog, relay log, replication channel or auto.cnf. */
#define BACKUP_RESTORED_DIR AGENT_VOLUME_DIR "/restored"
#define BACKUP_RESTORED_DATA BACKUP_RESTORED_DIR "/data"
#define BACKUP_RESTORED_RESULT BACKUP_RESTORED_DIR "/result.json"

/* The result is one JSON object of at most 4 KiB, from which "gtids" is left out if it does not fit.
 *
 *   any failure  {"reason", "message"}, and "storeRefuses": true if the cause is no outage of the store, but
 *                its answer, or a lack of credentials
 *   snapshot     {"name", "sourceID", "startTime", "time", "completionTime", "size", "dataSize", "gtids",
 *                 "serverVersion", "donor", "verified", "pages"}      "time" is the time of its data
 *                and, also in a failure, "damagedMembers": [{"name", "volume", "message"}] if there are any.
 *                "volume" is the ID in the record, and "message" is left out next if the result does not fit
 *   restore      {"sourceID", "backup", "time", "gtids", "transactions", "message"}   the point reached
 *   seed         {"method", "gtids", "serverVersion", "dataSize", "message", "notes": [text]}
 *                the method is "Clone" or "Dump". The daemon runs seed again after any failure, also after a
 *                refusal, and on the same volume
 *   drill        {"backup", "milliseconds", "message"}   the time is that of its longest restore
 *   survey       {"sources": [{"sourceID", "cluster", "backups", "lastBackup", "lastBackupTime"}]}
 *                those of BACKUP_ENV_CLUSTER that hold a backup, newest first and at most 10
 *   delete       {"sourcesLeft"}   `delete NAME`, or `delete --all` for all that BACKUP_ENV_SOURCE_ID holds
 *   inspect      {"serverVersion"}, or {} for a volume without data */
#define BACKUP_RESULT_PATH "/dev/termination-log"
#define BACKUP_RESULT_MAX 4096

#define BACKUP_EXIT_RETRY 1   /* another try may succeed */
#define BACKUP_EXIT_REFUSED 2 /* retrying is useless until the request or the store changes */

#define BACKUP_REASON_STORE "StoreUnavailable" /* the message quotes the store's error */
#define BACKUP_REASON_SOURCE "SourceUnavailable"
#define BACKUP_REASON_MEMBER_DAMAGED "MemberDamaged" /* and no other member gave a good copy */
#define BACKUP_REASON_FAILED "Failed"
/* With BACKUP_EXIT_REFUSED: */
#define BACKUP_REASON_INVALID "InvalidRequest"
#define BACKUP_REASON_NOT_FOUND "BackupNotFound"
#define BACKUP_REASON_DAMAGED "BackupDamaged"
#define BACKUP_REASON_GAP "ArchiveGap"
#define BACKUP_REASON_WINDOW "OutsideWindow"
#define BACKUP_REASON_VOLUME "VolumeTooSmall"
#define BACKUP_REASON_INCOMPATIBLE "Incompatible"
#define BACKUP_REASON_KEY "KeyUnavailable"
#define BACKUP_REASON_REPLAY "ReplayFailed"
#define BACKUP_REASON_DRILL "DrillFailed"
#define BACKUP_REASON_UNFIT "SourceUnfit" /* the message names all that is in the way of a seed */

/* seed listens on AGENT_PORT as AGENT_TLS_NAME, with ca.crt, tls.crt and tls.key from AGENT_SECRETS_DIR.
 *
 * GET: {"method", "stage", "done", "total"}. The last two are bytes, and a total of 0 is unknown. */
#define BACKUP_PATH_SEED "/v1/seed"
#define BACKUP_SEED_STAGE_MAX 100

/* The archiver listens on AGENT_PORT as AGENT_TLS_NAME, and answers AGENT_PATH_HEALTH on AGENT_PROBE_PORT.
 *
 * GET BACKUP_PATH_STATUS streams a line of JSON on each change, and every AGENT_HEARTBEAT_USEC:
 *   "sourceID"
 *   "state"           "Starting", "Archiving", or "Stalled" with "reason" and "message"
 *   "archivedGTIDs"   members may purge these; absent until it is known. Advances all the time
 *   "archivedUntil"   the archive has every transaction committed up to then. Advances all the time
 *   "needsBackup"     there is no backup yet, or none since a hole or a failed drill
 *   "hole"            {"from", "until", "message"}: the latest span that cannot be restored. It has no
 *                     "until" before a backup has been taken after it
 *   "restorableFrom"  every time from this one to the present can be restored
 *   "lastBackup", "lastBackupTime"   the newest in which no drill has found a fault
 *   "backups"         the names of the complete backups, locked ones too. Only in the first line after the
 *                     store has been read, and when they change
 *   "faultyBackups"   those of them in which a drill has found a fault
 *   "needsDrill"      no drill has tried the newest backup
 *   "drills"          {"success", "failure", "failures"}, once there has been a drill. The first two are
 *                     {"backup", "time", "milliseconds", "message", "divergedMember"}. "failure" stays, and
 *                     "failures" counts, until the newest backup passes a drill
 *
 * All from "needsBackup" on are absent until the store has been read. */
#define BACKUP_PATH_STATUS "/v1/status"

/* GET: what `list --json` prints, a row for each source:
 *   {"sources": [{"sourceID", "cluster", "backups": [as snapshot's result], "windows": [{"from", "until"}],
 *                 "holes": [{"from", "until", "message"}], "damage": [text], "lockedObjects": [text],
 *                 "drills"}]}
 * A backup also has "restoredTime" once a drill has restored it, or else perhaps "fault", a message.
 * Among several sources, `list` gives one whose key is missing as {"sourceID", "locked": text}.
 * POST: look at the store again. */
#define BACKUP_PATH_CATALOG "/v1/catalog"

/* DELETE with ?name=NAME, which only the daemon may send. The archiver answers 202, and drops the name from
 * "backups" once it has deleted the backup. */
#define BACKUP_PATH_BACKUP "/v1/backup"

/* `transactions [--since TIME] [--until TIME] [--grep TEXT] [--json]` prints a table, or a line for each:
 *   {"gtid", "time", "size", "summary"} */
