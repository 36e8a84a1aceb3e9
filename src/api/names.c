/* SPDX-License-Identifier: Apache-2.0 */
#include "api/names.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define DNS_LABEL_MAX 63
#define ORDINAL_MAX 999

static const char *const child_suffixes[] = {
    [CHILD_STATEFUL_SET] = "",         [CHILD_SERVICE_PRIMARY] = "",
    [CHILD_SERVICE_READ] = "-ro",      [CHILD_SERVICE_HEADLESS] = "-headless",
    [CHILD_SECRET] = "-secret",        [CHILD_SECRET_INTERNAL] = "-internal",
    [CHILD_DISRUPTION_BUDGET] = "",    [CHILD_BACKUP_SCHEDULE] = "-backup",
    [CHILD_BACKUP_CLAIM] = "-backups", [CHILD_ARCHIVER] = "-archiver",
    [CHILD_ROUTER] = "-router",        [CHILD_DRILL_SCHEDULE] = "-drill",
};

char *child_name(const char *cluster, Child child) {
    return xasprintf("%s%s", cluster, child_suffixes[child]);
}

char *member_name(const char *cluster, unsigned ordinal) {
    return xasprintf("%s-%u", cluster, ordinal);
}

char *member_claim_name(const char *cluster, unsigned ordinal) {
    return xasprintf(CLAIM_TEMPLATE "-%s-%u", cluster, ordinal);
}

int member_name_parse(const char *member, char **ret_cluster, unsigned *ret_ordinal) {
    const char *dash = member ? strrchr(member, '-') : NULL;
    uint64_t ordinal;

    if (!dash || text_to_u64(dash + 1, &ordinal) < 0 || ordinal > ORDINAL_MAX)
        return -EINVAL;
    if (dash[1] == '0' && dash[2] != '\0')
        return -EINVAL;

    _cleanup_free_ char *cluster = xstrndup(member, (size_t) (dash - member));
    if (!cluster_name_is_valid(cluster))
        return -EINVAL;

    if (ret_cluster)
        *ret_cluster = TAKE_PTR(cluster);
    if (ret_ordinal)
        *ret_ordinal = (unsigned) ordinal;
    return 0;
}

bool namespace_name_is_valid(const char *name) {
    if (isempty(name))
        return false;

    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-");
    return name[length] == '\0' && length <= DNS_LABEL_MAX && name[0] != '-' && name[length - 1] != '-';
}

bool cluster_name_is_valid(const char *name) {
    /* Services are named after the cluster, and their names must start with a letter. */
    return namespace_name_is_valid(name) && name[0] >= 'a' && strlen(name) <= CLUSTER_NAME_MAX;
}

bool label_is_reserved(const char *key) {
    return text_skip_prefix(key, API_GROUP "/") ||
           strv_contains(STRV(LABEL_APP, LABEL_NAME, LABEL_INSTANCE, LABEL_MANAGED_BY, LABEL_POD_NAME,
                              "apps.kubernetes.io/pod-index", "controller-revision-hash"),
                         key);
}
