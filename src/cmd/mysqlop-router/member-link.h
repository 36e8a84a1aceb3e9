/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Keeps a stream of announcements open from the agent at one address, and connects again whenever it ends.
 *
 * This uses OpenSSL directly, because libcurl and the libraries that it loads would take a sixth of the
 * router's memory. Little of HTTP is needed: the response to an HTTP/1.0 request is never chunked, so all
 * that follows its header is the lines themselves. */

#include "cmd/mysqlop-router/routes.h"
#include "lib/base/notifier.h"

typedef struct MemberLink MemberLink;

/* The address is numeric. The CA's file is read for each handshake, and its name must outlive the link. The
 * notifier is called when the observation has changed, and must not free the link. */
int member_link_new(sd_event *event, const char *address, const char *ca_file, Notifier notifier,
                    MemberLink **ret);
void member_link_free(MemberLink *link);

const MemberObservation *member_link_observation(const MemberLink *link);
