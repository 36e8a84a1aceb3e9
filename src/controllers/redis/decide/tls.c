/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/decide/tls.h"

#include "lib/base/text.h"
#include "protocol/redis.h"

/* A message on the cluster bus carries the sender's two client ports, and a server whose own bus uses TLS
 * reads them the other way round. So until all members have switched, each announces its plain port as both,
 * and no client is redirected to the wrong port.
 *
 * The connections that are open during the switch stay in clear. But when a member afterwards announces its
 * true TLS port, the others take that for a new address: they open their bus links to the member again, and
 * its replicas reconnect. */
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
    if (d->n_commands > 0)
        return redis_decision_set(d, REDIS_ACTION_COMMANDS, "Securing", "Announcing the members' TLS port.");
    return false;
}

/* A replica that switched later than its master sees no new address for that master, and would keep using
 * the plain port for good. */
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

bool redis_step_wait_for_tls(const RedisLayout *l, RedisDecision *d) {
    if (!l->input->ca || l->input->tls_required)
        return false;
    return redis_decision_set(d, REDIS_ACTION_WAIT, "Securing",
                              "The members do not use TLS among themselves yet.");
}

/* Setting the option, even to the same path, makes the server read its certificate files again. The step
 * repeats until the kubelet has brought those files up to date. */
bool redis_step_reload_certificates(const RedisLayout *l, RedisDecision *d) {
    REACHABLE_FOREACH (m, l)
        if (l->members[m].certificate_outdated)
            redis_decision_add_command(d, m,
                                       STRV("CONFIG", "SET", "tls-cert-file", REDIS_TLS_CERTIFICATE_FILE));
    if (d->n_commands == 0)
        return false;
    return redis_decision_set(d, REDIS_ACTION_COMMANDS, "Securing",
                              "Making the members load their renewed certificate.");
}
