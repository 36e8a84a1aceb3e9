/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Reads the API server's JSON. The server stores objects that json-c cannot parse, or only into a tree of
 * gigabytes, and one of those must not cost every namespace its list or its watch. So a field that is beyond
 * these limits is read as the string KUBE_OMITTED, which whoever needs it then finds to be invalid. */

#include "lib/base/json.h"

#define KUBE_OMITTED "(too large for mysqlop)"

#define KUBE_DEPTH_MAX 100
#define KUBE_FIELD_VALUES_MAX 20000 /* in one field of an object's metadata, spec or status */

/* The value is how many levels lie above the objects. */
typedef enum KubeEnvelope {
    KUBE_BARE = 0,
    KUBE_IN_EVENT = 1,
    KUBE_IN_PAGE = 2,
} KubeEnvelope;

/* -EMSGSIZE if it would still have more than about values_max values, and -EBADMSG if it is not JSON. */
int kube_response_body_parse(const char *text, size_t size, KubeEnvelope envelope, size_t values_max,
                             Json **ret);
