/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/kube/server-choice.h"

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

/* This read needs etcd, and whoever knows the servers' addresses has the right to it. /readyz would not do:
 * for some seconds it repeats its last result while etcd does not answer. */
#define PROBE_PATH \
    "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices?fieldSelector=metadata.name%3Dkubernetes"

#define PROBE_TIMEOUT (3 * USEC_PER_SEC)
#define PROBE_OVERDUE (500 * USEC_PER_MSEC) /* after the first server has been found ready */
#define ROUND_PAUSE (250 * USEC_PER_MSEC)
#define ROUND_PERIOD_AWAY (5 * USEC_PER_SEC)
#define SOUND_ROUNDS_TO_RETURN 4

struct ServerChoice {
    sd_event *event;
    KubeConnection *connection;
    void (*on_moved)(bool failed, void *userdata);
    void *userdata;
    char **addresses;

    ProbeRound round;          /* its count is 0 between rounds */
    char *probed[SERVERS_MAX]; /* NULL for home */
    HttpRequest *probes[SERVERS_MAX];
    sd_event_source *timer; /* makes the round overdue, or begins the next */
    usec_t not_before;
    unsigned sound_rounds; /* in a row, in which home was sound */
};

/* The first server from this index on that has this health, or -ENOENT. */
static int round_find(const ProbeRound *round, int from, ServerHealth health) {
    for (int i = from; i < round->count; i++)
        if (round->health[i] == health)
            return i;
    return -ENOENT;
}

static bool round_is_sound(const ProbeRound *round, int server) {
    if (server == 0 && round->balanced)
        for (int i = 1; i < round->count; i++)
            if (round->health[i] != SERVER_HEALTH_READY)
                return false;
    return round->health[server] == SERVER_HEALTH_READY;
}

int probe_round_decide(const ProbeRound *round) {
    bool pending = round_find(round, 0, SERVER_HEALTH_PENDING) >= 0;
    bool unusable = round->health[round->current] == SERVER_HEALTH_UNUSABLE;

    if (round->current == 0 && round_is_sound(round, 0))
        return 0;
    if (pending && !round->overdue && !unusable)
        return -EAGAIN;
    if (round_is_sound(round, round->current))
        return round->current;

    int best = round_is_sound(round, 0) ? 0 : round_find(round, 1, SERVER_HEALTH_READY);
    if (best < 0)
        best = round_find(round, 0, SERVER_HEALTH_READY);

    /* To wait at a server that answers saves time once etcd has a leader again. */
    if (best < 0 && unusable)
        best = round_find(round, 0, SERVER_HEALTH_UNREADY);
    if (best >= 0)
        return best;
    return pending ? -EAGAIN : round->current;
}

static int on_timer(sd_event_source *source, usec_t now, void *userdata);

static void choice_cancel_round(ServerChoice *choice) {
    for (int i = 0; i < choice->round.count; i++) {
        http_request_free(TAKE_PTR(choice->probes[i]));
        free(TAKE_PTR(choice->probed[i]));
    }
    choice->round = (ProbeRound){};
}

static void choice_decide(ServerChoice *choice) {
    const ProbeRound round = choice->round;

    int next = probe_round_decide(&round);
    if (next < 0)
        return;

    bool failed = next != round.current;
    choice->sound_rounds = round.current != 0 && round_is_sound(&round, 0) ? choice->sound_rounds + 1 : 0;
    if (choice->sound_rounds >= SOUND_ROUNDS_TO_RETURN)
        next = 0;

    /* Without the right to read the addresses no probe succeeds, and a detour would never end. */
    if (!choice->addresses && round.health[next] == SERVER_HEALTH_UNUSABLE)
        next = 0;

    _cleanup_free_ char *address = TAKE_PTR(choice->probed[next]);
    choice_cancel_round(choice);
    choice->not_before = clock_monotonic() + ROUND_PAUSE;
    timer_arm(choice->event, &choice->timer, next == 0 ? USEC_INFINITY : ROUND_PERIOD_AWAY, on_timer, choice);
    if (next == round.current)
        return;

    _cleanup_free_ char *before = xstrdup(kube_connection_server(choice->connection));
    kube_connection_set_detour(choice->connection, address);
    if (failed)
        log_notice("Moving to the API server at %s, since %s is in trouble.",
                   kube_connection_server(choice->connection), before);
    else
        log_notice("Returning to the API server at %s.", kube_connection_server(choice->connection));
    choice->on_moved(failed, choice->userdata);
}

static ServerHealth health_of(const HttpResponse *response) {
    if (response->result == -ETIMEDOUT) /* after it has accepted the connection */
        return SERVER_HEALTH_UNREADY;
    if (response->result < 0)
        return SERVER_HEALTH_UNUSABLE;
    if (response->status == 200)
        return SERVER_HEALTH_READY;
    return response->status == 429 || response->status >= 500 ? SERVER_HEALTH_UNREADY
                                                              : SERVER_HEALTH_UNUSABLE;
}

static void on_probe(HttpRequest *probe, const HttpResponse *response, void *userdata) {
    ServerChoice *choice = userdata;
    ServerHealth health = health_of(response);

    if (health == SERVER_HEALTH_READY && round_find(&choice->round, 0, SERVER_HEALTH_READY) < 0)
        timer_arm(choice->event, &choice->timer, PROBE_OVERDUE, on_timer, choice);

    for (int i = 0; i < choice->round.count; i++)
        if (choice->probes[i] == probe) {
            log_debug("Probe of %s: %d %s", choice->probed[i] ?: "the configured API server",
                      response->status, strempty(response->message));
            choice->round.health[i] = health;
        }
    choice_decide(choice);
}

static void choice_add_probe(ServerChoice *choice, const char *address) {
    const HttpRequestOptions options = {
        .url = PROBE_PATH,
        .own_connection = true,
        .timeout = PROBE_TIMEOUT,
        .on_done = on_probe,
        .userdata = choice,
    };
    int i = choice->round.count++;

    choice->probed[i] = xstrdup(address);
    choice->probes[i] = kube_connection_send_to(choice->connection, address, &options);
}

static bool is_loopback(const char *host) {
    return streq(host, "localhost") || streq(host, "::1") || text_skip_prefix(host, "127.");
}

static void choice_begin_round(ServerChoice *choice) {
    KubeConnection *connection = choice->connection;

    if (kube_connection_prepare(connection, NULL) <= 0 || !kube_connection_may_detour(connection))
        return;

    const Url *url = kube_connection_home(connection);
    const char *detour = kube_connection_detour(connection);
    _cleanup_free_ char *home = url_authority(url->host, url->port);
    bool listed = strv_contains((const char *const *) choice->addresses, home);
    if (!detour && strv_length(choice->addresses) <= (listed ? 1 : 0))
        return;

    choice->round.balanced = !listed && !is_loopback(url->host);
    choice->round.current = detour ? 1 : 0;
    choice_add_probe(choice, NULL);
    if (detour)
        choice_add_probe(choice, detour);
    STRV_FOREACH (address, choice->addresses)
        if (choice->round.count < SERVERS_MAX && !streq(*address, home) && !streq(*address, detour))
            choice_add_probe(choice, *address);
    timer_arm(choice->event, &choice->timer, USEC_INFINITY, on_timer, choice);
}

static int on_timer(sd_event_source *source, usec_t now, void *userdata) {
    ServerChoice *choice = userdata;

    if (choice->round.count > 0) {
        choice->round.overdue = true;
        choice_decide(choice);
    } else if (kube_connection_detour(choice->connection)) {
        /* This is for the case that no round can begin just now. */
        timer_arm(choice->event, &choice->timer, ROUND_PERIOD_AWAY, on_timer, choice);
        choice_begin_round(choice);
    }
    return 0;
}

ServerChoice *server_choice_new(sd_event *event, KubeConnection *connection,
                                void (*on_moved)(bool failed, void *userdata), void *userdata) {
    ServerChoice *choice = new0(ServerChoice, 1);

    *choice = (ServerChoice){event, connection, on_moved, userdata};
    return choice;
}

void server_choice_free(ServerChoice *choice) {
    if (!choice)
        return;

    choice_cancel_round(choice);
    sd_event_source_disable_unref(choice->timer);
    strv_free(choice->addresses);
    free(choice);
}

void server_choice_set_addresses(ServerChoice *choice, char *const *addresses) {
    strv_free(TAKE_PTR(choice->addresses));
    STRV_FOREACH (address, addresses)
        strv_append(&choice->addresses, *address);
}

void server_choice_suspect(ServerChoice *choice) {
    if (choice->addresses && choice->round.count == 0 && clock_monotonic() >= choice->not_before)
        choice_begin_round(choice);
}
