/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Reads one field of a spec, for the parsers in this folder. A path is dotted, starts at the object's root,
 * and leads the message of every -EINVAL. An absent field leaves *value alone, so that it can hold the
 * default. What comes back still belongs to the object. */

#include "lib/base/json.h"

int field_json(Json *object, const char *path, json_type type, Json **value, Error *error);
int field_string(Json *object, const char *path, const char **value, Error *error);
int field_bool(Json *object, const char *path, bool *value, Error *error);
int field_unsigned(Json *object, const char *path, unsigned min, unsigned max, unsigned *value, Error *error);

/* The index of the field's value among the names. */
int field_enum(Json *object, const char *path, const char *const *names, size_t count, int *value,
               Error *error);

/* A string, or an integer as its digits: what Kubernetes calls int-or-string. */
int field_scalar(Json *object, const char *path, const char **value, Error *error);

/* The same for a value in hand. NULL for any other type, and for a string with a NUL in it. */
const char *scalar_text(Json *json);

/* A field that goes into the children as it is, for the API server to judge. */
typedef struct VerbatimField {
    const char *path;
    json_type type;
    size_t offset; /* of a Json * in the spec */
} VerbatimField;

/* The spec gets references of its own, which the second function drops, after a failure too. */
int verbatim_parse(Json *object, const VerbatimField *fields, size_t count, void *spec, Error *error);
void verbatim_done(const VerbatimField *fields, size_t count, void *spec);

/* metadata.name, for a kind whose members and Services are named after it. */
int field_check_cluster_name(Json *object, Error *error);
