/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the daemon, the agents and the pod around an agent agree on. */

#include "lib/base/clock.h"

/* Carried by every Report and Orders. Fields may be added within a version, and readers ignore those that
 * they do not know. */
#define AGENT_PROTOCOL_VERSION 1

#define AGENT_PORT 9443 /* mutual TLS */
#define AGENT_TLS_NAME "mysqlop-agent"
#define AGENT_CN_DAEMON "mysqlopd"
#define AGENT_CN_MEMBER "member"
#define AGENT_PATH_REPORTS "/v1/reports" /* a PUT brings orders along, and saves a connection */
#define AGENT_PATH_DESIRED_STATE "/v1/orders"
#define AGENT_MESSAGE_MAX ((size_t) 1024 * 1024)
#define AGENT_HEARTBEAT_USEC (2 * USEC_PER_SEC)
#define AGENT_SILENCE_USEC (7 * USEC_PER_SEC)

/* A daemon with many agents asks for fewer heartbeats, each of which would wake it. Both kernels still notice
 * within AGENT_SILENCE_USEC that the other is gone. Only a frozen agent takes longer to notice. */
#define AGENT_QUERY_CALM "calm"
#define AGENT_CALM_HEARTBEAT_USEC (30 * USEC_PER_SEC)
#define AGENT_CALM_SILENCE_USEC (70 * USEC_PER_SEC)

/* A primary whose commits have not drained after this long is killed. */
#define AGENT_DRAIN_USEC (5 * USEC_PER_SEC)

#define AGENT_PROBE_PORT 9081 /* plain HTTP, for the kubelet */
#define AGENT_PATH_HEALTH "/healthz"
#define AGENT_PATH_READY "/readyz"

#define AGENT_METRICS_PORT 9104 /* plain HTTP, for Prometheus */

#define MYSQL_CLIENT_PORT 3306
/* Members replicate and clone through the administrative port, which clients cannot fill. */
#define MYSQL_MEMBER_PORT 33062

#define AGENT_ENV_MEMBER "MYSQLOP_MEMBER"
#define AGENT_ENV_POD "MYSQLOP_POD" /* its UID */
#define AGENT_ENV_ADDRESS "MYSQLOP_ADDRESS"
#define AGENT_ENV_PEER_DOMAIN "MYSQLOP_PEER_DOMAIN"
/* mysqld's options, as a JSON object of strings. Orders that name the pod replace them. */
#define AGENT_ENV_SETTINGS "MYSQLOP_SETTINGS"

/* Our programs bring their own loader and libraries into a pod, since the stock image's are older. */
#define BUNDLED_COMMAND(directory, program) \
    (directory "/ld.so"), "--library-path", (directory "/lib"), (directory "/" program)
#define AGENT_COMMAND(directory) BUNDLED_COMMAND(directory, "mysqlop-agent")

#define AGENT_IMAGE_DIR "/agent"
#define AGENT_INSTALL_DIR "/mysqlop"
#define AGENT_SIGNAL_GUARD \
    AGENT_INSTALL_DIR "/lib/signal-guard.so" /* see cmd/mysqlop-agent/mysqld/signal-guard.c */
#define AGENT_VOLUME_DIR "/var/lib/mysql"
#define AGENT_RUN_DIR "/var/run/mysqld"
#define AGENT_SECRETS_DIR "/etc/mysqlop"
