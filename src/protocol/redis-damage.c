/* SPDX-License-Identifier: Apache-2.0 */
#include "protocol/redis-damage.h"

#include "lib/base/alloc.h"
#include "lib/base/base64.h"
#include "lib/base/text.h"

#define MESSAGE_LENGTH_MAX 700
#define ACCOUNT_LENGTH_MAX 8192

void redis_damage_free(RedisDamage *damage) {
    if (!damage)
        return;

    free(damage->message);
    free(damage->node_id);
    free(damage);
}

char *redis_damage_format(const RedisDamage *damage) {
    _cleanup_free_ char *message = xstrndup(damage->message, MESSAGE_LENGTH_MAX);
    _cleanup_json_ Json *json = json_new_object();

    json_set(json, "message", json_string(message));
    json_set(json, "nodeId", json_string(damage->node_id));
    json_set(json, "dropped", json_int((int64_t) damage->dropped));
    json_set(json, "unreadable", json_boolean(damage->unreadable));

    _cleanup_free_ char *text = json_format(json);
    _cleanup_free_ char *base64 = base64_encode(text, strlen(text));
    return xasprintf(REDIS_DAMAGE_ACCOUNT_PREFIX "%s", base64);
}

int redis_damage_parse(const char *account, RedisDamage **ret) {
    _cleanup_free_ char *text = NULL;
    _cleanup_json_ Json *json = NULL;
    size_t size = 0;

    if (strlen(account) > ACCOUNT_LENGTH_MAX)
        return -EINVAL;
    if (base64_decode(text_skip_prefix(account, REDIS_DAMAGE_ACCOUNT_PREFIX), &text, &size) < 0)
        return -EINVAL;
    if (json_parse(text, size, &json, NULL) < 0 || !json_get_string(json, "message"))
        return -EINVAL;

    _cleanup_free_ char *message = xstrndup(json_get_string(json, "message"), MESSAGE_LENGTH_MAX);
    RedisDamage *damage = new0(RedisDamage, 1);

    damage->message = text_printable(message);
    damage->node_id = xstrdup(json_get_string(json, "nodeId"));
    damage->dropped = (uint64_t) json_get_int(json, "dropped");
    damage->unreadable = json_get_bool(json, "unreadable");
    *ret = damage;
    return 0;
}
