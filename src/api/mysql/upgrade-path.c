/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/upgrade-path.h"

#include "api/mysql/version.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

int upgrade_path_check(Json *object, const char *to, Error *error) {
    Json *status = json_get(object, "status");
    const char *current = json_get_string(status, "version");
    const char *upgrading_to = json_get_string(status, "upgradingTo");

    if (!json_get(status, "topology") || !current || streq(upgrading_to ?: current, to))
        return 0;

    int r = version_check_upgrade(current, to, error);
    if (r < 0)
        return r;

    if (upgrading_to) {
        r = version_check_upgrade(upgrading_to, to, error);
        if (r < 0)
            return r;
    }

    /* A tag such as 8.4 does not say which patch release the members run, but their own status does. */
    JSON_ARRAY_FOREACH (member, json_get(status, "members")) {
        Version version;

        if (!json_get_bool(member, "ready") ||
            version_of_server(strempty(json_get_string(member, "version")), &version) < 0)
            continue;

        _cleanup_free_ char *text = xasprintf("%u.%u.%u", version.major, version.minor, version.patch);
        r = version_check_upgrade(text, to, error);
        if (r < 0)
            return r;
    }
    return 0;
}
