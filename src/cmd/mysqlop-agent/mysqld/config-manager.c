/* SPDX-License-Identifier: Apache-2.0 */
/* Keeps mysqld's settings. They come with the pod, and later with the orders. Those that mysqld accepts are
 * stored, applied live as far as they can be, and used for the next start. With any that it refuses, or does
 * not come up with, the member goes on as it last ran. */

#include "cmd/mysqlop-agent/agent.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/server/options.h"
#include "mysql/server/paths.h"
#include "mysql/server/sizing.h"
#include "mysql/server/tuning.h"

#define FILE_VERSION 1
#define RETRY_USEC (3 * USEC_PER_SEC)

typedef struct Tuning {
    char password[PASSWORD_SIZE];
    char uuid[UUID_SIZE], address[ADDRESS_SIZE];
    char *pod;
    bool running;
    Json *wanted;
    char *digest;        /* NULL while those are the pod's own */
    Json *launched;      /* what mysqld has been started with since the last run, if it has */
    char *start_failure; /* and why it did not come up */

    bool loaded;
    Json *stored;
    Json *checked; /* the wanted ones that the next two are the verdict on */
    char *refusal;
    Json *accepted; /* for the next start; NULL if mysqld takes none that we have */
    Json *proven;   /* in force, or last in force */

    int result;
    Error error;
} Tuning;

/* A copy, since no JSON may be shared between threads. */
static void settings_assign(Json **settings, Json *other) {
    Json *copy = other ? json_copy(other) : NULL;

    json_unref(*settings);
    *settings = copy;
}

/* A new pod brings settings that are newer than the stored ones, and sized for its memory. A file that
 * cannot be read leaves those of the pod too. */
static void tuning_load(Tuning *t) {
    _cleanup_free_ char *text = NULL;
    size_t size;

    t->loaded = true;
    if (file_read(PATH_SETTINGS, AGENT_MESSAGE_MAX, &text, &size) < 0 ||
        json_parse(text, size, &t->stored, NULL) < 0 || json_get_int(t->stored, "version") != FILE_VERSION)
        return;

    settings_assign(&t->proven, json_get(t->stored, "proven"));
    if (!t->digest && t->pod && streq(json_get_string(t->stored, "pod"), t->pod) &&
        json_get(t->stored, "accepted"))
        settings_assign(&t->wanted, json_get(t->stored, "accepted"));
}

static int tuning_store(Tuning *t) {
    _cleanup_json_ Json *json = JSON_OBJECT({"version", json_int(FILE_VERSION)},
                                            {"pod", json_string(t->pod)},
                                            {"accepted", json_ref(t->accepted)},
                                            {"proven", json_ref(t->proven)});

    if (json_equal(json, t->stored))
        return 0;

    _cleanup_free_ char *text = json_format_pretty(json);
    int r = file_write_atomic(PATH_SETTINGS, text, strlen(text), 0640);
    if (r < 0)
        return error_set(&t->error, r, "cannot write " PATH_SETTINGS ": %s", strerror(-r));

    settings_assign(&t->stored, json);
    return 0;
}

/* mysqld finds some mistakes only as it starts. If the earlier settings fail too, the fault lies elsewhere,
 * and the wanted ones get another turn. */
static void tuning_note_start(Tuning *t) {
    _cleanup_json_ Json *launched = TAKE_PTR(t->launched);
    _cleanup_free_ char *failure = TAKE_PTR(t->start_failure);

    if (!launched)
        return;

    if (!failure)
        return settings_assign(&t->proven, launched);

    _cleanup_json_ Json *fallback = t->proven ? tuning_fallback(t->proven, launched) : NULL;
    if (fallback && !json_equal(launched, fallback)) {
        t->refusal = t->refusal ?: TAKE_PTR(failure);
        settings_assign(&t->accepted, NULL);
    } else if (t->refusal) {
        settings_assign(&t->checked, NULL);
    }
}

static int tuning_check(Tuning *t) {
    _cleanup_error_ Error verdict = {};

    if (json_equal(t->checked, t->wanted))
        return 0;

    int r = options_validate(t->wanted, t->uuid, t->address, &verdict);
    if (r < 0 && r != -EINVAL)
        return error_set(&t->error, r, "cannot check the settings: %s", error_message(&verdict, r));

    settings_assign(&t->checked, t->wanted);
    text_replace(&t->refusal, r < 0 ? error_message(&verdict, r) : NULL);
    if (r >= 0)
        settings_assign(&t->accepted, t->wanted);
    return 0;
}

/* They have to be checked again, since the pod may have another version of MySQL. */
static int tuning_fall_back(Tuning *t) {
    if (t->accepted || !t->proven)
        return 0;

    _cleanup_json_ Json *settings = tuning_fallback(t->proven, t->wanted);
    int r = options_validate(settings, t->uuid, t->address, &t->error);
    if (r >= 0)
        t->accepted = TAKE_PTR(settings);
    return r == -EINVAL ? 0 : r;
}

static int tuning_put_in_force(Tuning *t) {
    _cleanup_(sql_freep) Sql *sql = NULL;
    SqlLogin login = local_login(t->password);

    if (!t->running || !t->accepted || !t->proven || json_equal(t->accepted, t->proven))
        return 0;

    int r = sql_connect(&login, &sql, &t->error);
    return r < 0 ? r : tuning_apply(sql, t->proven, t->accepted, &t->error);
}

static void tuning_run(void *job) {
    /* Nothing is put in force that a restart would undo. */
    static int (*const stages[])(Tuning *) = {
        tuning_check, tuning_fall_back, tuning_store, tuning_put_in_force, tuning_store,
    };
    Tuning *t = job;

    if (!t->loaded)
        tuning_load(t);
    tuning_note_start(t);

    t->result = 0;
    for (size_t i = 0; i < ELEMENTSOF(stages) && t->result >= 0; i++)
        t->result = stages[i](t);
}

static SettingsState tuning_state(const Tuning *t) {
    if (t->result < 0)
        return SETTINGS_PENDING;
    if (t->refusal)
        return SETTINGS_REFUSED;
    if (!t->running)
        return SETTINGS_AT_START;
    return json_equal(t->accepted, t->proven) ? SETTINGS_IN_FORCE : SETTINGS_NEED_RESTART;
}

static void tuning_done(void *job, void *userdata) {
    const Tuning *t = job;
    Agent *agent = userdata;
    Tuner *tuner = &agent->tuner;
    SettingsState state = tuning_state(t);

    if (text_replace(&tuner->failure, t->result < 0 ? error_message(&t->error, t->result) : NULL) &&
        tuner->failure)
        log_warning("%s", tuner->failure);
    if (text_replace(&tuner->refusal, t->refusal) && t->refusal)
        log_error("Not taking on the settings: %s", t->refusal);
    if (state == SETTINGS_NEED_RESTART && tuner->state != state)
        log_info("Some settings wait for the next start of mysqld.");

    tuner->state = state;
    tuner->retry_at = clock_monotonic() + RETRY_USEC;
    text_replace(&tuner->answered, t->digest);
    settings_assign(&agent->settings, t->accepted);
    agent_update(agent);
}

static void tuning_destroy(void *job) {
    Tuning *t = job;
    Json *owned[] = {t->wanted, t->launched, t->stored, t->checked, t->accepted, t->proven};

    ARRAY_FOREACH (settings, owned, ELEMENTSOF(owned))
        json_unref(*settings);
    error_done(&t->error);
    free(t->pod);
    free(t->digest);
    free(t->start_failure);
    free(t->refusal);
    free(t);
}

static const WorkerType tuning_type = {tuning_run, tuning_done, tuning_destroy};

int tuner_init(Tuner *tuner, Error *error) {
    sizing_tune_allocator(pod_size_read());

    const char *text = strempty(getenv(AGENT_ENV_SETTINGS));

    *tuner = (Tuner){.state = SETTINGS_PENDING, .due = true};
    int r = json_parse(text, strlen(text), &tuner->arrived, error);
    return r < 0 ? error_wrap(error, r, "cannot read " AGENT_ENV_SETTINGS) : 0;
}

void tuner_take_orders(Tuner *tuner, const DesiredState *desired) {
    Json *values = desired_state_settings_for(desired, getenv(AGENT_ENV_POD));

    if (values && text_replace(&tuner->digest, json_get_string(desired->settings, "digest"))) {
        settings_assign(&tuner->arrived, values);
        tuner->due = true;
    }
}

void tuner_note_launch(Agent *agent) {
    settings_assign(&agent->tuner.launched, agent->settings);
}

void tuner_note_outcome(Tuner *tuner, const char *failure) {
    text_replace(&tuner->start_failure, failure);
    tuner->concluded = tuner->due = true;
}

void tuner_update(Agent *agent) {
    Tuner *tuner = &agent->tuner;
    Tuning *t = agent_idle_job(agent, &tuning_type, sizeof(Tuning), &tuner->worker);

    if (!t || !(tuner->due || (tuner->failure && agent->now >= tuner->retry_at)))
        return;

    if (tuner->arrived) {
        json_unref(t->wanted);
        t->wanted = TAKE_PTR(tuner->arrived);
    }
    if (tuner->concluded) {
        t->launched = TAKE_PTR(tuner->launched);
        t->start_failure = TAKE_PTR(tuner->start_failure);
    }
    text_replace(&t->digest, tuner->digest);
    text_replace(&t->pod, getenv(AGENT_ENV_POD));
    memcpy(t->password, agent->supervisor.password, sizeof(t->password));
    memcpy(t->uuid, agent->member.stored.uuid, sizeof(t->uuid));
    memcpy(t->address, agent->address, sizeof(t->address));
    t->running = agent->member.server.state == SERVER_RUNNING;

    tuner->due = tuner->concluded = false;
    worker_start(tuner->worker);
}

bool tuner_lets_start(const Agent *agent) {
    return agent->settings && !agent->tuner.due && worker_job(agent->tuner.worker);
}

void tuner_done(Tuner *tuner) {
    worker_free(tuner->worker);
    json_unref(tuner->arrived);
    json_unref(tuner->launched);
    free(tuner->digest);
    free(tuner->answered);
    free(tuner->start_failure);
    free(tuner->refusal);
    free(tuner->failure);
}
