/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Pieces of URLs. The results belong to the caller. */

#include "lib/base/buffer.h"
#include "lib/base/error.h"

typedef struct Url {
    bool tls;
    char *host; /* without brackets */
    unsigned port;
    char *path; /* without a slash at its end, so often empty */
} Url;

/* An http:// or https:// address with no user, query or fragment. */
int url_parse(const char *text, Url *ret, Error *error);
void url_done(Url *url);
#define _cleanup_url_ _cleanup_(url_done)

/* Percent-encodes all but letters, digits and "-._~". */
char *url_escape(const char *s) _returns_nonnull_;

/* Appends ?name=value or &name=value, unless the value is NULL or empty. */
void url_add_query(Buffer *url, const char *name, const char *value);

/* host:port, with brackets around an IPv6 address. */
char *url_authority(const char *host, unsigned port) _returns_nonnull_;

/* [ADDRESS]:PORT, as a server is told where to listen. The host is NULL where there is none. */
int listen_address_parse(const char *text, char **ret_host, uint16_t *ret_port, Error *error);
