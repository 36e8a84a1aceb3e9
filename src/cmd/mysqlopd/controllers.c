/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/controllers.h"

#include "api/kind.h"
#include "controllers/application/controller.h"
#include "controllers/mysql/controller.h"
#include "controllers/redis/controller.h"
#include "controllers/webapp/controller.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* One for each row of api_kinds that is not left out. */
/* clang-format off */
static const Controller *const all_controllers[] = {
    &mysql_cluster_controller,
    &mysql_operation_controller,
    &mysql_database_controller,
    &mysql_user_controller,
    &mysql_backup_controller,
#if WITH_REDIS
    &redis_cluster_controller,
#endif
    &webapp_controller,
    &application_controller,
};
/* clang-format on */

static const char *controller_name(const Controller *controller) {
    return api_kind_named(controller->resource->kind)->controller;
}

static bool controller_exists(const char *name) {
    ARRAY_FOREACH (controller, all_controllers, ELEMENTSOF(all_controllers))
        if (streq(controller_name(*controller), name))
            return true;
    return false;
}

int controllers_choose(char *const *names, const Controller ***ret, Error *error) {
    size_t count = 0;

    STRV_FOREACH (name, names)
        if (!controller_exists(*name))
            return error_set(error, -EINVAL, "there is no controller '%s'", *name);

    const Controller **chosen = new0(const Controller *, ELEMENTSOF(all_controllers) + 1);
    ARRAY_FOREACH (controller, all_controllers, ELEMENTSOF(all_controllers))
        if (!names || strv_contains((const char *const *) names, controller_name(*controller)))
            chosen[count++] = *controller;

    *ret = chosen;
    return 0;
}
