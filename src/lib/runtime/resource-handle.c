/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/runtime/internal.h"

/* Changes come in bursts, and one pass does for all of a burst. */
#define WAKE_DELAY (40 * USEC_PER_MSEC)

static void lookup_free(void *value) {
    Source *source = value;

    kube_informer_free(source->informer);
    free(source);
}

Subject *subject_new(Scope *scope, Json *object) {
    Subject *subject = new0(Subject, 1);

    *subject = (Subject){
        .scope = scope,
        .key = kube_key(kube_object_namespace(object), kube_object_name(object)),
        .namespace = xstrdup(kube_object_namespace(object)),
        .name = xstrdup(kube_object_name(object)),
        .uid = xstrdup(kube_object_uid(object)),
        .item.userdata = subject,
    };
    if (scope->controller->attach)
        subject->state = scope->controller->attach(subject);
    return subject;
}

void subject_free(Subject *subject) {
    if (!subject)
        return;

    if (subject->state)
        subject->scope->controller->detach(subject->state);
    pass_free(subject->pass);
    queue_remove(&subject->item);
    hashmap_free(subject->lookups);
    hashmap_free(subject->tolerated);
    free(subject->key);
    free(subject->namespace);
    free(subject->name);
    free(subject->uid);
    free(subject);
}

Runtime *subject_runtime(const Subject *subject) {
    return subject->scope->runtime;
}

const char *subject_key(const Subject *subject) {
    return subject->key;
}

const char *subject_namespace(const Subject *subject) {
    return subject->namespace;
}

const char *subject_name(const Subject *subject) {
    return subject->name;
}

size_t subject_count_peers(const Subject *subject) {
    const Runtime *runtime = subject_runtime(subject);
    size_t count = 0;

    ARRAY_FOREACH (scope, runtime->scopes, runtime->n_scopes)
        if ((*scope)->controller == subject->scope->controller)
            count += hashmap_size((*scope)->subjects);
    return count;
}

void *subject_state(const Subject *subject) {
    return subject ? subject->state : NULL;
}

Json *subject_object(Subject *subject) {
    return kube_informer_get(subject->scope->resources, subject->namespace, subject->name);
}

Json *subject_get(Subject *subject, const Kind *kind, const char *name) {
    KubeInformer *informer = scope_informer(subject->scope, kind);
    _cleanup_free_ char *key = lookup_key(kind, name);
    const Source *lookup = hashmap_get(subject->lookups, key);
    Json *object = informer ? kube_informer_get(informer, subject->namespace, name) : NULL;

    return object || !lookup ? object : kube_informer_get(lookup->informer, subject->namespace, name);
}

Json *subject_list(Subject *subject, const Kind *kind) {
    KubeInformer *informer = scope_informer(subject->scope, kind);

    return informer ? kube_informer_select(informer, subject->key) : json_new_array();
}

bool subject_synced(Subject *subject, const Kind *kind) {
    KubeInformer *informer = scope_informer(subject->scope, kind);

    return informer && kube_informer_synced(informer);
}

void subject_feed(Subject *subject, const Kind *kind, Json *object) {
    Scope *scope = subject->scope;
    KubeInformer *informer = kind ? scope_informer(scope, kind) : scope->resources;

    /* A successor under the same name would end this subject beneath its caller. */
    if (informer && (kind ? json_get(object, "metadata", "labels", scope->controller->label) != NULL
                          : streq(kube_object_uid(object), subject->uid)))
        kube_informer_feed(informer, object);
}

void subject_wake(Subject *subject) {
    if (subject && runtime_leads(subject_runtime(subject)))
        queue_add(subject_runtime(subject)->queue, &subject->item, WAKE_DELAY);
}

void subject_hurry(Subject *subject) {
    if (runtime_leads(subject_runtime(subject)))
        queue_add(subject_runtime(subject)->queue, &subject->item, 0);
}

void subject_notify(Subject *subject, const Kind *kind) {
    if (subject->scope->controller->notify)
        subject->scope->controller->notify(subject->state, kind);
    subject_wake(subject);
}

static LogFields subject_fields(const Subject *subject, const char *reason) {
    return (LogFields){subject->scope->controller->resource->kind, subject->namespace, subject->name, reason};
}

void subject_log(const Subject *subject, int level, const char *format, ...) {
    LogFields fields = subject_fields(subject, NULL);
    va_list arguments;

    va_start(arguments, format);
    log_aboutv(level, &fields, format, arguments);
    va_end(arguments);
}

void subject_announce(Subject *subject, bool warning, const char *reason, const char *message) {
    _cleanup_json_ Json *object = subject_object(subject);
    LogFields fields = subject_fields(subject, reason);

    log_about(warning ? LOG_WARNING : LOG_INFO, &fields, "%s: %s", reason, message);
    kube_recorder_emit(subject_runtime(subject)->recorder, object,
                       warning ? KUBE_EVENT_WARNING : KUBE_EVENT_NORMAL, reason, "Reconcile", message);
}

static Json *lookup_answer(const Source *source) {
    const char *message = NULL;

    if (result_is_refusal(kube_informer_error(source->informer, &message)) &&
        !kube_informer_synced(source->informer))
        return JSON_OBJECT({"error", json_string(message)});
    if (!kube_informer_synced(source->informer))
        return NULL;

    _cleanup_json_ Json *objects = kube_informer_list(source->informer);
    return JSON_OBJECT({"object", json_ref(object_get_pointer(objects, "/0"))});
}

static void observation_release(Observation *seen) {
    json_unref(TAKE_PTR(seen->object));
    json_unref(TAKE_PTR(seen->related));
    json_unref(TAKE_PTR(seen->lookups));
}

void observation_done(Observation *seen) {
    observation_release(seen);
    trouble_done(&seen->trouble);
}

void subject_observe(Subject *subject, Observation *seen) {
    const Controller *controller = subject->scope->controller;

    observation_release(seen);
    seen->object = subject_object(subject);
    seen->related = json_new_object();
    seen->lookups = json_new_object();
    seen->site = subject_runtime(subject)->options.site;
    seen->state = controller->observe ? controller->observe(subject->state) : NULL;
    seen->now = clock_realtime();

    ARRAY_FOREACH (source, subject->scope->sources, subject->scope->n_sources)
        json_set(seen->related, source->kind->resource->plural, subject_list(subject, source->kind));
    HASHMAP_FOREACH (entry, subject->lookups)
        json_set(seen->lookups, entry.key, lookup_answer(entry.value));
}

static void on_lookup_state(KubeInformer *informer, void *userdata) {
    const Source *source = userdata;

    subject_notify(source->owner, source->kind);
}

static void on_lookup_change(KubeInformer *informer, Json *old, Json *current, void *userdata) {
    on_lookup_state(informer, userdata);
}

static Source *lookup_new(Subject *subject, const Lookup *lookup) {
    Source *source = new0(Source, 1);
    _cleanup_free_ char *selector = xasprintf("metadata.name=%s", lookup->name);
    const KubeInformerOptions options = {
        .resource = lookup->kind->resource,
        .namespace = lookup->kind->cluster_scoped ? NULL : subject->namespace,
        .field_selector = selector,
        .hesitant = true,
        .trim = source_trim,
        .on_change = on_lookup_change,
        .on_state = on_lookup_state,
        .userdata = source,
    };

    *source = (Source){lookup->kind, kube_informer_new(runtime_client(subject_runtime(subject)), &options),
                       subject};
    return source;
}

void subject_follow_lookups(Subject *subject) {
    HASHMAP_FOREACH (entry, subject->lookups) {
        KubeInformer *informer = ((Source *) entry.value)->informer;

        /* The end of the list brings another pass. */
        if (kube_informer_synced(informer))
            kube_informer_follow(informer);
    }
}

bool subject_watch(Subject *subject, const Observation *seen, const Plan *plan) {
    Hashmap *lookups = plan->n_lookups > 0 ? hashmap_new(lookup_free) : NULL;
    bool known = true;

    ARRAY_FOREACH (lookup, plan->lookups, plan->n_lookups) {
        _cleanup_free_ char *key = lookup_key(lookup->kind, lookup->name);

        if (!hashmap_contains(lookups, key))
            hashmap_put(lookups, key, hashmap_steal(subject->lookups, key) ?: lookup_new(subject, lookup));
        known = known && json_get(seen->lookups, key);
    }

    hashmap_free(subject->lookups);
    subject->lookups = lookups;
    return known;
}
