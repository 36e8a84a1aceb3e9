/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/binlog/stream.h"

#include <endian.h>
#include <inttypes.h>

#include "lib/base/buffer.h"
#include "lib/base/text.h"
#include "mysql/binlog/reader.h"

#define COMMAND_DUMP_GTID 30
#define PACKET_END 254
#define FLAG_THROUGH_GTID 4
#define SET_FORMAT_TAGGED UINT64_C(1)

static void append_number(Buffer *buffer, uint64_t number, size_t size) {
    number = htole64(number);
    buffer_append(buffer, &number, size);
}

static void append_uuid(Buffer *buffer, const char *uuid) {
    for (const char *p = uuid; p < uuid + UUID_SIZE - 1; p += 2) {
        p += *p == '-';
        append_number(buffer, strtoul((char[]){p[0], p[1], '\0'}, NULL, 16), 1);
    }
}

static const char *source_tag(const char *source) {
    return source[UUID_SIZE - 1] == ':' ? source + UUID_SIZE : "";
}

/* Encodes the set for COM_BINLOG_DUMP_GTID. The format with tags is used only if the set has a tag, since
 * servers before 8.3 do not know it. */
static void append_set(Buffer *buffer, const GtidSet *set) {
    _cleanup_buffer_ Buffer servers = {};
    uint64_t count = 0;
    bool tagged = false;

    for (size_t i = 0; i < set->count; i++)
        tagged = tagged || !isempty(source_tag(set->ranges[i].source));

    for (size_t begin = 0, end = 0; begin < set->count; begin = end) {
        const char *source = set->ranges[begin].source;

        while (end < set->count && strcmp(set->ranges[end].source, source) == 0)
            end++;

        count++;
        append_uuid(&servers, source);
        if (tagged) {
            append_number(&servers, strlen(source_tag(source)) << 1, 1); /* a variable-width integer */
            buffer_puts(&servers, source_tag(source));
        }
        append_number(&servers, end - begin, 8);
        for (size_t i = begin; i < end; i++) {
            append_number(&servers, set->ranges[i].first, 8);
            append_number(&servers, set->ranges[i].last + 1, 8);
        }
    }

    append_number(buffer, 8 + servers.size, 4);
    append_number(buffer, tagged ? SET_FORMAT_TAGGED << 56 | count << 8 | SET_FORMAT_TAGGED : count, 8);
    buffer_append(buffer, servers.data, servers.size);
}

static int request_stream(Sql *sql, const GtidSet *known, usec_t heartbeat, uint32_t server_id,
                          Error *error) {
    _cleanup_buffer_ Buffer request = {};

    /* A server reads either the source_ or the master_ variables, depending on its version. */
    int r = sql_run(sql, error,
                    "SET @source_binlog_checksum = 'CRC32', @master_binlog_checksum = 'CRC32', "
                    "@source_heartbeat_period = %" PRIu64 ", @master_heartbeat_period = %" PRIu64,
                    heartbeat * 1000, heartbeat * 1000);
    if (r < 0)
        return r;

    append_number(&request, FLAG_THROUGH_GTID, 2);
    append_number(&request, server_id, 4);
    append_number(&request, 0, 4); /* the length of a binlog file's name: none is given */
    append_number(&request, BINLOG_MAGIC_SIZE, 8);
    append_set(&request, known);
    return sql_send_command(sql, COMMAND_DUMP_GTID, request.data, request.size, error);
}

int binlog_stream_start(Sql *sql, const GtidSet *known, usec_t heartbeat, Error *error) {
    return request_stream(sql, known, heartbeat, SERVER_ID_NON_MEMBER, error);
}

/* The server does not wait for a reader with the ID 0, and ends no other reader's stream for it. */
int binlog_stream_start_finite(Sql *sql, const GtidSet *known, usec_t heartbeat, Error *error) {
    return request_stream(sql, known, heartbeat, 0, error);
}

int binlog_stream_next(Sql *sql, const uint8_t **ret, size_t *ret_size, Error *error) {
    const uint8_t *packet;
    size_t size;

    int r = sql_read_packet(sql, &packet, &size, error);
    if (r < 0)
        return r;
    if (size <= BINLOG_HEADER_SIZE && packet[0] == PACKET_END)
        return error_set(error, -ENODATA, "the server has stopped sending its binlog");
    if (size <= BINLOG_HEADER_SIZE || packet[0] != 0)
        return error_set(error, -ECONNRESET, "the server has stopped sending its binlog");

    *ret = packet + 1;
    *ret_size = size - 1;
    return 0;
}
