/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Finds the members, listens to them, and keeps the routes up to date.
 *
 * Addresses come from the state file, from DNS and from the announcements, and each gets a link. Every
 * announcement leads to a decision at once. The links are added and removed by a timer, which a new
 * announcement or lookup brings forward. */

#include "cmd/mysqlop-router/routes.h"
#include "lib/base/notifier.h"

typedef struct Members Members;

/* The strings must outlive the Members. */
typedef struct MembersOptions {
    const char *name; /* resolves to the members' addresses */
    const char *ca_file;
    const char *state_directory;
} MembersOptions;

/* The notifier is called after each decision. */
int members_new(sd_event *event, const MembersOptions *options, Notifier notifier, Members **ret);
void members_free(Members *members);

const Routes *members_routes(const Members *members);
