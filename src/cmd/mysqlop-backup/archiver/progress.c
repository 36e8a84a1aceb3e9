/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/archiver/progress.h"

#include "cmd/mysqlop-backup/format/window.h"
#include "cmd/mysqlop-backup/store/archiver-client.h"
#include "lib/base/text.h"

#define WAIT_USEC (15 * USEC_PER_SEC)
#define POLL_USEC (250 * USEC_PER_MSEC)

int catalog_load_current(const Config *config, Store *store, const char *source_id, usec_t time, Catalog *ret,
                         Error *error) {
    _cleanup_gtid_set_ GtidSet archived = {};
    usec_t deadline = clock_monotonic(), until = 0;

    /* There is no point in waiting for a time that will still be in the future when the wait ends. */
    if (time < clock_realtime() + WAIT_USEC)
        deadline += WAIT_USEC;

    for (;; usleep(POLL_USEC)) {
        _cleanup_json_ Json *status = archiver_try_request(config, "GET", ARCHIVER_PATH_PROGRESS);

        /* No archiver has answered, or it archives another source. */
        if (!streq(json_get_string(status, "sourceID"), source_id))
            break;
        if (gtids_from_json(json_get(status, "archivedGTIDs"), &archived))
            time_from_json(json_get(status, "archivedUntil"), &until);
        if (until >= time || streq(json_get_string(status, "state"), "Stalled") ||
            clock_monotonic() >= deadline)
            break;
    }

    int r = catalog_load(store, source_id, ret, error);
    if (r < 0)
        return r;

    catalog_add_progress(ret, &archived, until);
    return 0;
}
