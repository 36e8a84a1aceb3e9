/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/election/decision.h"

void decision_done(Decision *decision) {
    record_done(&decision->record);
}

Record *decision_amend(Decision *decision, const Record *record, const char *change) {
    record_assign(&decision->record, record);
    decision->record.epoch++;
    decision->change = change;
    return &decision->record;
}
