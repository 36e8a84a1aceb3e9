/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/verbs/job.h"

#include "client/job.h"
#include "lib/base/text.h"

int job_await(Transport *transport, Wait *wait, const char *kind, const char *name, Json **ret,
              Error *error) {
    for (;;) {
        _cleanup_json_ Json *job = NULL;

        int r = transport->ops->get_job(transport, kind, name, &job, error);
        if (r >= 0 && streq(json_get_string(job, "phase"), "Failed"))
            return error_set(error, -EIO, "%s has failed (%s): %s", wait->what,
                             strempty(json_get_string(job, "reason")),
                             strempty(json_get_string(job, "message")));
        if (r >= 0 && job_view_has_ended(job)) {
            *ret = TAKE_PTR(job);
            return 0;
        }

        wait_note(wait, json_get_string(job, "message"));
        r = wait_pause(wait, r, error);
        if (r < 0)
            return r;
    }
}
