/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/net/silent-peers.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define RETRANSMISSIONS_MIN 5
#define PROBES_MIN 3

enum {
    COLUMN_PEER = 2,
    COLUMN_STATE = 3,
    COLUMN_RETRANSMISSIONS = 6,
    COLUMN_PROBES = 8
};

/* The kernel prints an address as one or four 32-bit numbers in hexadecimal, each as the processor reads it
 * from the address's bytes. */
static char *format_peer(const char *column) {
    enum {
        DIGITS = 8
    };
    size_t length = strcspn(column, ":");
    struct in6_addr address = {};
    char text[INET6_ADDRSTRLEN];

    if ((length != DIGITS && length != 4 * (size_t) DIGITS) || column[length] != ':')
        return NULL;

    for (size_t i = 0; i < length / DIGITS; i++) {
        char word[DIGITS + 1] = {};

        memcpy(word, column + i * DIGITS, DIGITS);
        address.s6_addr32[i] = (uint32_t) strtoul(word, NULL, 16);
    }

    if (length == DIGITS)
        inet_ntop(AF_INET, &address.s6_addr32[0], text, sizeof(text));
    else if (IN6_IS_ADDR_V4MAPPED(&address))
        inet_ntop(AF_INET, &address.s6_addr32[3], text, sizeof(text));
    else
        inet_ntop(AF_INET6, &address, text, sizeof(text));
    return xasprintf("%s:%lu", text, strtoul(column + length + 1, NULL, 16));
}

static bool is_silent(char *const *columns) {
    return strv_length(columns) > COLUMN_PROBES &&
           strtoul(columns[COLUMN_STATE], NULL, 16) == TCP_ESTABLISHED &&
           (strtoul(columns[COLUMN_RETRANSMISSIONS], NULL, 16) >= RETRANSMISSIONS_MIN ||
            strtoul(columns[COLUMN_PROBES], NULL, 10) >= PROBES_MIN);
}

void silent_peers_parse(FILE *table, char ***peers) {
    _cleanup_free_ char *line = NULL;
    size_t size = 0;

    while (getline(&line, &size, table) > 0) {
        _cleanup_strv_ char **columns = strv_split(line, " \n");
        char *peer = is_silent(columns) ? format_peer(columns[COLUMN_PEER]) : NULL;

        if (peer)
            strv_take(peers, peer);
    }
}

int silent_peers_read(char ***peers, Error *error) {
    STRV_FOREACH (path, STRV("/proc/net/tcp", "/proc/net/tcp6")) {
        _cleanup_(fclosep) FILE *table = fopen(*path, "re");

        if (table)
            silent_peers_parse(table, peers);
        else if (errno != ENOENT) /* a kernel without IPv6 */
            return error_wrap(error, errno_negative(), "cannot read %s", *path);
    }
    return 0;
}
