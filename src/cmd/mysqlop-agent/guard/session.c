/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/guard/session.h"

#include <errno.h>

#include "mysql/accounts/system.h"

#define PRIVILEGE_INSERT (1U << 1)
#define PRIVILEGE_UPDATE (1U << 2)
#define PRIVILEGE_DELETE (1U << 3)
#define PRIVILEGE_CREATE_USER (1U << 25)

/* Every function of a service returns 0 on success. */
struct SecurityService {
    char (*get_context)(Session *session, void **ret);
    void *unused[5];
    char (*get_option)(void *context, const char *name, void *ret);
};

typedef struct Registry {
    int (*acquire)(const char *name, void *ret);
    void *acquire_related;
    int (*release)(const void *service);
} Registry;

struct RegistryService {
    const Registry *(*acquire)(void);
    int (*release)(const Registry *registry);
};

_exported_ const SecurityService *security_context_service = (void *) SERVICE_VERSION;
_exported_ const RegistryService *plugin_registry_service = (void *) SERVICE_VERSION;

static const Registry *registry;

static const struct { int (*get)(Session *session, const char *name, void *ret); } * attributes;

static const struct {
    void *create;
    void (*destroy)(void *string);
} * string_factory;

static const struct {
    void *from_buffer;
    int (*to_buffer)(void *string, char *buffer, uint64_t size, const char *charset);
} * string_converter;

/* No service tells of static privileges, so this is mysqld's own check_access(), which returns true if a
 * privilege is lacking. The width of its mask depends on the version, and is part of its name in C++. */
typedef bool CheckAccess(Session *session, unsigned long privileges, const char *database, void *ret_all,
                         void *cache, bool skip_tables, bool quiet);
CheckAccess check_access_64 __asm__("_Z12check_accessP3THDmPKcPmP19GRANT_INTERNAL_INFObb")
    __attribute__((weak));
CheckAccess check_access_32 __asm__("_Z12check_accessP3THDjPKcPjP19GRANT_INTERNAL_INFObb")
    __attribute__((weak));

int session_services_acquire(void) {
    registry = plugin_registry_service->acquire();

    return registry->acquire("mysql_thd_attributes", &attributes) ||
           registry->acquire("mysql_string_factory", &string_factory) ||
           registry->acquire("mysql_string_converter", &string_converter);
}

void session_services_release(void) {
    registry->release(attributes);
    registry->release(string_factory);
    registry->release(string_converter);
    plugin_registry_service->release(registry);
}

static bool get_option(Session *session, const char *name, void *ret) {
    void *context;

    return security_context_service->get_context(session, &context) == 0 &&
           security_context_service->get_option(context, name, ret) == 0;
}

bool session_is_trusted(Session *session) {
    char super;

    return get_option(session, "privilege_super", &super) && super;
}

static const char *get_text(Session *session, const char *name) {
    MysqldText text;

    return get_option(session, name, &text) && text.data ? text.data : "";
}

void session_account(Session *session, const char **ret_user, const char **ret_host) {
    *ret_user = get_text(session, "priv_user");
    *ret_host = get_text(session, "priv_host");
}

bool session_is_member(Session *session) {
    const char *user, *host;

    /* Root can create that user for other hosts. */
    session_account(session, &user, &host);
    return strcmp(user, ACCOUNT_MEMBER) == 0 && strcmp(host, "%") == 0;
}

int session_uses_system_database(Session *session) {
    char name[sizeof("mysql") + 8] = "";
    void *string;

    if (attributes->get(session, "schema", &string) != 0)
        return -EOPNOTSUPP;

    (void) string_converter->to_buffer(string, name, sizeof(name), "utf8mb4");
    string_factory->destroy(string);
    return strcmp(name, "mysql") == 0;
}

static bool has_on_system_database(Session *session, unsigned privilege) {
    CheckAccess *check = check_access_64 ?: check_access_32;

    return check && !check(session, privilege, "mysql", NULL, NULL, true, true);
}

bool session_manages_accounts_by_writing(Session *session) {
    return !has_on_system_database(session, PRIVILEGE_CREATE_USER) &&
           (has_on_system_database(session, PRIVILEGE_INSERT) ||
            has_on_system_database(session, PRIVILEGE_UPDATE) ||
            has_on_system_database(session, PRIVILEGE_DELETE));
}

int session_refuse(unsigned number, const char *message) {
    my_message_sql(number, message, 0);
    return 1;
}
