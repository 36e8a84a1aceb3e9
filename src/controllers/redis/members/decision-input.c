/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/members/decision-input.h"

void redis_decision_input_done(RedisDecisionInput *input) {
    ARRAY_FOREACH (member, input->members, input->n_members) {
        free(member->name);
        free(member->replication_account);
        free(member->pod_uid);
        free(member->k8s_node);
        free(member->address);
        redis_report_free(member->report);
        free(member->why_unreachable);
        redis_damage_free(member->damage);
        free(member->damage_account);
    }
    free(input->members);
    free(input->token);
    free(input->password);
    free(input->token_hash);
    free(input->password_hash);
    free(input->ca);
    key_pair_done(&input->identity);
    *input = (RedisDecisionInput){};
}
