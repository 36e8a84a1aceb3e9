/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Checks nodes.conf, in which a Redis member keeps its ID, its role and what it knows of the other members.
 * Only the member's own line is irreplaceable: it learns the others again from the cluster. */

#include "lib/base/error.h"

#define NODES_FILE "nodes.conf"

typedef struct NodesFile {
    bool exists;
    bool damaged;
    char *good_lines;
    char *node_id; /* NULL if its own line is lost */
    bool master;   /* of at least one slot */
    bool followed; /* it has a replica, or may have had one on a line that is lost */
} NodesFile;

void nodes_file_done(NodesFile *nodes);

int nodes_file_inspect(const char *path, NodesFile *ret, Error *error);
