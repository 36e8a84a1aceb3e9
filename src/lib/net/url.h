/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Parsing and building URLs. The caller owns all results. */

#include "lib/base/buffer.h"
#include "lib/base/error.h"

typedef struct Url {
    bool tls;
    char *host; /* without brackets */
    unsigned port;
    char *path; /* without a trailing slash, so often empty */
} Url;

/* Parses an http:// or https:// URL. Returns -EINVAL if it has a user, a query or a fragment. */
int url_parse(const char *text, Url *ret, Error *error);
void url_done(Url *url);
#define _cleanup_url_ _cleanup_(url_done)

/* Percent-encodes all but letters, digits and "-._~". */
char *url_escape(const char *s) _returns_nonnull_;

/* Appends ?name=value or &name=value, unless the value is NULL or empty. */
void url_add_query(Buffer *url, const char *name, const char *value);

/* host:port, with brackets around an IPv6 address. */
char *url_authority(const char *host, unsigned port) _returns_nonnull_;

/* Parses a server's listen address, [ADDRESS]:PORT. *ret_host is NULL if the address is left out. */
int listen_address_parse(const char *text, char **ret_host, uint16_t *ret_port, Error *error);
