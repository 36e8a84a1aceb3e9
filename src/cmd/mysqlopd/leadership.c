/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/leadership.h"

#include "api/names.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/random.h"
#include "lib/base/text.h"
#include "lib/kube/informer.h"

#define LEASE_STANDBY LEASE_NAME "-standby"

/* These are short because a failover has to wait for the Lease to expire when the leader dies together with a
 * primary. That is safe: if two daemons briefly both lead, the compare-and-swap on the topology record lets
 * only one of them act. */
#define LEADER_DURATION (4 * USEC_PER_SEC)
#define LEADER_DEADLINE (3 * USEC_PER_SEC)
#define LEADER_RETRY USEC_PER_SEC

#define STANDBY_DURATION (15 * USEC_PER_SEC)
#define STANDBY_DEADLINE (10 * USEC_PER_SEC)
#define STANDBY_RETRY (5 * USEC_PER_SEC)

struct Leadership {
    LeadershipOptions options;
    KubeLease *lease;
    bool leading;
    char *holder;
    bool failing;
    char *annotation; /* the value of ANNOTATION_HOLDER_NODE, or NULL */

    KubeLease *standby_lease; /* held or competed for while another daemon leads */
    bool standby_releasing;

    KubeInformer *standby_watch; /* from when this daemon first leads */
    sd_event_source *standby_timer;
    char *standby_node;

    unsigned releasing; /* how many Leases leadership_release() still waits for */
    void (*on_released)(void *userdata);
};

char *leadership_identity(const char *node) {
    _cleanup_free_ char *suffix = random_hex(4);

    return xasprintf("%s_%s", node, suffix);
}

static void leadership_set_standby(Leadership *leadership, Json *lease) {
    _cleanup_free_ char *node = site_lease_host(lease);

    if (!text_replace(&leadership->standby_node, node))
        return;

    if (node)
        log_info("A daemon on %s stands by.", node);
    else
        log_info("No daemon stands by.");
    leadership->options.on_change(leadership->options.userdata);
}

static int on_standby_expired(sd_event_source *source, usec_t now, void *userdata) {
    leadership_set_standby(userdata, NULL);
    return 0;
}

/* A standby counts as alive for STANDBY_DURATION after each renewal that the watch shows, which needs no
 * agreement between clocks. Only a Lease that is seen for the first time, and so may be long abandoned, has
 * its renewTime compared with the local clock. */
static void on_standby_changed(KubeInformer *informer, Json *old, Json *current, void *userdata) {
    Leadership *leadership = userdata;
    const char *holder = json_get_string(current, "spec", "holderIdentity");
    usec_t renewed = 0;

    timestamp_parse(json_get_string(current, "spec", "renewTime"), &renewed);
    if (streq(holder, leadership->options.identity) ||
        (!old && renewed + STANDBY_DURATION < clock_realtime()))
        current = NULL;

    timer_arm(kube_client_event(leadership->options.client), &leadership->standby_timer, STANDBY_DURATION,
              on_standby_expired, leadership);
    leadership_set_standby(leadership, current);
}

static void leadership_watch_standby(Leadership *leadership) {
    const KubeInformerOptions options = {
        .resource = &kube_leases,
        .namespace = leadership->options.namespace,
        .field_selector = "metadata.name=" LEASE_STANDBY,
        .on_change = on_standby_changed,
        .userdata = leadership,
    };

    if (!leadership->standby_watch)
        leadership->standby_watch = kube_informer_new(leadership->options.client, &options);
}

static void leadership_count_release(Leadership *leadership) {
    if (leadership->on_released && --leadership->releasing == 0)
        leadership->on_released(leadership->options.userdata);
}

static void on_standby_released(KubeLease *lease, void *userdata) {
    Leadership *leadership = userdata;

    kube_lease_free(TAKE_PTR(leadership->standby_lease));
    leadership->standby_releasing = false;
    leadership_count_release(leadership);
}

static void leadership_leave_standby(Leadership *leadership) {
    if (leadership->standby_lease && !leadership->standby_releasing) {
        leadership->standby_releasing = true;
        kube_lease_release(leadership->standby_lease, on_standby_released);
    }
}

static void on_standby_lease(KubeLease *lease, void *userdata) {
    Leadership *leadership = userdata;

    if (kube_lease_error(lease))
        log_debug("Cannot hold Lease " LEASE_STANDBY ": %s", kube_lease_error(lease));
    leadership->options.on_change(leadership->options.userdata);
}

static void leadership_annotate(Leadership *leadership) {
    kube_lease_annotate(leadership->lease, ANNOTATION_HOLDER_NODE, leadership->annotation);
    if (leadership->standby_lease)
        kube_lease_annotate(leadership->standby_lease, ANNOTATION_HOLDER_NODE, leadership->annotation);
}

static void leadership_stand_by(Leadership *leadership) {
    const KubeLeaseOptions options = {
        .namespace = leadership->options.namespace,
        .name = LEASE_STANDBY,
        .identity = leadership->options.identity,
        .duration = STANDBY_DURATION,
        .renew_deadline = STANDBY_DEADLINE,
        .retry_period = STANDBY_RETRY,
        .on_change = on_standby_lease,
        .userdata = leadership,
    };

    if (!leadership->standby_lease)
        kube_lease_new(leadership->options.client, &options, &leadership->standby_lease, NULL);
    leadership_annotate(leadership);
}

static void on_lease(KubeLease *lease, void *userdata) {
    Leadership *leadership = userdata;
    const char *holder = kube_lease_holder(lease), *error = kube_lease_error(lease);
    bool leading = kube_lease_held(lease);
    bool another_leads = !isempty(holder) && !streq(holder, leadership->options.identity);

    if (error && !leadership->failing)
        log_warning("Cannot use Lease %s/" LEASE_NAME ", and will keep trying: %s",
                    leadership->options.namespace, error);
    if (leading != leadership->leading)
        log_notice(leading ? "Leading as %s." : "No longer leading as %s.", leadership->options.identity);
    if (text_replace(&leadership->holder, holder) && another_leads)
        log_notice("Standing by while %s leads.", holder);
    leadership->failing = error;
    leadership->leading = leading;

    leadership->options.on_change(leadership->options.userdata);
    if (leading) {
        leadership_leave_standby(leadership);
        leadership_watch_standby(leadership);
    } else if (another_leads)
        leadership_stand_by(leadership);
}

int leadership_new(const LeadershipOptions *options, Leadership **ret, Error *error) {
    _cleanup_free_ Leadership *leadership = new0(Leadership, 1);
    const KubeLeaseOptions lease = {
        .namespace = options->namespace,
        .name = LEASE_NAME,
        .identity = options->identity,
        .duration = LEADER_DURATION,
        .renew_deadline = LEADER_DEADLINE,
        .retry_period = LEADER_RETRY,
        .on_change = on_lease,
        .userdata = leadership,
    };

    leadership->options = *options;
    int r = kube_lease_new(options->client, &lease, &leadership->lease, error);
    if (r < 0)
        return r;

    *ret = TAKE_PTR(leadership);
    return 0;
}

void leadership_free(Leadership *leadership) {
    if (!leadership)
        return;

    kube_lease_free(leadership->lease);
    kube_lease_free(leadership->standby_lease);
    kube_informer_free(leadership->standby_watch);
    sd_event_source_disable_unref(leadership->standby_timer);
    free(leadership->standby_node);
    free(leadership->annotation);
    free(leadership->holder);
    free(leadership);
}

const KubeLease *leadership_lease(const Leadership *leadership) {
    return leadership->lease;
}

void leadership_set_node(Leadership *leadership, const char *node) {
    free(leadership->annotation);
    leadership->annotation = xasprintf("%s %s", leadership->options.identity, node);
    leadership_annotate(leadership);
}

static void add_holder(const Leadership *leadership, const KubeLease *lease, Site *site) {
    if (!lease || streq(kube_lease_holder(lease), leadership->options.identity))
        return;

    _cleanup_free_ char *host = site_lease_host(kube_lease_object(lease));
    site_add_daemon(site, host);
}

void leadership_add_other_daemons(const Leadership *leadership, Site *site) {
    add_holder(leadership, leadership->lease, site);
    if (!leadership->standby_releasing)
        add_holder(leadership, leadership->standby_lease, site);
    site_add_daemon(site, leadership->standby_node);
}

static void on_lease_released(KubeLease *lease, void *userdata) {
    leadership_count_release(userdata);
}

void leadership_release(Leadership *leadership, void (*on_released)(void *userdata)) {
    kube_informer_free(TAKE_PTR(leadership->standby_watch));
    sd_event_source_disable_unref(TAKE_PTR(leadership->standby_timer));

    leadership->on_released = on_released;
    leadership->releasing = leadership->standby_lease ? 2 : 1;
    leadership_leave_standby(leadership);
    kube_lease_release(leadership->lease, on_lease_released);
}
