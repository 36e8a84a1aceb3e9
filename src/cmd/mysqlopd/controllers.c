/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/controllers.h"

#include "controllers/application/controller.h"
#include "controllers/mysql/controller.h"
#include "controllers/redis/controller.h"
#include "controllers/webapp/controller.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

static const Controller *const all_controllers[] = {
    &mysql_cluster_controller, &mysql_operation_controller, &mysql_database_controller,
    &mysql_user_controller,    &mysql_backup_controller,
#if WITH_REDIS
    &redis_cluster_controller,
#endif
    &webapp_controller,        &application_controller,
};

static bool controller_exists(const char *name) {
    ARRAY_FOREACH (controller, all_controllers, ELEMENTSOF(all_controllers))
        if (streq((*controller)->name, name))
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
        if (!names || strv_contains((const char *const *) names, (*controller)->name))
            chosen[count++] = *controller;

    *ret = chosen;
    return 0;
}
