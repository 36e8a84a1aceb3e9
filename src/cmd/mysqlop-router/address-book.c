/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-router/address-book.h"

#include <arpa/inet.h>

#include "lib/base/text.h"

/* One IPv6 address has many spellings. */
static bool normalize(const char *address, char ret[static ADDRESS_SIZE]) {
    int family = strchr(address, ':') ? AF_INET6 : AF_INET;
    struct in6_addr binary;

    return inet_pton(family, address, &binary) > 0 && inet_ntop(family, &binary, ret, ADDRESS_SIZE);
}

void address_book_name(AddressBook *book, const char *address, usec_t now) {
    AddressEntry named = {.named_at = now}, *oldest = book->entries;

    if (!normalize(strempty(address), named.address))
        return;

    ARRAY_FOREACH (entry, book->entries, ADDRESSES_MAX) {
        if (streq(entry->address, named.address)) {
            entry->named_at = now;
            return;
        }
        if (entry->named_at < oldest->named_at)
            oldest = entry;
    }

    if (oldest->named_at < now)
        *oldest = named;
}

void address_book_forget_unnamed(AddressBook *book, usec_t now) {
    ARRAY_FOREACH (entry, book->entries, ADDRESSES_MAX)
        if (time_since(now, entry->named_at) >= ADDRESS_FORGET_USEC)
            *entry = (AddressEntry){};
}
