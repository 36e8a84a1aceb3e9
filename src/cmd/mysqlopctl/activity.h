/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What a member's clients do now, and what they have done since its mysqld started, from performance_schema.
 * Each function gives an array of views, with the keys that mysqlopctl(1) lists. */

#include "cmd/mysqlopctl/transport/transport.h"

/* The sessions of clients and scheduled events. Those that run a statement come first, the oldest on top. The
 * key "statement" holds the user's text with all its values. */
int activity_read_sessions(Transport *transport, const char *member, Json **ret, Error *error);

typedef enum QueryOrder {
    QUERY_ORDER_TOTAL,
    QUERY_ORDER_MEAN,
    QUERY_ORDER_CALLS,
    QUERY_ORDER_EXAMINED,
} QueryOrder;

/* The costliest statements, each with ? in place of its values. */
int activity_read_queries(Transport *transport, const char *member, QueryOrder order, unsigned limit,
                          Json **ret, Error *error);
