/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Compares a live object with the desired one, without asking the API server. Plain equality would not do,
 * since the API server adds defaults and normalises values, and other controllers add annotations. */

#include "lib/base/json.h"

/* Whether `live` has every value that `wanted` has. A live map may have further keys, but a list may not have
 * further items, nor a selector further keys. A value that the API server has only normalised, such as a CPU
 * request of 0.5 to 500m, counts as equal. */
bool compare_covers(Json *live, Json *wanted);

/* A digest that is the same in every process, whatever the order of keys. It is not cryptographic. Such
 * digests are stored on children, among them the spec hashes, so the algorithm must never change. */
uint64_t compare_digest(Json *json);

/* The same for the structure alone, without the values. It is stored on a child to reveal that the controller
 * no longer sets a field, which compare_covers() cannot tell from a default. */
uint64_t compare_shape(Json *json);

/* As a string of 16 hexadecimal digits. */
Json *digest_to_json(uint64_t digest);
