/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the daemon, the agent and the pod around the agent agree on: ports, URL paths, timeouts, environment
 * variables and mount points.
 *
 * The daemon connects to each agent with mutual TLS. It GETs AGENT_PATH_REPORTS, whose response is an endless
 * stream of reports (topology/report.h), and it PUTs the desired state (desired-state.h). A new daemon must
 * still work with the agents of earlier releases, so none of these values may change. */

#include "topology/report.h"

/* The "version" of every report and desired state. Fields may be added within a version, and readers ignore
 * those that they do not know. */
#define AGENT_PROTOCOL_VERSION REPORT_VERSION

#define AGENT_PORT 9443                /* mutual TLS */
#define AGENT_TLS_NAME "mysqlop-agent" /* the server name in an agent's certificate */
#define AGENT_CN_DAEMON "mysqlopd"     /* the common names of the two client certificates */
#define AGENT_CN_MEMBER "member"
#define AGENT_CN_CA_PREFIX "mysqlop CA of " /* and the cluster's name */
#define AGENT_PATH_REPORTS "/v1/reports"    /* a PUT also delivers the desired state */
#define AGENT_PATH_DESIRED_STATE "/v1/orders"
#define AGENT_MESSAGE_MAX ((size_t) 1024 * 1024)

/* An agent sends a heartbeat on its report stream at the first interval. The daemon gives the connection up
 * after hearing nothing for the second. */
#define AGENT_HEARTBEAT_USEC (2 * USEC_PER_SEC)
#define AGENT_SILENCE_USEC (7 * USEC_PER_SEC)

/* Each heartbeat wakes the daemon, so a daemon with many clusters asks for fewer, with this query parameter.
 * TCP keep-alive still notices a dead or unreachable peer within AGENT_SILENCE_USEC. Only a frozen agent
 * takes longer to notice. */
#define AGENT_QUERY_SLOW_HEARTBEAT "calm"
#define AGENT_SLOW_HEARTBEAT_USEC (30 * USEC_PER_SEC)
#define AGENT_SLOW_SILENCE_USEC (70 * USEC_PER_SEC)

#define AGENT_PROBE_PORT 9081 /* plain HTTP, for the kubelet */
#define AGENT_PATH_HEALTH "/healthz"
#define AGENT_PATH_READY "/readyz"

#define AGENT_METRICS_PORT 9104 /* plain HTTP, for Prometheus */

#define MYSQL_CLIENT_PORT 3306
/* Members replicate and clone through the administrative port, which clients cannot fill. */
#define MYSQL_MEMBER_PORT 33062

#define AGENT_ENV_MEMBER "MYSQLOP_MEMBER"
#define AGENT_ENV_POD "MYSQLOP_POD" /* the pod's UID */
#define AGENT_ENV_ADDRESS "MYSQLOP_ADDRESS"
#define AGENT_ENV_PEER_DOMAIN "MYSQLOP_PEER_DOMAIN"
/* mysqld's options, as a JSON object of strings. The settings in a desired state replace them, if they list
 * this pod. */
#define AGENT_ENV_SETTINGS "MYSQLOP_SETTINGS"

/* mysqlop's programs bring their own dynamic loader and libraries into a pod, since those of the stock image
 * are older. */
#define BUNDLED_COMMAND(directory, program) \
    (directory "/ld.so"), "--library-path", (directory "/lib"), (directory "/" program)
#define AGENT_COMMAND(directory) BUNDLED_COMMAND(directory, "mysqlop-agent")

/* An init container copies the agent from the first directory, in mysqlop's image, to the second, which the
 * main container mounts too. */
#define AGENT_IMAGE_DIR "/agent"
#define AGENT_INSTALL_DIR "/mysqlop"
/* Made of signal-guard.c and keep-alive.c in cmd/mysqlop-agent/mysqld. */
#define AGENT_MYSQLD_PRELOAD AGENT_INSTALL_DIR "/lib/mysqld-preload.so"
#define AGENT_VOLUME_DIR "/var/lib/mysql"
#define AGENT_RUN_DIR "/var/run/mysqld"
#define AGENT_SECRETS_DIR "/etc/mysqlop"

/* With spec.init, this has a directory for each of its fields that is set. */
#define AGENT_INIT_DIR "/etc/mysqlop-init"
#define AGENT_INIT_CONFIG_MAP "configMap"
#define AGENT_INIT_SECRET "secret"
