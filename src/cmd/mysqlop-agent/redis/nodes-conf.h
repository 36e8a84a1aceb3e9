/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Checks nodes.conf, in which a Redis member keeps its ID, its role and what it knows of the other members.
 * Only the member's own line is irreplaceable: it learns the others again from the cluster. */

#include "lib/base/error.h"

#define NODES_FILE "nodes.conf"

typedef struct NodesConf {
    bool exists;
    bool damaged;
    char *good_lines;
    char *node_id;         /* NULL if its own line is lost */
    bool is_master;        /* of at least one slot */
    bool may_have_replica; /* it has a replica, or may have had one on a line that is lost */
} NodesConf;

void nodes_conf_done(NodesConf *nodes);

int nodes_conf_inspect(const char *path, NodesConf *ret, Error *error);
