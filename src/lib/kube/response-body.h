/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Parses the API server's JSON, leaving out fields that are too large.
 *
 * The API server accepts objects that json-c cannot parse, or can parse only into gigabytes of memory. If one
 * such object made a whole list or watch fail, any user could stop the operator for every namespace. So a
 * field that exceeds the limits below is replaced by the string KUBE_OMITTED. Only code that needs the field
 * notices, and finds it invalid. */

#include "lib/base/json.h"

#define KUBE_OMITTED "(too large for mysqlop)"

#define KUBE_DEPTH_MAX 100
#define KUBE_FIELD_VALUES_MAX 20000 /* in one field of an object's metadata, spec or status */

/* What surrounds the objects: nothing, a watch event, or a page of a list. The value is the number of JSON
 * levels above the objects. */
typedef enum KubeEnvelope {
    KUBE_BARE = 0,
    KUBE_IN_EVENT = 1,
    KUBE_IN_PAGE = 2,
} KubeEnvelope;

/* Returns a new reference. Returns -EMSGSIZE if, even without the omitted fields, the text has more than
 * about values_max values, and -EBADMSG if it is not JSON. */
int kube_response_body_parse(const char *text, size_t size, KubeEnvelope envelope, size_t values_max,
                             Json **ret);
