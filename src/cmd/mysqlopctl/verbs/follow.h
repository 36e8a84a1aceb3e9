/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Asks for a change, and unless --no-block waits for its end and tells of its progress. The change is stored
 * in Kubernetes before the wait begins, so giving up on the wait does not undo it. */

#include "cmd/mysqlopctl/verbs/verbs.h"

/* For a change that is an operation. Prints the result, and returns what a verb should. */
int follow_operation(Transport *transport, const Options *options, Json *cluster, const Change *change,
                     Error *error);

/* Whether the cluster in the view has come to where the change takes it. */
typedef bool (*IsComplete)(Json *cluster, const Change *change);

/* For any other change. Gives the last view that it saw, which with --no-block may be from before it. */
int follow_cluster(Transport *transport, const Options *options, Json *cluster, const Change *change,
                   IsComplete arrived, Json **ret, Error *error);
