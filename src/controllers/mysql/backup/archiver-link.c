/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/backup/archiver-link.h"

#include "lib/base/alloc.h"
#include "lib/base/json-cost.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/net/url.h"
#include "protocol/backup.h"

#define CONNECT_TIMEOUT (2 * USEC_PER_SEC)
#define DELETE_TIMEOUT (10 * USEC_PER_SEC)
#define RETRY_PAUSE USEC_PER_SEC
#define MESSAGE_MAX 1000

struct ArchiverLink {
    ArchiverLinkOptions options;
    char *address;
    HttpRequest *stream;
    sd_event_source *timer;
    HttpRequest *deletion;
};

static void archive_forget(Archive *archive) {
    usec_t since = archive->silent_since ?: clock_realtime();

    free(archive->stall_reason);
    free(archive->stall_message);
    strv_free(archive->backups);
    free(archive->last_backup);
    free(archive->last_backup_time);
    free(archive->restorable_from);
    json_unref(archive->hole);
    json_unref(archive->faulty);
    json_unref(archive->drills);
    *archive = (Archive){.silent_since = since};
}

static bool flag_replace(bool *flag, bool value) {
    bool changed = *flag != value;

    *flag = value;
    return changed;
}

static bool value_replace(Json **slot, Json *value) {
    if (json_equal(*slot, value))
        return false;

    json_unref(*slot);
    *slot = json_ref(value);
    return true;
}

/* This and the next function return whether the Archive has changed. */
static bool archive_take_state(Archive *archive, Json *status) {
    const char *state = json_get_string(status, "state");
    bool stalled = streq(state, "Stalled"), changed = archive->silent_since > 0;
    _cleanup_free_ char *message = xstrndup(strempty(json_get_string(status, "message")), MESSAGE_MAX);
    _cleanup_free_ char *printable = text_printable(message);

    archive->silent_since = 0;
    changed |= flag_replace(&archive->starting, streq(state, "Starting"));
    changed |= text_replace(&archive->stall_reason,
                            stalled ? json_get_string(status, "reason") ?: BACKUP_REASON_FAILED : NULL);
    changed |= text_replace(&archive->stall_message, stalled ? printable : NULL);
    return changed;
}

static bool archive_take_catalog(Archive *archive, Json *status) {
    Json *names = json_get(status, "backups");
    bool changed = names;

    if (names) {
        archive->has_catalog = true;
        strv_free(archive->backups);
        archive->backups = new0(char *, json_length(names) + 1);
        JSON_ARRAY_FOREACH (name, names)
            archive->backups[name_index] = xstrdup(strempty(json_as_string(name)));
    }

    changed |= value_replace(&archive->hole, json_get(status, "hole"));
    changed |= value_replace(&archive->faulty, json_get(status, "faultyBackups"));
    changed |= value_replace(&archive->drills, json_get(status, "drills"));
    changed |= flag_replace(&archive->undrilled, json_get_bool(status, "needsDrill"));
    changed |= flag_replace(&archive->needs_backup, json_get_bool(status, "needsBackup"));
    changed |= text_replace(&archive->last_backup, json_get_string(status, "lastBackup"));
    changed |= text_replace(&archive->last_backup_time, json_get_string(status, "lastBackupTime"));
    changed |= text_replace(&archive->restorable_from, json_get_string(status, "restorableFrom"));
    return changed;
}

static HttpRequest *link_request(ArchiverLink *link, const char *path, HttpRequestOptions request) {
    _cleanup_free_ char *url = xasprintf("https://" AGENT_TLS_NAME ":%d%s", AGENT_PORT, path);
    _cleanup_free_ char *endpoint = url_authority(link->address, AGENT_PORT);

    request.url = url;
    request.connect_to = endpoint;
    request.connect_timeout = CONNECT_TIMEOUT;
    request.size_max = AGENT_MESSAGE_MAX;
    request.userdata = link;
    return http_request_new(link->options.client, &request);
}

static void link_disconnect(ArchiverLink *link) {
    http_request_free(TAKE_PTR(link->stream));
    http_request_free(TAKE_PTR(link->deletion));
    archive_forget(link->options.archive);
}

static void link_connect(ArchiverLink *link);

static int on_timer(sd_event_source *source, usec_t now, void *userdata) {
    link_connect(userdata);
    return 0;
}

static void link_fail(ArchiverLink *link, const char *why) {
    bool was_connected = link->options.archive->silent_since == 0;

    resource_handle_log(link->options.handle, was_connected ? LOG_INFO : LOG_DEBUG,
                        "Cannot get the archiver's status: %s", why);
    link_disconnect(link);
    timer_arm(link->options.event, &link->timer, RETRY_PAUSE, on_timer, link);
    if (was_connected)
        link->options.on_change(link->options.userdata);
}

static void on_stream_end(HttpRequest *request, const HttpResponse *response, void *userdata) {
    link_fail(userdata, response->result < 0 ? response->message : "the archiver closed the connection");
}

static void on_line(HttpRequest *request, const char *line, size_t size, void *userdata) {
    ArchiverLink *link = userdata;
    _cleanup_json_ Json *status = NULL;

    if (size == 0)
        return;
    if (json_parse_within(line, size, JSON_COST_OF_MESSAGE, &status, NULL) < 0 ||
        json_get_int(status, "version") != BACKUP_PROTOCOL_VERSION)
        return link_fail(link, "its status cannot be read");

    bool changed = archive_take_state(link->options.archive, status);
    if (archive_take_catalog(link->options.archive, status) || changed)
        link->options.on_change(link->options.userdata);
    if (json_get_string(status, "archivedGTIDs"))
        link->options.on_archived(json_get_string(status, "archivedGTIDs"), link->options.userdata);
}

static void link_connect(ArchiverLink *link) {
    if (!link->stream && link->address && link->options.client)
        link->stream = link_request(link, BACKUP_PATH_STATUS,
                                    (HttpRequestOptions){.silence_timeout = AGENT_SILENCE_USEC,
                                                         .on_line = on_line,
                                                         .on_done = on_stream_end});
}

void archiver_link_set_client(ArchiverLink *link, HttpClient *client) {
    link->options.client = client;
}

void archiver_link_set_address(ArchiverLink *link, const char *address) {
    if (text_replace(&link->address, address))
        link_disconnect(link);
    link_connect(link);
}

static void on_deleted(HttpRequest *request, const HttpResponse *response, void *userdata) {
    ArchiverLink *link = userdata;

    if (response->result < 0 || response->status / 100 != 2)
        resource_handle_log(link->options.handle, LOG_WARNING,
                            "Cannot have the archiver delete a backup: %.200s",
                            response->result < 0 ? response->message : response->body);
    http_request_free(TAKE_PTR(link->deletion));
}

void archiver_link_delete_backup(ArchiverLink *link, const char *name) {
    /* The name of a Kubernetes object needs no escapes. */
    _cleanup_free_ char *path = xasprintf(BACKUP_PATH_BACKUP "?name=%s", name);

    if (!link->deletion && link->stream && link->options.client)
        link->deletion = link_request(
            link, path,
            (HttpRequestOptions){.method = "DELETE", .timeout = DELETE_TIMEOUT, .on_done = on_deleted});
}

ArchiverLink *archiver_link_new(const ArchiverLinkOptions *options) {
    ArchiverLink *link = new0(ArchiverLink, 1);

    link->options = *options;
    archive_forget(options->archive);
    return link;
}

void archiver_link_free(ArchiverLink *link) {
    if (!link)
        return;

    link_disconnect(link);
    sd_event_source_disable_unref(link->timer);
    free(link->address);
    free(link);
}
