/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/cluster/data-version.h"

#include "controllers/common/mirror.h"
#include "controllers/common/stateful.h"
#include "controllers/mysql/backup/children.h"
#include "controllers/mysql/backup/job.h"
#include "controllers/mysql/cluster/timing.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define RETRY_PAUSE (15 * USEC_PER_SEC)

bool data_version_is_unknown(Json *object) {
    return !json_get(object, "spec", "version") && isempty(json_get_string(object, "spec", "image")) &&
           isempty(json_get_string(object, "status", "version"));
}

/* The version that the StatefulSet's pods are made with, or NULL if its image does not tell. */
static const char *stateful_set_version(Json *set, const ClusterSpec *spec) {
    Json *containers = json_get(set, "spec", "template", "spec", "containers");
    const char *image = strempty(json_get_string(json_find(containers, "name", CONTAINER_MYSQL), "image"));
    const char *colon = strrchr(image, ':');
    Version version;

    if (streq(image, mirror_image(spec->image)))
        return spec->version;
    return colon && version_parse(colon + 1, &version, NULL) >= 0 ? colon + 1 : NULL;
}

/* The claim of a member if it may hold data, or NULL. A claim that was made by hand has no label, and has to
 * be asked for by name. */
static int find_used_claim(const Observation *seen, const ClusterSpec *spec, int member, Plan *plan,
                           Json **ret, Error *error) {
    _cleanup_free_ char *name = member_claim_name(kube_object_name(seen->object), (unsigned) member);
    Json *claim = member_claim(seen, member);
    bool wanted = (unsigned) member < spec->replicas;

    if (!claim && wanted) {
        int r = plan_lookup(plan, seen, &kind_claim, name, &claim, error);
        if (r < 0)
            return r;
    }

    /* A claim for a snapshot may stay unbound until its first pod comes. */
    bool empty = claim_is_unbound(claim) && !claim_has_source(claim);
    *ret = object_is_deleted(claim) || empty ? NULL : claim;
    return 0;
}

static void note_unreadable(Trouble *trouble, const char *why) {
    trouble_set(trouble, "VersionUnknown",
                "The members start once their volumes have shown which version of MySQL their data has, or "
                "once spec.version names it. %s",
                why);
}

/* Raises *newest to the version of the data on the claim. Returns whether the claim has been read. */
static bool inspect_claim(const Observation *seen, const ClusterSpec *spec, int member, Json *claim,
                          Plan *plan, Trouble *trouble, Version *newest) {
    const BackupSpec no_backups = {};
    const BackupContext context = backup_context(seen->object, NULL, seen->operator_info, spec, &no_backups);
    _cleanup_free_ char *name =
        xasprintf("%s-inspect-%d-%.6s", context.name, member, strempty(kube_object_uid(seen->object)));
    Json *job = observation_get(seen, &kind_job, name);
    _cleanup_job_outcome_ JobOutcome outcome =
        job_examine(job, observation_list(seen, &kind_pod), seen->now, plan);
    _cleanup_error_ Error error = {};
    bool answered = outcome.state == JOB_SUCCEEDED && outcome.result;
    Version version;

    if (!answered && job_has_ended(&outcome) && time_has_come(outcome.since + RETRY_PAUSE, seen->now, plan))
        plan_remove(plan, &kind_job, job, false);
    else
        plan_child(plan, (DesiredChild){&kind_job, inspect_job(&context, name, kube_object_name(claim))});

    if (outcome.trouble.reason)
        note_unreadable(trouble, outcome.trouble.message);
    if (!answered)
        return false;

    const char *text = json_get_string(outcome.result, "serverVersion");
    if (!text)
        return true;
    if (version_parse(text, &version, &error) < 0) {
        note_unreadable(trouble, error.message);
        return false;
    }

    if (version_compare(version, *newest) > 0)
        *newest = version;
    return true;
}

/* A cluster that ran an image tag such as 8.4 goes on with that tag, since the site may have no image of the
 * exact release. The retained internal Secret remembers the tag, which is used only if the volumes have that
 * series. */
static char *choose_tag(const Observation *seen, Version data) {
    _cleanup_free_ char *name = child_name(kube_object_name(seen->object), CHILD_SECRET_INTERNAL);
    Json *secret = observation_get(seen, &kind_secret, name);
    const char *tag = strempty(json_get_string(secret, "metadata", "annotations", ANNOTATION_VERSION));
    Version earlier;

    if (version_parse(tag, &earlier, NULL) >= 0 && !earlier.has_patch && version_same_series(earlier, data))
        return xstrdup(tag);
    return xasprintf("%u.%u.%u", data.major, data.minor, data.patch);
}

char *data_version_find(const Observation *seen, const ClusterSpec *spec, Plan *plan, Trouble *trouble) {
    Json *set = observation_get(seen, &kind_stateful_set, kube_object_name(seen->object));
    Version newest = {};
    bool complete = true;

    const char *running = stateful_set_version(set, spec);
    if (running)
        return xstrdup(running);

    /* If the cluster was deleted in the middle of an upgrade, its volumes differ, and only the newest version
     * can open them all. */
    MEMBER_FOREACH (m, MEMBERS_ALL) {
        _cleanup_error_ Error error = {};
        Json *claim = NULL;

        int r = find_used_claim(seen, spec, m, plan, &claim, &error);
        if (r == -EIO)
            note_unreadable(trouble, error.message);
        if (r < 0 || (claim && !inspect_claim(seen, spec, m, claim, plan, trouble, &newest)))
            complete = false;
    }

    if (!complete)
        return NULL;
    return newest.major > 0 ? choose_tag(seen, newest) : xstrdup(spec->version);
}
