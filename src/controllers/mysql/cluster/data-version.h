/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Finds the version of MySQL for a new resource that names none.
 *
 * The default is right only if there is no data: a newer mysqld converts the data that it opens, for good.
 * The status that remembered the version went with the earlier resource, so the version is taken from a
 * StatefulSet that has been left running, or else read from the kept volumes, by one Job for each. No member
 * starts until the answer is in status.version, from where cluster_spec_parse() takes it. */

#include "api/mysql/cluster.h"
#include "lib/runtime/plan.h"

/* Whether neither the spec nor the stored status says which image the members are to run. */
bool data_version_is_unknown(Json *object);

/* For a cluster whose version is unknown. Returns the value for status.version, which belongs to the caller,
 * or NULL while volumes are still being read. */
char *data_version_find(const Observation *seen, const ClusterSpec *spec, Plan *plan, Trouble *trouble);
