/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The JSON documents in a store: manifests, segment headers, source.json and the like. Each carries the
 * format's version, and is wrapped with its checksum so that any damage is detected:
 *
 *   {"sha256": "HEX", "content": {..., "version": 1}} */

#include "cmd/mysqlop-backup/format/layout.h"
#include "cmd/mysqlop-backup/store/store.h"
#include "lib/base/json.h"
#include "lib/gtid.h"

#define DOCUMENT_SIZE_MAX ((size_t) 1024 * 1024)
#define DIGEST_SIZE (64 + 1) /* a SHA-256 in hexadecimal, and a NUL */

/* Adds the version and the checksum, and returns the text to store. Takes ownership of the content. */
char *document_serialize(Json *content);

/* Checks the text and returns its content. Fails with FAILURE_DAMAGED, or with -EPROTONOSUPPORT if a later
 * release has written the document in a later version of the format. */
int document_parse(const char *text, size_t size, Json **ret, Error *error);

/* The same two steps, for a document that is an object of its own, which is encrypted if the store has a
 * keyring. Writing takes ownership of the content. A "cluster" in the content becomes the owner in the
 * encryption header. */
int document_write(Store *store, const char *key, Json *content, Error *error);
int document_read(Store *store, const char *key, Json **ret, Error *error);

/* Like document_read(), but returns 1 if the document was encrypted. */
int document_read_with_form(Store *store, const char *key, Json **ret, Error *error);

/* Anybody who can write to the store can make a plain object with valid checksums. So if the store has a
 * keyring, a plain object is read only if source.json lists it as one from before encryption, or has no such
 * list yet. `segment` is the last sequence number of a segment, and 0 for any other object. */
int document_check_plain(Store *store, const char *key, uint64_t segment, Error *error);

/* The fields of a document. The readers return whether the field is present and valid. */
Json *time_to_json(usec_t time);
Json *gtids_to_json(const GtidSet *set);
bool time_from_json(Json *json, usec_t *ret);
bool gtids_from_json(Json *json, GtidSet *ret);
bool count_from_json(Json *json, uint64_t *ret);
