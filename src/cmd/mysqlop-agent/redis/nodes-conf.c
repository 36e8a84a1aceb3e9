/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/redis/nodes-conf.h"

#include <ctype.h>

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/file.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "protocol/redis.h"

#define FILE_SIZE_MAX (64 * MIB)
#define ID_LENGTH 40

void nodes_conf_done(NodesConf *nodes) {
    free(nodes->good_lines);
    free(nodes->node_id);
    *nodes = (NodesConf){};
}

static bool is_id(const char *word) {
    return strlen(word) == ID_LENGTH && strspn(word, "0123456789abcdef") == ID_LENGTH;
}

/* Accepts 7, 0-5460, or a migrating or importing slot, which is in brackets. */
static bool is_slot_range(const char *word) {
    _cleanup_strv_ char **ends = strv_split(word, "-");
    uint64_t slot;

    if (*word == '[')
        return text_has_suffix(word, "]") && (strstr(word, "->-") || strstr(word, "-<-"));

    STRV_FOREACH (end, ends)
        if (text_to_u64(*end, &slot) < 0 || slot >= SLOTS_TOTAL)
            return false;
    return strv_length(ends) == 1 || strv_length(ends) == 2;
}

/* The flags and the fields within the address are not checked, since each new Redis version adds some. */
static bool is_node_line(char **words) {
    uint64_t number;

    if (strv_length(words) < REDIS_FIELD_SLOTS || !is_id(words[REDIS_FIELD_ID]) ||
        !strchr(words[REDIS_FIELD_ADDRESS], ':'))
        return false;
    if (!streq(words[REDIS_FIELD_MASTER], "-") && !is_id(words[REDIS_FIELD_MASTER]))
        return false;
    if (text_to_u64(words[REDIS_FIELD_EPOCH], &number) < 0 ||
        !text_has_suffix(words[REDIS_FIELD_LINK], "connected"))
        return false;

    STRV_FOREACH (word, words + REDIS_FIELD_SLOTS)
        if (!is_slot_range(*word))
            return false;
    return true;
}

/* Returns whether the line is intact. If the line describes a replica, adds the ID of that replica's master
 * to "masters". */
static bool line_inspect(NodesConf *nodes, const char *start, size_t length, char ***masters) {
    for (size_t i = 0; i < length; i++)
        if (iscntrl((unsigned char) start[i]))
            return false;

    _cleanup_free_ char *line = xstrndup(start, length);
    _cleanup_strv_ char **words = strv_split(line, " ");
    if (!words)
        return length == 0;
    if (streq(words[0], "vars"))
        return strv_length(words) % 2 == 1;
    if (!is_node_line(words))
        return false;

    strv_append(masters, words[REDIS_FIELD_MASTER]);
    if (!strstr(words[REDIS_FIELD_FLAGS], "myself"))
        return true;
    if (nodes->node_id)
        return false;

    nodes->node_id = xstrdup(words[REDIS_FIELD_ID]);
    nodes->is_master = streq(words[REDIS_FIELD_MASTER], "-") && words[REDIS_FIELD_SLOTS];
    return true;
}

int nodes_conf_inspect(const char *path, NodesConf *ret, Error *error) {
    _cleanup_(nodes_conf_done) NodesConf nodes = {};
    _cleanup_buffer_ Buffer good = {};
    _cleanup_strv_ char **masters = NULL;
    _cleanup_free_ char *text = NULL;
    size_t size = 0;

    int r = file_read(path, FILE_SIZE_MAX, &text, &size);
    if (r < 0 && r != -ENOENT)
        return error_wrap(error, r, "cannot read %s", path);
    nodes.exists = r >= 0;

    /* A last line without a newline may have lost some of its slots, so it counts as damaged. */
    for (size_t offset = 0; offset < size;) {
        const char *start = text + offset, *end = memchr(start, '\n', size - offset);
        if (!end)
            break;

        size_t length = (size_t) (end - start);
        if (line_inspect(&nodes, start, length, &masters))
            buffer_append(&good, start, length + 1);
        offset += length + 1;
    }

    nodes.damaged = nodes.exists && (good.size < size || !nodes.node_id);
    nodes.may_have_replica =
        nodes.damaged || (nodes.node_id && strv_contains((const char *const *) masters, nodes.node_id));
    nodes.good_lines = buffer_steal(&good);
    *ret = TAKE_STRUCT(nodes);
    return 0;
}
