/* SPDX-License-Identifier: Apache-2.0 */
#include <arpa/inet.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/net/silent-peers.h"
#include "unit/unit.h"

static const struct {
    const char *address;
    unsigned state, retransmissions, probes;
    const char *expected;
} sockets[] = {
    {"10.244.1.2", 1, 5, 0, "10.244.1.2:37524"},
    {"10.244.1.2", 1, 0, 3, "10.244.1.2:37524"},
    {"::ffff:10.244.1.2", 1, 15, 0, "10.244.1.2:37524"},
    {"fd00:10:244::a02", 1, 0, 100, "fd00:10:244::a02:37524"},
    {"10.244.1.2", 1, 4, 2, ""},
    {"10.244.1.2", 2, 6, 0, ""}, /* still connecting */
};

START_TEST(only_an_established_peer_that_has_missed_enough_is_silent) {
    bool v6 = strchr(sockets[_i].address, ':');
    uint32_t words[4] = {};

    ck_assert_int_eq(inet_pton(v6 ? AF_INET6 : AF_INET, sockets[_i].address, words), 1);
    _cleanup_free_ char *address = xasprintf("%08X%08X%08X%08X", words[0], words[1], words[2], words[3]);
    _cleanup_free_ char *text = xasprintf(
        "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode\n"
        "   0: 0503F40A:0CEA %.*s:9294 %02X 00000000:00000000 02:000000C8 %08X   999 %8u 71234 2\n"
        "   1: cut short\n",
        v6 ? 32 : 8, address, sockets[_i].state, sockets[_i].retransmissions, sockets[_i].probes);
    _cleanup_(fclosep) FILE *table = fmemopen(text, strlen(text), "r");
    _cleanup_strv_ char **peers = NULL;

    silent_peers_parse(table, &peers);
    _cleanup_free_ char *joined = strv_join(peers, " ");
    ck_assert_str_eq(joined, sockets[_i].expected);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, only_an_established_peer_that_has_missed_enough_is_silent, 0,
                        ELEMENTSOF(sockets));
}
