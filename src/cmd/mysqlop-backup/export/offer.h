/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* How the verb export offers its mysqld to the verb dump, which is another process in the same container.
 *
 * The offer is a file in /tmp that only their user can read, and that appears once the data is ready. A dump
 * renews the file's time whenever it makes progress, from which export tells when nobody wants the data any
 * more. */

#include "lib/base/clock.h"
#include "lib/base/error.h"

#define OFFER_ACCOUNT "mysqlop-export"

/* It owns its strings. */
typedef struct Offer {
    char *socket;
    char *password;    /* of OFFER_ACCOUNT; hexadecimal digits */
    char *description; /* which data this is, as one line */
    char *doubt;       /* a sentence on why it may be wrong, or NULL */
} Offer;

void offer_done(Offer *offer);
#define _cleanup_offer_ _cleanup_(offer_done)

int offer_publish(const Offer *offer, Error *error);
void offer_withdraw(void);

/* -ENOENT while there is none. */
int offer_read(Offer *ret, Error *error);

/* The path of an option file with which MySQL's own clients log in. The caller frees it. */
char *offer_option_file(void);

void offer_renew(void);

/* The time of the latest renewal on the real-time clock, or 0 if there is no offer. Only its changes mean
 * anything, since that clock may be set. */
usec_t offer_renewed_at(void);
