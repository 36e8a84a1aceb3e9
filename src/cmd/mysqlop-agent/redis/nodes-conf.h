/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Checks nodes.conf, in which a Redis server keeps its node ID, its role and what it knows of the other
 * nodes. Only the server's own line is irreplaceable, since it learns the others again by gossip. */

#include "lib/base/error.h"

#define NODES_FILE "nodes.conf"

typedef struct NodesConf {
    bool exists;
    bool damaged;
    char *good_lines;      /* the content without the damaged lines */
    char *node_id;         /* NULL if the server's own line is lost */
    bool is_master;        /* and owns at least one slot */
    bool may_have_replica; /* a line names a replica of this node, or a lost line may have */
} NodesConf;

void nodes_conf_done(NodesConf *nodes);

int nodes_conf_inspect(const char *path, NodesConf *ret, Error *error);
