/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Takes the announcements out of an agent's HTTP/1.0 response, as its bytes arrive. */

#include "lib/base/buffer.h"
#include "protocol/announcement.h"

#define STREAM_LINE_MAX ((size_t) 16 * 1024)

typedef enum StreamPart {
    STREAM_STATUS,
    STREAM_HEADER,
    STREAM_BODY,
} StreamPart;

/* Starts zeroed. */
typedef struct StreamParser {
    StreamPart part;
    Buffer unread;
} StreamParser;

void stream_parser_done(StreamParser *parser);

void stream_parser_feed(StreamParser *parser, const char *data, size_t size);

/* Returns 1 and replaces what *ret held, or 0 if more bytes are needed. After an error the stream is of no
 * further use. */
int stream_parser_next(StreamParser *parser, Announcement *ret, Error *error);
