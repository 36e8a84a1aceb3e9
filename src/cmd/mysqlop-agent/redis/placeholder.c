/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/redis/placeholder.h"

#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "protocol/redis.h"

#define SOCKET_PATH REDIS_RUN_DIR "/placeholder.sock"
#define CONNECT_INTERVAL_USEC 50000
#define DECISION_SIZE_MAX MIB

/* The client certificate is what admits the daemon, so the daemon's account accepts any password. That
 * account may write no key but the list for its answer, or else a MIGRATE that was meant for the real server
 * would deliver its keys here. */
static const char *const placeholder_options[][11] = {
    {"--port", "0"},
    {"--tls-port", REDIS_TLS_PORT_TEXT},
    {"--tls-auth-clients", "yes"},
    {"--tls-ca-cert-file", REDIS_TLS_CA_FILE},
    {"--tls-cert-file", REDIS_TLS_CERTIFICATE_FILE},
    {"--tls-key-file", REDIS_TLS_KEY_FILE},
    {"--unixsocket", SOCKET_PATH},
    {"--dir", REDIS_RUN_DIR},
    {"--save", ""},
    {"--protected-mode", "no"},
    {"--loglevel", "warning"},
    {"--user", "default", "off"},
    {"--user", REDIS_ADMIN, "on", "nopass", ("~" REDIS_RECOVERY_KEY), "+config|get", "+info", "+acl|list",
     "+rpush", "+blpop"},
};

static int placeholder_start(const char *server, char *const *options, const RedisDamage *damage, pid_t *ret,
                             Error *error) {
    _cleanup_free_ char *account = redis_damage_format(damage);
    _cleanup_strv_ char **command = NULL;

    strv_append(&command, server);
    STRV_FOREACH (word, options)
        strv_append(&command, *word);
    ARRAY_FOREACH (option, placeholder_options, ELEMENTSOF(placeholder_options))
        for (const char *const *word = *option; *word; word++)
            strv_append(&command, *word);
    STRV_FOREACH (word, STRV("--user", account, "off"))
        strv_append(&command, *word);

    int r = posix_spawnp(ret, server, NULL, NULL, command, environ);
    return r != 0 ? error_wrap(error, -r, "cannot run %s", server) : 0;
}

/* Waits until the placeholder listens. Returns the connected socket, or a negative errno. */
static int placeholder_connect(pid_t pid, Error *error) {
    const struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = SOCKET_PATH};

    for (;;) {
        siginfo_t ended = {};

        int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (fd < 0)
            return error_wrap(error, errno_negative(), "cannot make a socket");
        if (connect(fd, (const struct sockaddr *) &address, sizeof(address)) == 0)
            return fd;
        close(fd);

        if (waitid(P_PID, (id_t) pid, &ended, WEXITED | WNOHANG | WNOWAIT) < 0 || ended.si_pid != 0)
            return error_set(error, -ECHILD, "the placeholder server does not start");
        usleep(CONNECT_INTERVAL_USEC);
    }
}

static int decision_read(FILE *stream, char **ret, Error *error) {
    char line[64];
    uint64_t size;

    /* The fifth line has the length of the value. Before it come the reply to AUTH, and from the reply to
     * BLPOP the header of the array, the length of the key, and the key. */
    for (int i = 0; i < 5; i++)
        if (!fgets(line, sizeof(line), stream) || line[0] == '-')
            return error_set(error, -ECONNRESET, "the placeholder server has ended or refuses the agent");
    if (line[0] != '$' || text_to_u64(text_strip(line + 1), &size) < 0 || size > DECISION_SIZE_MAX)
        return error_set(error, -EBADMSG, "the daemon's decision cannot be read");

    _cleanup_free_ char *decision = new0(char, size + 1);
    if (fread(decision, 1, size, stream) != size)
        return error_set(error, -EBADMSG, "the daemon's decision is cut short");

    *ret = TAKE_PTR(decision);
    return 0;
}

static int decision_wait(pid_t pid, char **ret, Error *error) {
    static const char request[] = "AUTH " REDIS_ADMIN " any\r\nBLPOP " REDIS_RECOVERY_KEY " 0\r\n";

    int fd = placeholder_connect(pid, error);
    if (fd < 0)
        return fd;

    _cleanup_(fclosep) FILE *stream = alloc_check(fdopen(fd, "r"));
    int r = fd_write_all(fd, request, strlen(request));
    if (r < 0)
        return error_wrap(error, r, "cannot ask the placeholder server");
    return decision_read(stream, ret, error);
}

int redis_placeholder_wait_for_decision(const char *server, char *const *options, const RedisDamage *damage,
                                        char **ret_decision, Error *error) {
    pid_t pid = 0;

    int r = placeholder_start(server, options, damage, &pid, error);
    if (r < 0)
        return r;

    r = decision_wait(pid, ret_decision, error);

    /* The real server needs the port. */
    kill(pid, SIGTERM);
    waitpid(pid, NULL, 0);
    return r;
}
