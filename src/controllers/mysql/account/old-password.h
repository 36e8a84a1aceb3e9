/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The password that a MySQLUser had before its present one, and that stays valid for a while.
 *
 * The connection Secret is the only record of it, so it outlasts the daemon. The Secret's URI has the last
 * password that MySQL has accepted, even after somebody has edited the key `password`. While the wanted
 * password differs from that, a change is under way, and the URI's is the old one. The write that brings the
 * URI up to date also stores the old password under a key of its own, and the time in an annotation. */

#include "api/names.h"
#include "lib/base/clock.h"
#include "lib/base/json.h"

#define ANNOTATION_PASSWORD_CHANGED API_GROUP "/password-changed"

typedef struct OldPassword {
    char *text;        /* NULL if there is none */
    usec_t changed_at; /* on the real-time clock; 0 while the change is under way */
} OldPassword;

void old_password_done(OldPassword *old);

/* Both take the connection Secret, which may be NULL. */
char *applied_password_find(Json *secret);
OldPassword old_password_find(Json *secret, const char *password);

/* Forgets the password if its time is up. */
void old_password_expire(OldPassword *old, usec_t lifetime, usec_t now);
