/* SPDX-License-Identifier: Apache-2.0 */
/* No clock is ever compared with another machine's. A standby measures, on its own clock, how long the Lease
 * has gone unchanged. A leader counts from the moment that it sent its last renewal, which is before any
 * standby can have seen that renewal. So the leader stops leading before a standby takes over.
 *
 * After an outage of the API server, a standby may find a renewal that it has not seen and that is long past.
 * The holder's own timestamps tell how long after the previous renewal it was sent, so the Lease expires
 * during the outage, and not a whole duration after its end. */

#include "lib/kube/lease.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

struct KubeLease {
    KubeClient *client;
    KubeLeaseOptions options; /* its strings point to the three copies below */
    char *namespace, *name, *identity;

    char *annotation_key, *annotation_value;

    Json *record;      /* the Lease object, as last seen */
    bool missing;      /* the Lease has been deleted since, or never existed */
    usec_t seen_at;    /* when we last saw its spec change */
    usec_t renewed_by; /* the latest time at which that change can have been sent */
    usec_t tried_at;   /* when the current request was made */
    usec_t held_until;

    KubeRequest *request;
    sd_event_source *timer;
    sd_event_source *deadline;
    void (*on_released)(KubeLease *lease, void *userdata);
    bool releasing;

    /* The state that the owner was last told about. */
    bool held;
    char *holder;
    int result;
    char *message;
    bool changed;
};

static void lease_read(KubeLease *lease);
static void lease_write(KubeLease *lease);

static const char *record_holder(const KubeLease *lease) {
    const char *holder = json_get_string(lease->record, "spec", "holderIdentity");

    return isempty(holder) ? NULL : holder;
}

static bool record_is_ours(const KubeLease *lease) {
    return streq(record_holder(lease), lease->identity);
}

/* Returns how long another holder's claim remains valid, or 0 if we may write the Lease now. */
static usec_t lease_time_to_wait(const KubeLease *lease) {
    int64_t seconds = json_get_int(lease->record, "spec", "leaseDurationSeconds");
    usec_t end = lease->renewed_by + (usec_t) MIN(MAX(seconds, 0), INT32_MAX) * USEC_PER_SEC,
           now = clock_monotonic();

    if (!record_holder(lease) || record_is_ours(lease) || now >= end)
        return 0;
    return end - now;
}

/* The time between two renewals by one holder, on its own clock. USEC_INFINITY if that is not known. */
static usec_t time_between(Json *earlier, Json *later) {
    usec_t from, to;

    if (!json_equal(json_get(earlier, "holderIdentity"), json_get(later, "holderIdentity")) ||
        timestamp_parse(json_get_string(earlier, "renewTime"), &from) < 0 ||
        timestamp_parse(json_get_string(later, "renewTime"), &to) < 0 || to <= from)
        return USEC_INFINITY;
    return to - from;
}

static void lease_observe(KubeLease *lease, Json *record) {
    Json *before = json_get(lease->record, "spec"), *spec = json_get(record, "spec");

    if (!json_equal(before, spec)) {
        usec_t now = clock_monotonic();

        lease->renewed_by = lease->seen_at + MIN(time_between(before, spec), now - lease->seen_at);
        lease->seen_at = now;
    }
    if (!json_equal(json_get(record, "metadata", "annotations"),
                    json_get(lease->record, "metadata", "annotations")))
        lease->changed = true;

    json_unref(lease->record);
    lease->record = json_ref(record);
    lease->missing = false;
    if (!record_is_ours(lease))
        lease->held_until = 0;
}

/* Callers must call this last, because the owner may call kube_lease_release() from on_change. */
static void lease_notify(KubeLease *lease) {
    bool held = kube_lease_held(lease);
    bool changed =
        text_replace(&lease->holder, record_holder(lease)) || held != lease->held || lease->changed;

    lease->held = held;
    lease->changed = false;
    if (changed && lease->options.on_change)
        lease->options.on_change(lease, lease->options.userdata);
}

static int on_deadline(sd_event_source *source, uint64_t now, void *userdata) {
    KubeLease *lease = userdata;

    if (!lease->releasing) {
        lease_notify(lease);
        return 0;
    }

    kube_request_free(TAKE_PTR(lease->request));
    if (lease->on_released)
        lease->on_released(lease, lease->options.userdata);
    return 0;
}

static int on_timer(sd_event_source *source, uint64_t now, void *userdata) {
    KubeLease *lease = userdata;

    /* A leader whose last attempt succeeded knows the current Lease, and need not read it first. */
    if (kube_lease_held(lease) && lease->result == 0)
        lease_write(lease);
    else
        lease_read(lease);
    return 0;
}

static void lease_end_round(KubeLease *lease, int result, const char *message) {
    sd_event *event = kube_client_event(lease->client);
    usec_t spent = clock_monotonic() - lease->tried_at, wait = lease_time_to_wait(lease);

    /* An API server that waits for etcd may be back at any moment, and a failover may be waiting for that. */
    usec_t period = lease->options.retry_period / (result == -EREMOTEIO ? 4 : 1);
    usec_t delay = period - MIN(spent, period);

    if (result != lease->result) {
        lease->result = result;
        lease->changed = true;
        text_replace(&lease->message, result < 0 ? message : NULL);
    }
    kube_request_free(TAKE_PTR(lease->request));

    if (lease->releasing) {
        timer_arm(event, &lease->deadline, 0, on_deadline, lease);
        return;
    }

    timer_arm(event, &lease->timer, wait > 0 ? MIN(delay, wait) : delay, on_timer, lease);
    lease_notify(lease);
}

static bool lease_should_write(const KubeLease *lease) {
    if (lease->releasing)
        return record_is_ours(lease) && !lease->missing;
    return lease_time_to_wait(lease) == 0;
}

static void on_read(KubeRequest *request, const KubeResponse *response, void *userdata) {
    KubeLease *lease = userdata;

    if (response->result >= 0)
        lease_observe(lease, response->object);
    else if (response->result == -ENOENT)
        lease->missing = true;
    else {
        lease_end_round(lease, response->result, response->message);
        return;
    }

    if (lease_should_write(lease))
        lease_write(lease);
    else
        lease_end_round(lease, 0, NULL);
}

static void on_written(KubeRequest *request, const KubeResponse *response, void *userdata) {
    KubeLease *lease = userdata;
    bool raced = response->result == -ESTALE || response->result == -EEXIST;

    /* The winner may be an earlier write of our own. */
    if (response->result == -ESTALE || (raced && (kube_lease_held(lease) || lease->releasing))) {
        lease_read(lease);
        return;
    }

    if (response->result >= 0 && !lease->releasing) {
        usec_t now = clock_monotonic();

        lease_observe(lease, response->object);
        lease->held_until = lease->tried_at + lease->options.renew_deadline;
        timer_arm(kube_client_event(lease->client), &lease->deadline,
                  lease->held_until - MIN(now, lease->held_until), on_deadline, lease);
    }
    lease_end_round(lease, raced ? 0 : response->result, response->message);
}

static void lease_send(KubeLease *lease, KubeVerb verb, Json *body, KubeDone on_done) {
    KubeCall call = {
        .verb = verb,
        .resource = &kube_leases,
        .namespace = lease->namespace,
        .name = lease->name,
        .body = body,
        .urgent = true,
        .repeat = true,
        /* A leader leaves itself time for a second attempt, on a new connection. */
        .timeout = lease->options.renew_deadline / (kube_lease_held(lease) ? 2 : 1),
    };

    kube_request_free(lease->request);
    lease->tried_at = clock_monotonic();
    lease->request = kube_request_new(lease->client, &call, on_done, lease);
}

static void lease_read(KubeLease *lease) {
    lease_send(lease, KUBE_GET, NULL, on_read);
}

static void lease_write(KubeLease *lease) {
    _cleanup_free_ char *now = timestamp_format(clock_realtime(), true);
    Json *spec = json_get(lease->record, "spec");
    bool ours = record_is_ours(lease);

    Json *metadata = lease->missing               ? JSON_OBJECT({"name", json_string(lease->name)})
                                                  : json_copy(json_get(lease->record, "metadata"));
    if (lease->annotation_value) {
        if (!json_get(metadata, "annotations"))
            json_set(metadata, "annotations", json_new_object());
        json_set(json_get(metadata, "annotations"), lease->annotation_key,
                 json_string(lease->annotation_value));
    }

    Json *claim = JSON_OBJECT({"holderIdentity", json_string(lease->releasing ? "" : lease->identity)},
                              {"leaseDurationSeconds", json_int(lease->releasing ? 1 : (int64_t) (lease->options.duration / USEC_PER_SEC))},
                              {"acquireTime", json_string(ours ? json_get_string(spec, "acquireTime") : now)},
                              {"renewTime", json_string(now)},
                              {"leaseTransitions", json_int(json_get_int(spec, "leaseTransitions") + (spec && !ours))});
    _cleanup_json_ Json *record =
        JSON_OBJECT({"apiVersion", json_string(kube_leases.api_version)},
                                              {"kind", json_string(kube_leases.kind)},
                                              {"metadata", metadata},
                                              {"spec", claim});

    lease_send(lease, lease->missing ? KUBE_CREATE : KUBE_UPDATE, record, on_written);
}

int kube_lease_new(KubeClient *client, const KubeLeaseOptions *options, KubeLease **ret, Error *error) {
    if (isempty(options->namespace) || isempty(options->name) || isempty(options->identity))
        return error_set(error, -EINVAL, "a Lease needs a namespace, a name and an identity");
    if (options->duration % USEC_PER_SEC != 0 || options->duration > USEC_PER_DAY)
        return error_set(error, -EINVAL, "a Lease's duration must be whole seconds, and a day at most");
    if (options->duration <= options->renew_deadline)
        return error_set(error, -EINVAL, "a Lease's duration must exceed its renew deadline");
    if (options->retry_period == 0 || options->retry_period >= options->renew_deadline * 5 / 6)
        return error_set(
            error, -EINVAL,
            "a Lease's renew deadline must exceed 1.2 times its retry period, which cannot be 0");

    KubeLease *lease = new0(KubeLease, 1);
    *lease = (KubeLease){.client = client, .options = *options};
    lease->options.namespace = lease->namespace = xstrdup(options->namespace);
    lease->options.name = lease->name = xstrdup(options->name);
    lease->options.identity = lease->identity = xstrdup(options->identity);
    lease_read(lease);

    *ret = lease;
    return 0;
}

void kube_lease_free(KubeLease *lease) {
    if (!lease)
        return;

    kube_request_free(lease->request);
    sd_event_source_disable_unref(lease->timer);
    sd_event_source_disable_unref(lease->deadline);
    json_unref(lease->record);
    free(lease->namespace);
    free(lease->name);
    free(lease->identity);
    free(lease->annotation_key);
    free(lease->annotation_value);
    free(lease->holder);
    free(lease->message);
    free(lease);
}

bool kube_lease_held(const KubeLease *lease) {
    return clock_monotonic() < lease->held_until;
}

const char *kube_lease_holder(const KubeLease *lease) {
    return lease->holder;
}

Json *kube_lease_object(const KubeLease *lease) {
    return lease->record;
}

void kube_lease_annotate(KubeLease *lease, const char *key, const char *value) {
    text_replace(&lease->annotation_key, key);
    text_replace(&lease->annotation_value, value);
}

const char *kube_lease_error(const KubeLease *lease) {
    return lease->message;
}

void kube_lease_release(KubeLease *lease, void (*on_released)(KubeLease *lease, void *userdata)) {
    lease->releasing = true;
    lease->on_released = on_released;
    lease->held_until = 0;
    lease->timer = sd_event_source_disable_unref(lease->timer);
    timer_arm(kube_client_event(lease->client), &lease->deadline, lease->options.renew_deadline, on_deadline,
              lease);

    /* This cancels any running write, which may still take effect. So read the Lease again instead of
     * trusting our copy. */
    lease_read(lease);
}
