/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/members/report.h"

#include <stdio.h>

#include "api/redis/cluster.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "protocol/redis.h"

#define PEERS_MAX 1000
#define VERSION_LENGTH_MAX 32

/* The most words in a reply to CLUSTER NODES. Each slot can appear twice, as owned and as migrating. */
#define WORDS_MAX (2 * SLOTS_TOTAL + 32 * PEERS_MAX)

void redis_report_free(RedisReport *report) {
    if (!report)
        return;

    free(report->peers);
    free(report->version);
    free(report->master_host);
    strv_free(report->accounts);
    free(report->token);
    free(report);
}

static bool id_parse(const char *text, char *id) {
    if (strlen(text) != NODE_ID_LENGTH || text[strspn(text, "0123456789abcdef")])
        return false;

    memcpy(id, text, NODE_ID_LENGTH + 1);
    return true;
}

/* ADDRESS:PORT@BUS_PORT, and whatever a newer server adds. An IPv6 address has no brackets. */
static bool address_parse(char *text, RedisNode *node) {
    text[strcspn(text, "@")] = '\0';

    char *colon = strrchr(text, ':');
    if (!colon || colon - text >= INET6_ADDRSTRLEN)
        return false;

    snprintf(node->address, INET6_ADDRSTRLEN, "%.*s", (int) (colon - text), text);
    text_to_u64(colon + 1, &node->port);
    return true;
}

static bool slot_parse(const char *text, unsigned *ret) {
    uint64_t slot;

    if (text_to_u64(text, &slot) < 0 || slot >= SLOTS_TOTAL)
        return false;

    *ret = (unsigned) slot;
    return true;
}

/* Parses one slot word: 7, 0-5460, [7->-ID] for a migrating slot, or [7-<-ID] for an importing one. */
static bool slots_parse(RedisReport *report, char *text, RedisNode *node, Slots *owned) {
    bool open = *text == '[';
    const char *head = strsep(&text, "-");
    unsigned first, last;

    if (!slot_parse(head + open, &first))
        return false;
    if (open) {
        slots_add(text && *text == '<' ? &report->importing : &report->migrating, first);
        return true;
    }
    if (!slot_parse(text ?: head, &last) || last < first)
        return false;

    Slots range = slots_range(first, last);
    slots_merge(owned, &range);
    node->n_slots += last - first + 1;
    node->slots_digest = (node->slots_digest ^ (first * SLOTS_TOTAL + last + 1)) * UINT64_C(0x100000001b3);
    return true;
}

/* With "own" this takes only the server's own line, and otherwise only the other lines. Returns false if the
 * line is malformed. */
static bool line_parse(RedisReport *report, char *line, bool own) {
    char *fields[REDIS_FIELD_SLOTS];
    RedisNode node = {};
    Slots owned = {};

    ARRAY_FOREACH (field, fields, REDIS_FIELD_SLOTS)
        if (!(*field = strsep(&line, " ")))
            return false;

    _cleanup_strv_ char **list = strv_split(fields[REDIS_FIELD_FLAGS], ",");
    const char *const *flags = (const char *const *) list;
    if (strv_contains(flags, "myself") != own || strv_contains(flags, "handshake"))
        return true;

    if (!id_parse(fields[REDIS_FIELD_ID], node.id) || !address_parse(fields[REDIS_FIELD_ADDRESS], &node) ||
        text_to_u64(fields[REDIS_FIELD_EPOCH], &node.epoch) < 0 ||
        !(streq(fields[REDIS_FIELD_MASTER], "-") || id_parse(fields[REDIS_FIELD_MASTER], node.master)))
        return false;
    node.replica = strv_contains(flags, "slave");
    node.suspected = strv_contains(flags, "fail?");
    node.failed = strv_contains(flags, "fail");

    while (line)
        if (!slots_parse(report, strsep(&line, " "), &node, &owned))
            return false;
    slots_merge(&report->assigned, &owned);

    if (own) {
        report->self = node;
        report->owned = owned;
        return true;
    }

    if (streq(node.id, report->self.master))
        report->master_slots = owned;
    report->peers = xreallocarray(report->peers, report->n_peers + 1, sizeof(RedisNode));
    report->peers[report->n_peers++] = node;
    return report->n_peers <= PEERS_MAX;
}

static bool lines_parse(RedisReport *report, const char *text, bool own) {
    _cleanup_free_ char *copy = xstrdup(text);

    for (char *rest = copy; rest;) {
        char *line = strsep(&rest, "\r\n");

        if (*line && !line_parse(report, line, own))
            return false;
    }
    return true;
}

int redis_report_parse_nodes(RedisReport *report, const char *text, Error *error) {
    size_t words = 0;

    for (const char *p = text; *p; p++)
        words += *p == ' ' || *p == ',';
    if (words > WORDS_MAX)
        return error_set(error, -EMSGSIZE, "its answer to CLUSTER NODES is too long");

    /* The server's own line is parsed first, since it says which of the other lines is its master's. */
    if (!lines_parse(report, text, true) || !*report->self.id || !lines_parse(report, text, false))
        return error_set(error, -EBADMSG, "its answer to CLUSTER NODES cannot be read");
    return 0;
}

static void version_set(RedisReport *report, const char *product, const char *number) {
    free(report->version);
    report->version =
        xasprintf("%s%.*s", product, (int) MIN(strspn(number, "0123456789."), VERSION_LENGTH_MAX), number);
}

void redis_report_parse_info(RedisReport *report, const char *text) {
    const struct {
        const char *name;
        uint64_t *value;
    } numbers[] = {
        {"used_memory", &report->used_memory},
        {"maxmemory", &report->memory_cap},
        {"master_link_down_since_seconds", &report->master_idle_seconds},
        {"master_last_io_seconds_ago", &report->master_idle_seconds},
        {"master_port", &report->master_port},
        {"slave_repl_offset", &report->offset},
    };
    _cleanup_free_ char *copy = xstrdup(text);
    bool evicts = false;

    for (char *rest = copy; rest;) {
        char *value = strsep(&rest, "\r\n");
        const char *name = strsep(&value, ":");

        if (!value)
            continue;

        ARRAY_FOREACH (number, numbers, ELEMENTSOF(numbers))
            if (streq(name, number->name))
                text_to_u64(value, number->value);

        if (streq(name, "cluster_state"))
            report->cluster_ok = streq(value, "ok");
        else if (streq(name, "redis_version") && !report->version)
            version_set(report, "", value);
        else if (streq(name, "valkey_version"))
            version_set(report, "Valkey ", value);
        else if (streq(name, "maxmemory_policy"))
            evicts = !streq(value, "noeviction");
        else if (streq(name, "master_host"))
            text_replace(&report->master_host, value);
        else if (streq(name, "master_link_status"))
            report->master_link_up = streq(value, "up");
        else if (streq(name, "db0") && text_skip_prefix(value, "keys="))
            report->keys = strtoull(text_skip_prefix(value, "keys="), NULL, 10);
    }

    if (evicts)
        report->memory_cap = 0;
}

const RedisNode *redis_report_peer(const RedisReport *report, const char *id) {
    ARRAY_FOREACH (peer, report->peers, report->n_peers)
        if (streq(peer->id, id))
            return peer;
    return NULL;
}

const char *redis_report_peer_port(const RedisReport *report) {
    return report->tls_bus ? REDIS_TLS_PORT_TEXT : REDIS_PORT_TEXT;
}

const char *redis_report_account(const RedisReport *report, const char *name) {
    STRV_FOREACH (line, report->accounts) {
        const char *rest = text_skip_prefix(strempty(text_skip_prefix(*line, "user ")), name);

        if (rest && *rest == ' ')
            return *line;
    }
    return NULL;
}
