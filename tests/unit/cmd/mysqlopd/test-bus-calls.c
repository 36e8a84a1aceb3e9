/* SPDX-License-Identifier: Apache-2.0 */
#include <sys/socket.h>

#include "cmd/mysqlopd/dbus/internal.h"
#include "lib/base/alloc.h"
#include "unit/unit.h"

/* A change arrives on this connection. NULL if it is refused. */
static BusCall *call_arrive(BusService *service, unsigned connection) {
    _cleanup_(sd_bus_message_unrefp) sd_bus_message *message = NULL;
    _cleanup_(sd_bus_error_free) sd_bus_error error = SD_BUS_ERROR_NULL;
    _cleanup_free_ char *sender = xasprintf(":1.%u", connection);
    BusCall *call = NULL;

    ck_assert_int_ge(sd_bus_message_new_method_call(service->bus, &message, NULL, "/", NULL, "Change"), 0);
    ck_assert_int_ge(sd_bus_message_set_sender(message, sender), 0);
    if (bus_call_new(service, message, BUS_STAGE_IDENTIFYING, NULL, &call, &error) < 0)
        ck_assert_str_eq(error.name, SD_BUS_ERROR_LIMITS_EXCEEDED);
    return call;
}

static bool call_reaches(BusService *service, unsigned connection, uint32_t uid, BusStage stage) {
    BusCall *call = call_arrive(service, connection);

    ck_assert_ptr_nonnull(call);
    call->uid = uid;
    return bus_call_advance(call, stage);
}

START_TEST(one_users_changes_leave_room_for_anothers) {
    unsigned waiting = 0, consenting = 0, changing = 0;
    BusService service = {};
    int sockets[2];

    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets), 0);
    ck_assert(sd_bus_new(&service.bus) >= 0 && sd_bus_set_fd(service.bus, sockets[0], sockets[0]) >= 0 &&
              sd_bus_start(service.bus) >= 0);

    /* As many connections as a system bus gives one user. */
    for (unsigned i = 0; i < 256 * 40; i++)
        waiting += call_arrive(&service, i / 40) != NULL;
    for (unsigned i = 0; i < 40; i++) {
        consenting += call_reaches(&service, 1000, 1000, BUS_STAGE_CONSENTING);
        changing += call_reaches(&service, 1000, 1000, BUS_STAGE_CHANGING);
    }
    ck_assert(waiting == 32 + 255 && consenting == 4 && changing == 16);

    ck_assert(call_reaches(&service, 1001, 1001, BUS_STAGE_CONSENTING));
    ck_assert(call_reaches(&service, 1002, 0, BUS_STAGE_CHANGING));

    for (unsigned i = 2000; call_arrive(&service, i); i++)
        waiting++;
    ck_assert_uint_eq(waiting, 4096);

    while (!LIST_EMPTY(&service.calls))
        bus_call_free(LIST_FIRST(&service.calls));
    sd_bus_close_unref(service.bus);
    close(sockets[1]);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, one_users_changes_leave_room_for_anothers);
}
