/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The keys of a store, below the source's ID, and the sealed JSON that describes its objects.
 * docs/backup-format.md is the specification. */

#include "lib/base/buffer.h"
#include "lib/base/clock.h"
#include "lib/base/json.h"
#include "lib/gtid.h"

#define LAYOUT_VERSION 1

#define LAYOUT_SOURCE "source.json"
#define LAYOUT_ABANDONED "abandoned.json"
#define LAYOUT_BACKUPS "backups/"
#define LAYOUT_STARTED "started.json"
#define LAYOUT_MANIFEST "manifest.json"
#define LAYOUT_BINLOGS "binlogs/"

#define DOCUMENT_SIZE_MAX ((size_t) 1024 * 1024)
#define DIGEST_SIZE (64 + 1)

bool source_id_is_valid(const char *s);

/* One part of a key. It needs no escaping anywhere, and cannot leave its folder. */
bool name_is_valid(const char *s);
bool key_is_valid(const char *s);

/* Takes the content over, and adds the version and a checksum. */
char *document_seal(Json *content);

/* FAILURE_DAMAGED, or -EPROTONOSUPPORT for a later version. */
int document_open(const char *text, size_t size, Json **ret, Error *error);

/* Fields of a document. The readers return whether it is there and valid. */
Json *time_to_json(usec_t time);
Json *gtids_to_json(const GtidSet *set);
bool time_from_json(Json *json, usec_t *ret);
bool gtids_from_json(Json *json, GtidSet *ret);
bool count_from_json(Json *json, uint64_t *ret);
