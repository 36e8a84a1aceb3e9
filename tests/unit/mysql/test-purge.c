/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/quantity.h"
#include "mysql/binlog/purge.h"
#include "unit/unit.h"

/* Each case has ten binlog files of the same size. All sizes are in MiB. */
static const struct {
    uint64_t binlog_size, available;
    size_t keep, count;
    bool urgent;
    uint64_t file_size;
} disks[] = {
    {100, 100000, 10, 0, false, 128}, {100, 1000, 10, 0, false, 64}, {100, 600, 10, 2, false, 64},
    {100, 600, 1, 1, false, 64},      {100, 0, 0, 3, true, 32},      {100, 0, 10, 5, true, 32},
    {1, 0, 10, 0, true, 4},
};

START_TEST(binlogs_take_half_of_the_room) {
    uint64_t sizes[10];

    ARRAY_FOREACH (size, sizes, ELEMENTSOF(sizes))
        *size = disks[_i].binlog_size * MIB;

    Purge purge = purge_decide(&(BinlogList){NULL, sizes, ELEMENTSOF(sizes)}, disks[_i].available * MIB,
                               disks[_i].keep);
    ck_assert_uint_eq(purge.count, disks[_i].count);
    ck_assert(purge.urgent == disks[_i].urgent);
    ck_assert_uint_eq(purge.file_size, disks[_i].file_size * MIB);
}
END_TEST

START_TEST(the_binlog_in_use_stays) {
    ck_assert_uint_eq(purge_decide(&(BinlogList){NULL, (uint64_t[]){MIB, GIB}, 2}, 0, 2).count, 1);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, binlogs_take_half_of_the_room, 0, ELEMENTSOF(disks));
    tcase_add_test(tests, the_binlog_in_use_stays);
}
