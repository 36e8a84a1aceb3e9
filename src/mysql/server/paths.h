/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The paths of the files in a member's pod. */

#include "protocol/agent.h"

/* On the persistent volume. docs/members.md describes each. */
#define PATH_DATA AGENT_VOLUME_DIR "/data"
#define PATH_CLONE AGENT_VOLUME_DIR "/clone"
#define PATH_DISCARDED AGENT_VOLUME_DIR "/discarded"
#define PATH_TEMP AGENT_VOLUME_DIR "/tmp"
#define PATH_AGENT AGENT_VOLUME_DIR "/mysqlop"
#define PATH_STATE PATH_AGENT "/state.json"
#define PATH_SETTINGS PATH_AGENT "/settings.json"
#define PATH_UPSTREAM PATH_AGENT "/source.json"
#define PATH_TAKEOVER PATH_AGENT "/takeover"
#define PATH_RESERVE PATH_AGENT "/reserve"
#define PATH_REWOUND PATH_AGENT "/rewound"

#define BINLOG_NAME "binlog"
#define RELAY_LOG_NAME "relay"

/* In a directory that lasts only as long as the pod. */
#define PATH_SOCKET AGENT_RUN_DIR "/mysqld.sock"
#define PATH_OPTIONS AGENT_RUN_DIR "/my.cnf"
#define PATH_VALIDATE_OPTIONS AGENT_RUN_DIR "/trial.cnf"
#define PATH_SLOW_LOG AGENT_RUN_DIR "/slow.log"
#define PATH_INIT_SQL AGENT_RUN_DIR "/init.sql"
#define PATH_ADMIN_OPTIONS AGENT_RUN_DIR "/admin.cnf"
#define PATH_CONSOLE_OPTIONS AGENT_RUN_DIR "/console.cnf"
#define PATH_ROOT_OPTIONS AGENT_RUN_DIR "/root.cnf"
#define PATH_UPSTREAM_CA AGENT_RUN_DIR "/source-ca.crt"
#define PATH_RSA_PRIVATE_KEY AGENT_RUN_DIR "/private-key.pem"
#define PATH_RSA_PUBLIC_KEY AGENT_RUN_DIR "/public-key.pem"

/* Mounted from Secrets. */
#define PATH_SERVER_CERTIFICATE AGENT_SECRETS_DIR "/server.crt" /* only with spec.tls.secretName */
#define PATH_SERVER_KEY AGENT_SECRETS_DIR "/server.key"
#define PATH_TLS_CA AGENT_SECRETS_DIR "/ca.crt"
#define PATH_TLS_CERTIFICATE AGENT_SECRETS_DIR "/tls.crt"
#define PATH_TLS_KEY AGENT_SECRETS_DIR "/tls.key"
#define PATH_ROOT_PASSWORD AGENT_SECRETS_DIR "/root-password"
#define PATH_REPLICATION_KEY AGENT_SECRETS_DIR "/replication-key"
