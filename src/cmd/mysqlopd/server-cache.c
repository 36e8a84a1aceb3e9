/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/server-cache.h"

#include <fcntl.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/kube/connection.h"

#define CACHE_SIZE_MAX ((size_t) 64 * 1024)

/* The variable lists several directories if the admin has added one for a credential plugin. */
static char *cache_path(void) {
    _cleanup_strv_ char **directories = strv_split(strempty(getenv("CACHE_DIRECTORY")), ":");

    return directories ? xasprintf("%s/api-servers.json", directories[0]) : NULL;
}

static char *configured_server(const KubeClient *client) {
    const Url *home = kube_connection_home(kube_client_connection(client));

    return url_authority(home->host, home->port);
}

Json *server_cache_load(const KubeClient *client) {
    _cleanup_free_ char *path = cache_path(), *server = configured_server(client), *text = NULL;
    _cleanup_json_ Json *cache = NULL;
    size_t size;

    if (!path || file_read(path, CACHE_SIZE_MAX, &text, &size) < 0 ||
        json_parse(text, size, &cache, NULL) < 0 || !streq(json_get_string(cache, "server"), server))
        return NULL;
    return json_ref(json_get(cache, "endpointSlice"));
}

void server_cache_store(const KubeClient *client, Json *endpoints) {
    _cleanup_free_ char *path = cache_path(), *server = configured_server(client);

    if (!path)
        return;

    _cleanup_json_ Json *cache =
        JSON_OBJECT({"server", json_string(server)}, {"endpointSlice", json_ref(endpoints)});
    _cleanup_free_ char *text = json_format(cache);

    /* The file is not synced: the servers change when a node dies, and a failover must not wait for a disk.
     */
    _cleanup_close_ int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    int r = fd < 0 ? errno_negative() : fd_write_all(fd, text, strlen(text));
    if (r < 0)
        log_warning("Cannot keep the API servers' addresses in %s: %s", path, strerror(-r));
}
