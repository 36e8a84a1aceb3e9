/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Reads and checks single fields of a resource, for the parsers in this folder.
 *
 * A path such as "spec.failover.timeout" starts at the root of the object. Each function returns -EINVAL for
 * a value of the wrong type or range, with a message that starts with the path. If the field is absent it
 * returns 0 and leaves *value alone, so the caller puts the default there beforehand. Strings and JSON values
 * are borrowed from the object. */

#include "lib/base/json.h"

int field_json(Json *object, const char *path, json_type type, Json **value, Error *error);
int field_string(Json *object, const char *path, const char **value, Error *error);
int field_bool(Json *object, const char *path, bool *value, Error *error);
int field_unsigned(Json *object, const char *path, unsigned min, unsigned max, unsigned *value, Error *error);

/* The index of the field's value among the names. */
int field_enum(Json *object, const char *path, const char *const *names, size_t count, int *value,
               Error *error);

/* Reads what Kubernetes calls int-or-string. An integer is returned as its digits. */
int field_scalar(Json *object, const char *path, const char **value, Error *error);

/* The text of a string or an integer. NULL for any other type, and for a string that contains a NUL. */
const char *scalar_text(Json *json);

/* A field that is copied into the children unchanged. Only its type is checked here, and the API server
 * checks the rest when the child is written. */
typedef struct VerbatimField {
    const char *path;
    json_type type;
    size_t offset; /* of the Json * in the spec structure that receives it */
} VerbatimField;

/* verbatim_parse() stores a new reference to each field in the structure `spec`. verbatim_done() drops them,
 * and must be called after a failure too. */
int verbatim_parse(Json *object, const VerbatimField *fields, size_t count, void *spec, Error *error);
void verbatim_done(const VerbatimField *fields, size_t count, void *spec);

/* Checks metadata.name, for a kind whose pods and Services are named after the resource. */
int field_check_cluster_name(Json *object, Error *error);
