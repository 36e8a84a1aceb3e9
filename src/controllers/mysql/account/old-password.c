/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/account/old-password.h"

#include "api/mysql/account.h"
#include "api/mysql/connection.h"
#include "lib/base/text.h"

void old_password_done(OldPassword *old) {
    free(old->text);
    *old = (OldPassword){};
}

char *applied_password_find(Json *secret) {
    _cleanup_json_ Json *connection = connection_decode(json_get(secret, "data"));

    return connection_password_in_uri(connection);
}

OldPassword old_password_find(Json *secret, const char *password) {
    const char *changed = json_get_string(secret, "metadata", "annotations", ANNOTATION_PASSWORD_CHANGED);
    _cleanup_free_ char *applied = applied_password_find(secret);
    OldPassword old = {};

    if (!applied || !password)
        return old;
    if (!streq(applied, password))
        return (OldPassword){TAKE_PTR(applied)};

    if (timestamp_parse(changed, &old.changed_at) >= 0 && old.changed_at > 0)
        (void) password_from_data(json_get(secret, "data"), CONNECTION_KEY_OLD_PASSWORD, &old.text, NULL);
    return old;
}

void old_password_expire(OldPassword *old, usec_t lifetime, usec_t now) {
    if (lifetime == 0 || (old->changed_at > 0 && time_since(now, old->changed_at) >= lifetime))
        old_password_done(old);
}
