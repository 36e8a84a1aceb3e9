/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/backup/source.h"

#include <inttypes.h>

#include "api/names.h"
#include "controllers/mysql/backup/context.h"
#include "controllers/mysql/cluster/timing.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/runtime/compare.h"

#define ID_LENGTH (VOLUME_ID_SIZE - 1)

static const char *record_id(Json *object) {
    return json_get_string(object, "status", "topology", "cluster");
}

/* The claims of the members in the record, as a new array, or NULL while one is not known yet. They are asked
 * for by name, since a claim that was made by hand has no label. */
static Json *find_claims(const Observation *seen, const Record *record, Plan *plan) {
    _cleanup_json_ Json *claims = json_new_array();
    bool known = true;

    MEMBER_FOREACH (m, record_members(record)) {
        _cleanup_free_ char *name = member_claim_name(kube_object_name(seen->object), (unsigned) m);
        Json *claim = NULL;

        if (plan_lookup(plan, seen, &kind_claim, name, &claim, NULL) < 0)
            known = false;
        else if (claim)
            json_append(claims, json_ref(claim));
    }
    return known ? TAKE_PTR(claims) : NULL;
}

static const char *claim_annotation(Json *claim) {
    return json_get_string(claim, "metadata", "annotations", ANNOTATION_BACKUP_SOURCE);
}

static char *annotation_format(const char *source_id, Json *object, Json *claim) {
    return xasprintf("%s/%s/%s", source_id, record_id(object), kube_object_uid(claim));
}

/* The source ID in the claim's annotation, or NULL unless that was written for this claim and this data. */
static char *annotated_source(Json *object, Json *claim) {
    _cleanup_free_ char *source_id = xstrndup(strempty(claim_annotation(claim)), ID_LENGTH);
    _cleanup_free_ char *fitting = annotation_format(source_id, object, claim);

    return streq(claim_annotation(claim), fitting) ? TAKE_PTR(source_id) : NULL;
}

/* Whether a cluster of this name backed this data up when one of the claims existed already. */
static bool has_backup_of_claims(const Observation *seen, const Backups *backups, Json *claims) {
    JSON_ARRAY_FOREACH (claim, claims) {
        usec_t created = timestamp_or_zero(json_get_string(claim, "metadata", "creationTimestamp"));

        ARRAY_FOREACH (entry, backups->list->entries, backups->list->count)
            if (streq((*entry)->source_id, record_id(seen->object)) && (*entry)->ended > created)
                return true;
    }
    return false;
}

/* The ID is a digest and not random, so that every pass and every daemon comes to the same one. */
static char *new_source(Json *object) {
    _cleanup_json_ Json *parts =
        JSON_ARRAY(json_string(kube_object_uid(object)), json_string(record_id(object)));

    return xasprintf("%016" PRIx64, compare_digest(parts));
}

static char *choose_source(const Observation *seen, const ClusterObservation *cluster, Json *claims) {
    bool copied = false;

    JSON_ARRAY_FOREACH (claim, claims) {
        char *source_id = annotated_source(seen->object, claim);
        if (source_id)
            return source_id;

        copied |= claim_annotation(claim) != NULL;
    }
    if (copied)
        return new_source(seen->object);

    /* A record that was recovered from existing volumes has a far higher epoch. */
    bool bootstrapped_here = cluster->failover->record->epoch < RECOVERY_LEAP;
    if (bootstrapped_here || json_get(seen->object, "status", "backup", "sourceID"))
        return xstrdup(backup_source_stored(seen->object));

    if (!cluster->backups || !cluster->backups->listed)
        return NULL;
    if (has_backup_of_claims(seen, cluster->backups, claims))
        return xstrdup(record_id(seen->object));
    return new_source(seen->object);
}

char *backup_source_plan(const Observation *seen, const ClusterObservation *cluster, Plan *plan) {
    _cleanup_json_ Json *claims = find_claims(seen, cluster->failover->record, plan);
    if (!claims)
        return NULL;

    char *source_id = choose_source(seen, cluster, claims);
    if (!source_id)
        return NULL;

    JSON_ARRAY_FOREACH (claim, claims) {
        _cleanup_free_ char *annotation = annotation_format(source_id, seen->object, claim);

        if (object_is_deleted(claim) || streq(claim_annotation(claim), annotation))
            continue;

        Json *annotations = JSON_OBJECT({ANNOTATION_BACKUP_SOURCE, json_string(annotation)});
        plan_patch(plan, &kind_claim, claim,
                   JSON_OBJECT({"metadata", JSON_OBJECT({"annotations", annotations})}));
    }
    return source_id;
}
