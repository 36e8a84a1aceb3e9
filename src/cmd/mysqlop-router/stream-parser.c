/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-router/stream-parser.h"

#include "lib/base/text.h"

void stream_parser_done(StreamParser *parser) {
    buffer_done(&parser->unread);
    parser->part = STREAM_STATUS;
}

void stream_parser_feed(StreamParser *parser, const char *data, size_t size) {
    buffer_append(&parser->unread, data, size);
}

static int parse_line(StreamParser *parser, const char *line, size_t size, Announcement *ret, Error *error) {
    _cleanup_json_ Json *json = NULL;

    if (parser->part == STREAM_STATUS) {
        if (!text_skip_prefix(line, "HTTP/1.0 200") && !text_skip_prefix(line, "HTTP/1.1 200"))
            return error_set(error, -EPROTO, "it answers with '%.40s'", line);
        parser->part = STREAM_HEADER;
        return 0;
    }

    if (size == 0)
        parser->part = STREAM_BODY;
    if (size == 0 || parser->part == STREAM_HEADER)
        return 0;

    int r = json_parse(line, size, &json, error);
    if (r < 0)
        return error_wrap(error, r, "cannot read the announcement");

    r = announcement_from_json(json, ret, error);
    return r < 0 ? r : 1;
}

int stream_parser_next(StreamParser *parser, Announcement *ret, Error *error) {
    Buffer *unread = &parser->unread;
    int r = 0;

    while (r == 0 && unread->size > 0) {
        const char *newline = memchr(unread->data, '\n', unread->size);
        size_t length = newline ? (size_t) (newline - unread->data) : unread->size;

        if (length > STREAM_LINE_MAX)
            return error_set(error, -EMSGSIZE, "a line is longer than %zu bytes", STREAM_LINE_MAX);
        if (!newline)
            break;

        size_t size = length > 0 && newline[-1] == '\r' ? length - 1 : length;
        unread->data[size] = 0;
        r = parse_line(parser, unread->data, size, ret, error);
        buffer_consume(unread, length + 1);
    }
    return r;
}
