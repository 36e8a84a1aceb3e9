/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/snapshot/bandwidth.h"

#include <pthread.h>
#include <semaphore.h>

#include "cmd/mysqlop-backup/store/archiver-client.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define PERIOD_SECONDS 2 /* as often as a busy archiver stores a segment */
#define TIMEOUT_SECONDS 3

struct BandwidthShare {
    ArchiverClient client;
    bool failing;
    sem_t stop;
    pthread_t thread;
};

static int ask_archiver(ArchiverClient *client, uint64_t *ret, Error *error) {
    _cleanup_transfer_ Transfer transfer = {"POST", .timeout = TIMEOUT_SECONDS};

    int r = archiver_client_request(client, ARCHIVER_PATH_BANDWIDTH, &transfer, error);
    if (r < 0)
        return r;

    r = text_to_u64(transfer.answer.data, ret);
    return r < 0 ? error_set(error, r, "its answer is not a number") : 0;
}

static void renew(BandwidthShare *share) {
    _cleanup_error_ Error error = {};
    uint64_t rate = 0;

    int r = ask_archiver(&share->client, &rate, &error);
    if (r >= 0)
        throttle_borrow(share->client.config->throttle, rate, clock_monotonic());
    else if (!share->failing)
        log_notice("Cannot share the bandwidth with the archiver: %s", error_message(&error, r));
    share->failing = r < 0;
}

static void *renew_until_stopped(void *userdata) {
    BandwidthShare *share = userdata;

    for (;;) {
        struct timespec deadline;

        clock_gettime(CLOCK_MONOTONIC, &deadline);
        deadline.tv_sec += PERIOD_SECONDS;
        if (sem_clockwait(&share->stop, CLOCK_MONOTONIC, &deadline) == 0)
            return NULL;
        renew(share);
    }
}

static void release(BandwidthShare *share) {
    archiver_client_done(&share->client);
    sem_destroy(&share->stop);
    free(share);
}

int bandwidth_share_new(const Config *config, BandwidthShare **ret, Error *error) {
    if (!config->throttle || !config->archiver || !json_get(config->store, "s3")) {
        *ret = NULL;
        return 0;
    }

    BandwidthShare *share = new0(BandwidthShare, 1);
    share->client = (ArchiverClient){config, {.attempts = 1}};
    sem_init(&share->stop, 0, 0);
    renew(share);

    int r = -pthread_create(&share->thread, NULL, renew_until_stopped, share);
    if (r < 0) {
        release(share);
        return error_wrap(error, r, "cannot start a thread");
    }

    *ret = share;
    return 0;
}

void bandwidth_share_free(BandwidthShare *share) {
    if (!share)
        return;
    sem_post(&share->stop);
    pthread_join(share->thread, NULL);
    release(share);
}
