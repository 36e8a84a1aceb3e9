/* SPDX-License-Identifier: Apache-2.0 */
#include <sys/socket.h>

#include "cmd/mysqlopd/dbus/call.h"
#include "lib/base/alloc.h"
#include "unit/unit.h"

static sd_bus *bus;
static BusCallList *calls;

/* Simulates a change that arrives from this connection. Returns NULL if it is refused. */
static BusCall *call_arrive(unsigned connection) {
    _cleanup_(sd_bus_message_unrefp) sd_bus_message *message = NULL;
    _cleanup_(sd_bus_error_free) sd_bus_error error = SD_BUS_ERROR_NULL;
    _cleanup_free_ char *sender = xasprintf(":1.%u", connection);
    BusCall *call = NULL;

    ck_assert_int_ge(sd_bus_message_new_method_call(bus, &message, NULL, "/", NULL, "Change"), 0);
    ck_assert_int_ge(sd_bus_message_set_sender(message, sender), 0);
    if (bus_call_new(calls, message, BUS_STAGE_IDENTIFYING, NULL, &call, &error) < 0)
        ck_assert_str_eq(error.name, SD_BUS_ERROR_LIMITS_EXCEEDED);
    return call;
}

static bool call_reaches(unsigned connection, uint32_t uid, BusStage stage) {
    BusCall *call = call_arrive(connection);

    ck_assert_ptr_nonnull(call);
    bus_call_set_caller(call, uid);
    return bus_call_advance(call, stage);
}

START_TEST(one_users_changes_leave_room_for_anothers) {
    unsigned waiting = 0, authorizing = 0, changing = 0;
    int sockets[2];

    calls = bus_call_list_new(false);
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets), 0);
    ck_assert(sd_bus_new(&bus) >= 0 && sd_bus_set_fd(bus, sockets[0], sockets[0]) >= 0 &&
              sd_bus_start(bus) >= 0);

    /* As many connections as a system bus gives one user. */
    for (unsigned i = 0; i < 256 * 40; i++)
        waiting += call_arrive(i / 40) != NULL;
    for (unsigned i = 0; i < 40; i++) {
        authorizing += call_reaches(1000, 1000, BUS_STAGE_AUTHORIZING);
        changing += call_reaches(1000, 1000, BUS_STAGE_CHANGING);
    }
    ck_assert(waiting == 32 + 255 && authorizing == 4 && changing == 16);

    ck_assert(call_reaches(1001, 1001, BUS_STAGE_AUTHORIZING));
    ck_assert(call_reaches(1002, 0, BUS_STAGE_CHANGING));

    for (unsigned i = 2000; call_arrive(i); i++)
        waiting++;
    ck_assert_uint_eq(waiting, 4096);

    bus_call_list_free(calls);
    sd_bus_close_unref(bus);
    close(sockets[1]);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, one_users_changes_leave_room_for_anothers);
}
