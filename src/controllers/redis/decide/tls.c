/* SPDX-License-Identifier: Apache-2.0 */

/* The steps that bring running members to TLS, and to a renewed certificate. */

#include "controllers/redis/decide/steps.h"
#include "lib/base/text.h"

/* A member reads the two ports in a bus message the other way round once its own bus uses TLS. So until all
 * have changed over, each announces its plain port as both, and no client is sent to the wrong one.
 *
 * Connections that are open stay plain. But when a member then announces its true TLS port, the others take
 * that for a new address: they open their bus links to it again, and its replicas reconnect. */
bool step_require_tls(const RedisLayout *l, RedisVerdict *v) {
    if (!l->situation->tls_required)
        return false;

    HEARD_FOREACH (m, l)
        if (!l->members[m].report->tls_bus)
            verdict_order(v, m, STRV("CONFIG", "SET", "tls-cluster", "yes", "tls-replication", "yes"));
    if (v->n_orders > 0)
        return verdict_give(v, REDIS_ORDER, "Securing", "Switching the cluster bus and replication to TLS.");

    HEARD_FOREACH (m, l)
        if (l->members[m].report->hides_tls_port)
            verdict_order(v, m, STRV("CONFIG", "SET", "cluster-announce-tls-port", "0"));
    return v->n_orders > 0 && verdict_give(v, REDIS_ORDER, "Securing", "Announcing the members' TLS port.");
}

/* A replica that changed over later than its master sees no new address, and keeps the plain port for good.
 */
bool step_restart_plain_replicas(const RedisLayout *l, RedisVerdict *v) {
    HEARD_FOREACH (m, l) {
        const RedisReport *report = l->members[m].report;
        const RedisNode *master = redis_report_peer(report, report->self.master);

        if (report->tls_bus && report->source_port == REDIS_PORT && master &&
            master->port == REDIS_TLS_PORT && !l->members[m].doomed)
            return verdict_restart(l, v, m);
    }
    return false;
}

/* Setting the option makes the server read its files again. That is repeated until the kubelet has brought
 * them up to date. */
bool step_reload_certificates(const RedisLayout *l, RedisVerdict *v) {
    HEARD_FOREACH (m, l)
        if (l->members[m].old_certificate)
            verdict_order(v, m, STRV("CONFIG", "SET", "tls-cert-file", REDIS_TLS_CERTIFICATE_FILE));
    return v->n_orders > 0 &&
           verdict_give(v, REDIS_ORDER, "Securing", "Giving the members their renewed certificate.");
}

/* redis_certificates_plan() makes the change, once it sees that every member has a certificate. */
bool await_tls(const RedisLayout *l, RedisVerdict *v) {
    return l->situation->ca && !l->situation->tls_required &&
           verdict_give(v, REDIS_WAIT, "Securing", "The members do not use TLS among themselves yet.");
}
