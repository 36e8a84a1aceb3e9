/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* From a name on the command line to a resource's view. A name that is malformed fails with -EUSAGE before
 * any connection is made. A resource that does not exist fails with -ENOENT, and the message suggests a
 * similar name or another namespace. */

#include "cmd/mysqlopctl/transport/transport.h"

/* Each of these checks the name, opens a transport, and fetches the view. The caller owns both results.
 * lookup_cluster_by_api() always opens an API transport, lookup_member() gives the view of the cluster that
 * has the member, and lookup_resource() takes a Reference as text. */
int lookup_cluster(const Options *options, const char *name, Transport **ret_transport, Json **ret_cluster,
                   Error *error);
int lookup_cluster_by_api(const Options *options, const char *name, Transport **ret_transport,
                          Json **ret_cluster, Error *error);
int lookup_member(const Options *options, const char *member, Transport **ret_transport, Json **ret_cluster,
                  Error *error);
int lookup_resource(const Options *options, const char *text, Transport **ret_transport, Json **ret_view,
                    Error *error);

/* Finds the member that a name stands for: the primary of the cluster with that name, or else the member with
 * that name. It opens an API transport. Fails with -EHOSTDOWN for a cluster that has no primary. */
int lookup_server(const Options *options, const char *name, Transport **ret_transport, char **ret_member,
                  Error *error);

/* A resource of any kind, as the user wrote it: KIND/NAME, or a NAME that is looked for in each kind in
 * turn. */
typedef struct Reference {
    const ApiKind *kind; /* NULL for any */
    const char *name;    /* points into the parsed text */
} Reference;

/* The two steps of lookup_resource(), for a verb that opens the transport itself. */
int reference_parse(const char *text, Reference *ret, Error *error);
int reference_resolve(Transport *transport, Reference reference, Json **ret, Error *error);

/* Fails with -EUSAGE, and a suggestion, if the word names no kind. */
int kind_parse(const char *word, const ApiKind **ret, Error *error);
