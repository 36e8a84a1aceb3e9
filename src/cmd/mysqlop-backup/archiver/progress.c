/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/archiver/progress.h"

#include "cmd/mysqlop-backup/format/window.h"
#include "cmd/mysqlop-backup/store/archiver-client.h"
#include "lib/base/text.h"

#define PATIENCE_USEC (15 * USEC_PER_SEC)
#define POLL_USEC (250 * USEC_PER_MSEC)

int catalog_load_current(const Config *config, Store *store, const char *source_id, usec_t time, Catalog *ret,
                         Error *error) {
    usec_t deadline = clock_monotonic() + (time < clock_realtime() + PATIENCE_USEC ? PATIENCE_USEC : 0),
           until = 0;
    _cleanup_gtid_set_ GtidSet archived = {};

    for (;; usleep(POLL_USEC)) {
        _cleanup_json_ Json *status = archiver_try_request(config, "GET", ARCHIVER_PATH_PROGRESS);

        if (!streq(json_get_string(status, "sourceID"), source_id))
            break;
        if (gtids_from_json(json_get(status, "archivedGTIDs"), &archived))
            time_from_json(json_get(status, "archivedUntil"), &until);
        if (until >= time || streq(json_get_string(status, "state"), "Stalled") ||
            clock_monotonic() >= deadline)
            break;
    }

    int r = catalog_load(store, source_id, ret, error);
    if (r >= 0)
        catalog_add_progress(ret, &archived, until);
    return r;
}
