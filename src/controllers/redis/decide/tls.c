/* SPDX-License-Identifier: Apache-2.0 */

/* The steps that bring running members to TLS, and to a renewed certificate. */

#include "controllers/redis/decide/steps.h"
#include "lib/base/text.h"

/* A member reads the two ports in a bus message the other way round once its own bus uses TLS. So until all
 * have changed over, each announces its plain port as both, and no client is sent to the wrong one.
 *
 * Connections that are open stay plain. But when a member then announces its true TLS port, the others take
 * that for a new address: they open their bus links to it again, and its replicas reconnect. */
bool redis_step_enable_tls(const RedisLayout *l, RedisDecision *d) {
    if (!l->input->tls_required)
        return false;

    REACHABLE_FOREACH (m, l)
        if (!l->members[m].report->tls_bus)
            redis_decision_add_command(d, m,
                                       STRV("CONFIG", "SET", "tls-cluster", "yes", "tls-replication", "yes"));
    if (d->n_commands > 0)
        return redis_decision_set(d, REDIS_ACTION_COMMANDS, "Securing",
                                  "Switching the cluster bus and replication to TLS.");

    REACHABLE_FOREACH (m, l)
        if (l->members[m].report->hides_tls_port)
            redis_decision_add_command(d, m, STRV("CONFIG", "SET", "cluster-announce-tls-port", "0"));
    return d->n_commands > 0 &&
           redis_decision_set(d, REDIS_ACTION_COMMANDS, "Securing", "Announcing the members' TLS port.");
}

/* A replica that changed over later than its master sees no new address, and keeps the plain port for good.
 */
bool redis_step_restart_plain_replicas(const RedisLayout *l, RedisDecision *d) {
    REACHABLE_FOREACH (m, l) {
        const RedisReport *report = l->members[m].report;
        const RedisNode *master = redis_report_peer(report, report->self.master);

        if (report->tls_bus && report->master_port == REDIS_PORT && master &&
            master->port == REDIS_TLS_PORT && !l->members[m].claim_deleted)
            return redis_decision_restart(l, d, m);
    }
    return false;
}

/* Setting the option makes the server read its files again. That is repeated until the kubelet has brought
 * them up to date. */
bool redis_step_reload_certificates(const RedisLayout *l, RedisDecision *d) {
    REACHABLE_FOREACH (m, l)
        if (l->members[m].certificate_outdated)
            redis_decision_add_command(d, m,
                                       STRV("CONFIG", "SET", "tls-cert-file", REDIS_TLS_CERTIFICATE_FILE));
    return d->n_commands > 0 && redis_decision_set(d, REDIS_ACTION_COMMANDS, "Securing",
                                                   "Giving the members their renewed certificate.");
}

/* redis_certificates_plan() makes the change, once it sees that every member has a certificate. */
bool redis_step_wait_for_tls(const RedisLayout *l, RedisDecision *d) {
    return l->input->ca && !l->input->tls_required &&
           redis_decision_set(d, REDIS_ACTION_WAIT, "Securing",
                              "The members do not use TLS among themselves yet.");
}
