/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* GTIDs that a replica has logged by itself for statements that change no data.
 *
 * super_read_only does not keep REPAIR TABLE and its like out of a replica's binlog, and any account with
 * INSERT may send them. The replica then holds a GTID that the lineage lacks, and would count as diverged.
 * Instead such a GTID joins the lineage, in four steps:
 *
 *   1. The replica's agent reads the transaction from the binlog, and reports the GTID as harmless.
 *   2. The daemon tells every member, and each stores it. Members leave such GTIDs out of the sets that they
 *      report, so they play no part in an election.
 *   3. Once all members have stored it, the primary logs an empty transaction under that GTID. Any earlier,
 *      and a replica could take that transaction for a sign that it has diverged.
 *   4. Once the voters have executed that, the daemon adds the GTID to the record's base, and the
 *      members forget it.
 *
 * The daemon keeps nothing: it works out each step from the reports. */

#include "topology/election/member-sets.h"

/* Step 2: the harmless GTIDs that any member knows of. Replaces what *ret held. */
void harmless_known_to_any(const DecisionInput *input, GtidSet *ret);

/* Step 3: those that every member of the record has stored. Replaces what *ret held. */
void harmless_known_to_all(const DecisionInput *input, GtidSet *ret);

/* Step 4, for a Serving record. */
void harmless_add_to_base(const MemberSets *sets, Decision *decision);
