/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/upgrade-path.h"

#include "api/mysql/version.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

int upgrade_path_check(Json *object, const char *to, Error *error) {
    Json *status = json_get(object, "status");
    const char *reached = json_get_string(status, "version"), *begun = json_get_string(status, "upgradingTo");
    Version version;

    if (!json_get(status, "topology") || !reached || streq(begun ?: reached, to))
        return 0;

    int r = version_check_upgrade(reached, to, error);
    if (r >= 0 && begun)
        r = version_check_upgrade(begun, to, error);

    /* A tag without a patch does not tell how far the members are. */
    JSON_ARRAY_FOREACH (member, json_get(status, "members"))
        if (r >= 0 && json_get_bool(member, "ready") &&
            version_of_server(strempty(json_get_string(member, "version")), &version) >= 0) {
            _cleanup_free_ char *text = xasprintf("%u.%u.%u", version.major, version.minor, version.patch);

            r = version_check_upgrade(text, to, error);
        }
    return r;
}
