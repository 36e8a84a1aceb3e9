/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/replication/readers.h"

#include <sys/statvfs.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "mysql/server/paths.h"
#include "mysql/server/sessions.h"

#define PERIOD_USEC (250 * USEC_PER_MSEC)
#define STALE_USEC (30 * USEC_PER_SEC)
#define BLOCKED_USEC USEC_PER_SEC
#define ROOM_MIN (32 * MIB)

typedef struct Round {
    char password[PASSWORD_SIZE];
    bool ends_idle;
    bool includes_newer; /* sessions than the last round did */
    bool finds_blocker;
    bool switchover_waits;
    uint64_t relay_size;

    Sql *sql;
    uint64_t newest;

    int result;
    Error error;
    char *blocker;
} Round;

struct Readers {
    Worker *worker;
    usec_t started_at;
    usec_t in_service_at; /* when the replica was last behind the read-only Service */
    usec_t included_at;   /* when the sessions to close were last counted */
    char *blocker;
    bool failed;
};

static int end_idle_sessions(Round *round) {
    if (round->includes_newer) {
        int r = sessions_read_newest(round->sql, &round->newest, &round->error);
        if (r < 0)
            return r;
    }

    int r = sessions_end_idle(round->sql, round->newest, &round->error);
    if (r > 0)
        log_notice("Closed %d idle connections, since this replica is out of the read-only Service.", r);
    return r;
}

/* Applying them writes as much again to the binlog, so they may take half of the room that they have. */
static bool relay_logs_fill_disk(uint64_t size) {
    struct statvfs st;

    return statvfs(PATH_DATA, &st) == 0 && (uint64_t) st.f_bavail * st.f_frsize < MAX(size, ROOM_MIN);
}

static int handle_blocker(Round *round) {
    int r = sessions_describe_blocker(round->sql, &round->blocker, &round->error);
    if (r < 0 || !round->blocker)
        return r;
    if (!round->switchover_waits && !relay_logs_fill_disk(round->relay_size))
        return 0;

    log_warning("Ending %s that the applier needs: %s.", round->blocker,
                round->switchover_waits ? "a switchover waits for this replica"
                                        : "the relay logs are about to fill the disk");
    return sessions_end_blockers(round->sql, &round->error);
}

static void round_run(void *job) {
    Round *round = job;
    SqlLogin login = local_login(round->password);

    free(TAKE_PTR(round->blocker));
    round->result = sql_ensure(&login, &round->sql, &round->error);
    if (round->result >= 0 && round->ends_idle)
        round->result = end_idle_sessions(round);
    if (round->result >= 0 && round->finds_blocker)
        round->result = handle_blocker(round);
}

static void round_done(void *job, void *userdata) {
    Round *round = job;
    Readers *readers = ((Agent *) userdata)->readers;

    if (round->result < 0 && !readers->failed)
        log_warning("Cannot look at the clients' sessions: %s", error_message(&round->error, round->result));
    readers->failed = round->result < 0;
    text_replace(&readers->blocker, round->blocker);
}

static void round_destroy(void *job) {
    Round *round = job;

    sql_free(round->sql);
    error_done(&round->error);
    free(round->blocker);
    free(round);
}

static const WorkerType round_type = {round_run, round_done, round_destroy};

/* Kubernetes takes a pod out that is not ready, and the daemon one whose label it changes. A replica that
 * hears neither the daemon nor the primary has to assume that it is the one that is cut off. */
static bool is_in_service(const Agent *agent) {
    if (!reporter_is_ready(agent))
        return false;
    return listener_has_daemon(&agent->listener) ? !agent->unreadable : !agent->member.silent;
}

void readers_update(Agent *agent) {
    const Server *server = &agent->member.server;

    if (server->state != SERVER_RUNNING || server->access != ACCESS_READS) {
        readers_free(TAKE_PTR(agent->readers));
        return;
    }

    if (!agent->readers) {
        agent->readers = new0(Readers, 1);
        agent->readers->in_service_at = agent->now;
    }

    Readers *readers = agent->readers;
    if (is_in_service(agent))
        readers->in_service_at = agent->now;

    Round *round = agent_idle_job(agent, &round_type, sizeof(Round), &readers->worker);
    if (!round || agent_since(agent, readers->started_at) < PERIOD_USEC)
        return;

    /* A connection that is made all the same, such as straight to the pod, gets 30 s at most. */
    round->ends_idle = agent_since(agent, readers->in_service_at) >= STALE_USEC;
    round->includes_newer = round->ends_idle && agent_since(agent, readers->included_at) >= STALE_USEC;
    if (round->includes_newer)
        readers->included_at = agent->now;

    round->finds_blocker = agent->monitor.lag >= BLOCKED_USEC;
    round->switchover_waits = agent->switchover_waits && listener_has_daemon(&agent->listener);
    round->relay_size = agent->monitor.status.relay_size;

    /* It connects ahead of need, since clients that pile up behind a lock may take every connection. */
    if (round->sql && !round->ends_idle && !round->finds_blocker && !readers->blocker)
        return;

    memcpy(round->password, agent->supervisor.password, sizeof(round->password));
    readers->started_at = agent->now;
    worker_start(readers->worker);
}

void readers_free(Readers *readers) {
    if (!readers)
        return;
    worker_free(readers->worker);
    free(readers->blocker);
    free(readers);
}

const char *readers_blocker(const Readers *readers) {
    return readers ? readers->blocker : NULL;
}
