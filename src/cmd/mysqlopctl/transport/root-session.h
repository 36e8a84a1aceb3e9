/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Runs the mysql client for a user, and gets in even if the server has no connection left for root.
 *
 * It tries root first. If the client's very first words are that the login was refused for lack of a
 * connection, no statement has run, and the client is started again with LOGIN_CONSOLE and the same input.
 * Asking the server beforehand would not do, since the last connection can go at any moment. */

#include "cmd/mysqlopctl/transport/mysql-client.h"

/* As primary_pod_run_client(), for a command that has `read`, and neither `write` nor `stalled`. */
int root_session_run(const PrimaryPod *primary, KubePodExec command, Error *error);
