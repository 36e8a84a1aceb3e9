/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The addresses at which members may be. There is no I/O here.
 *
 * DNS and the members each name some addresses, and either may be out of date or out of reach. So the book
 * holds all that any of them has named lately. While none of them can give a whole list, the caller forgets
 * nothing, since the old addresses are then the only way back to the cluster. */

#include "topology/record.h"

/* Room for every member in both families, and for some addresses that are out of date. */
#define ADDRESSES_MAX 32
#define ADDRESS_FORGET_USEC (30 * USEC_PER_SEC)

typedef struct AddressEntry {
    char address[ADDRESS_SIZE]; /* empty in an unused entry */
    usec_t named_at;
} AddressEntry;

/* Starts zeroed. An address keeps its index until it is forgotten. */
typedef struct AddressBook {
    AddressEntry entries[ADDRESSES_MAX];
} AddressBook;

/* Ignores anything but an IP address. In a full book, the address replaces the one that has gone unnamed for
 * longest, unless all were named at `now`. */
void address_book_name(AddressBook *book, const char *address, usec_t now);

void address_book_forget_unnamed(AddressBook *book, usec_t now);
