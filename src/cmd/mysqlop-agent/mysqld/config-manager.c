/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/mysqld/config-manager.h"

#include "api/mysql/settings.h"
#include "cmd/mysqlop-agent/mysqld/login.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/server/live-settings.h"
#include "mysql/server/options.h"
#include "mysql/server/paths.h"
#include "mysql/server/plugins.h"
#include "mysql/server/sizing.h"
#include "protocol/agent.h"

#define FILE_VERSION 1
#define RETRY_USEC (3 * USEC_PER_SEC)

typedef struct SettingsJob {
    char password[PASSWORD_SIZE];
    char uuid[UUID_SIZE], address[ADDRESS_SIZE];
    char *pod; /* its UID */
    bool mysqld_running;
    Json *wanted;
    char *digest;        /* of `wanted`; NULL while those are the pod's own settings */
    Json *started_with;  /* if a start of mysqld has ended since the job last ran, its settings */
    char *start_failure; /* and why that start failed, if it did */

    bool loaded;
    Json *stored;   /* the contents of the file */
    Json *checked;  /* the wanted settings that were last validated */
    char *refusal;  /* why mysqld does not accept `checked` */
    Json *accepted; /* NULL if mysqld accepts none of the settings that the member has */
    Json *proven;
    bool plugins_checked; /* on the running mysqld */
    char *plugins_fault;

    int result;
    Error error;
} SettingsJob;

struct ConfigManager {
    WorkerGroup *workers;
    const Identity *identity;
    Worker *worker;
    bool due; /* there is news for the job */
    usec_t retry_at;

    /* The news, which waits here while the job runs. */
    Json *arrived;
    char *digest; /* of the latest settings from the daemon */
    Json *started_with;
    bool start_has_ended;
    char *start_failure;

    /* The results of the job's last run. */
    Json *accepted;
    SettingsStatus status;
    char *failure;
};

/* Makes a deep copy, since no JSON may be shared between threads. */
static void settings_assign(Json **settings, Json *other) {
    Json *copy = other ? json_copy(other) : NULL;

    json_unref(*settings);
    *settings = copy;
}

static void job_load(SettingsJob *job) {
    _cleanup_free_ char *text = NULL;
    size_t size;

    /* If the file cannot be read, the member goes on with the pod's settings. */
    job->loaded = true;
    if (file_read(PATH_SETTINGS, AGENT_MESSAGE_MAX, &text, &size) < 0 ||
        json_parse(text, size, &job->stored, NULL) < 0 ||
        json_get_int(job->stored, "version") != FILE_VERSION)
        return;

    settings_assign(&job->proven, json_get(job->stored, "proven"));

    /* When only the container has restarted, the stored settings are newer than those in the pod's
     * environment. A new pod, though, brings settings that are newer than the stored ones, and sized for its
     * memory. */
    bool same_pod = job->pod && streq(json_get_string(job->stored, "pod"), job->pod);
    if (!job->digest && same_pod && json_get(job->stored, "accepted"))
        settings_assign(&job->wanted, json_get(job->stored, "accepted"));
}

static int job_store(SettingsJob *job) {
    _cleanup_json_ Json *json =
        JSON_OBJECT({"version", json_int(FILE_VERSION)},
                                            {"pod", json_string(job->pod)},
                                            {"accepted", json_ref(job->accepted)},
                                            {"proven", json_ref(job->proven)});

    if (json_equal(json, job->stored))
        return 0;

    _cleanup_free_ char *text = json_format_pretty(json);
    int r = file_write_atomic(PATH_SETTINGS, text, strlen(text), 0640);
    if (r < 0)
        return error_set(&job->error, r, "cannot write " PATH_SETTINGS ": %s", strerror(-r));

    settings_assign(&job->stored, json);
    return 0;
}

/* mysqld finds some mistakes only when it really starts, so a failed start counts as a refusal. If it then
 * fails with the proven settings too, the fault lies elsewhere, and the wanted settings get
 * another chance. */
static void job_judge_start(SettingsJob *job) {
    _cleanup_json_ Json *started_with = TAKE_PTR(job->started_with);
    _cleanup_free_ char *failure = TAKE_PTR(job->start_failure);

    if (!started_with)
        return;

    job->plugins_checked = false;
    free(TAKE_PTR(job->plugins_fault));
    if (!failure)
        return settings_assign(&job->proven, started_with);

    _cleanup_json_ Json *fallback = job->proven ? live_settings_fallback(job->proven, started_with) : NULL;
    if (fallback && !json_equal(started_with, fallback)) {
        if (!job->refusal)
            job->refusal = TAKE_PTR(failure);
        settings_assign(&job->accepted, NULL);
    } else if (job->refusal) {
        settings_assign(&job->checked, NULL);
    }
}

static int job_validate(SettingsJob *job) {
    _cleanup_error_ Error validation = {};

    if (json_equal(job->checked, job->wanted))
        return 0;

    int r = options_validate(job->wanted, job->uuid, job->address, &validation);
    if (r < 0 && r != -EINVAL)
        return error_set(&job->error, r, "cannot check the settings: %s", error_message(&validation, r));

    settings_assign(&job->checked, job->wanted);
    text_replace(&job->refusal, r < 0 ? error_message(&validation, r) : NULL);
    if (r >= 0)
        settings_assign(&job->accepted, job->wanted);
    return 0;
}

static int job_fall_back(SettingsJob *job) {
    if (job->accepted || !job->proven)
        return 0;

    /* The proven settings have to be validated again, since this pod may have another version of MySQL. */
    _cleanup_json_ Json *settings = live_settings_fallback(job->proven, job->wanted);
    int r = options_validate(settings, job->uuid, job->address, &job->error);
    if (r == -EINVAL)
        return 0;
    if (r < 0)
        return r;

    job->accepted = TAKE_PTR(settings);
    return 0;
}

/* Brings the running mysqld, and `proven` with it, as close to the accepted settings as it can get. */
static int job_apply(SettingsJob *job) {
    _cleanup_(sql_freep) Sql *sql = NULL;
    SqlLogin login = local_login(job->password);

    if (!job->mysqld_running || !job->accepted || !job->proven || json_equal(job->accepted, job->proven))
        return 0;

    int r = sql_connect(&login, &sql, &job->error);
    if (r < 0)
        return r;
    return live_settings_apply(sql, job->proven, job->accepted, &job->error);
}

static int job_check_plugins(SettingsJob *job) {
    _cleanup_(sql_freep) Sql *sql = NULL;
    SqlLogin login = local_login(job->password);

    if (!job->mysqld_running || job->plugins_checked || !json_get(job->proven, SETTING_PLUGINS))
        return 0;

    int r = sql_connect(&login, &sql, &job->error);
    if (r < 0)
        return r;

    r = plugins_check_loaded(sql, job->proven, &job->error);
    if (r == -EINVAL)
        job->plugins_fault = xasprintf("spec.config.plugins: %s", error_message(&job->error, r));
    else if (r < 0)
        return r;

    job->plugins_checked = true;
    return 0;
}

/* A plugin that has failed counts as a refusal until other settings are waiting for a restart. */
static const char *job_refusal(const SettingsJob *job) {
    if (job->refusal)
        return job->refusal;
    return json_equal(job->accepted, job->proven) ? job->plugins_fault : NULL;
}

static int job_reconcile(SettingsJob *job) {
    if (!job->loaded)
        job_load(job);
    job_judge_start(job);

    int r = job_validate(job);
    if (r < 0)
        return r;

    r = job_fall_back(job);
    if (r < 0)
        return r;

    /* The settings are stored first, so that nothing is applied that a restart would undo. */
    r = job_store(job);
    if (r < 0)
        return r;

    r = job_check_plugins(job);
    if (r < 0)
        return r;

    r = job_apply(job);
    if (r < 0)
        return r;

    return job_store(job);
}

static void job_run(void *userdata) {
    SettingsJob *job = userdata;

    job->result = job_reconcile(job);
}

static SettingsState job_state(const SettingsJob *job) {
    if (job->result < 0)
        return SETTINGS_PENDING;
    if (job_refusal(job))
        return SETTINGS_REFUSED;
    if (!job->mysqld_running)
        return SETTINGS_AT_START;
    return json_equal(job->accepted, job->proven) ? SETTINGS_IN_FORCE : SETTINGS_NEED_RESTART;
}

static void job_done(void *finished, void *userdata) {
    const SettingsJob *job = finished;
    ConfigManager *manager = userdata;
    SettingsStatus *status = &manager->status;
    SettingsState state = job_state(job);
    const char *failure = job->result < 0 ? error_message(&job->error, job->result) : NULL;

    if (text_replace(&manager->failure, failure) && failure)
        log_warning("%s", failure);
    if (text_replace(&status->refusal, job_refusal(job)) && status->refusal)
        log_error("Not using the new settings: %s", status->refusal);
    if (state == SETTINGS_NEED_RESTART && status->state != state)
        log_info("Some settings wait for the next start of mysqld.");

    status->state = state;
    text_replace(&status->digest, job->digest);
    settings_assign(&manager->accepted, job->accepted);
    manager->retry_at = clock_monotonic() + RETRY_USEC;
}

static void job_destroy(void *userdata) {
    SettingsJob *job = userdata;
    Json *owned[] = {job->wanted, job->started_with, job->stored, job->checked, job->accepted, job->proven};

    ARRAY_FOREACH (settings, owned, ELEMENTSOF(owned))
        json_unref(*settings);
    error_done(&job->error);
    free(job->pod);
    free(job->digest);
    free(job->start_failure);
    free(job->refusal);
    free(job->plugins_fault);
    free(job);
}

static const WorkerType job_type = {sizeof(SettingsJob), job_run, job_done, job_destroy, .notifies = true};

int config_manager_new(WorkerGroup *workers, const Identity *identity, ConfigManager **ret, Error *error) {
    Json *settings = NULL;

    sizing_tune_allocator(pod_size_read());

    const char *text = strempty(getenv(AGENT_ENV_SETTINGS));
    int r = json_parse(text, strlen(text), &settings, error);
    if (r < 0)
        return error_wrap(error, r, "cannot read " AGENT_ENV_SETTINGS);

    ConfigManager *manager = new0(ConfigManager, 1);
    *manager = (ConfigManager){
        .workers = workers,
        .identity = identity,
        .due = true,
        .arrived = settings,
        .status.state = SETTINGS_PENDING,
    };
    *ret = manager;
    return 0;
}

void config_manager_free(ConfigManager *manager) {
    if (!manager)
        return;

    worker_free(manager->worker);
    json_unref(manager->arrived);
    json_unref(manager->started_with);
    json_unref(manager->accepted);
    free(manager->digest);
    free(manager->start_failure);
    free(manager->status.digest);
    free(manager->status.refusal);
    free(manager->failure);
    free(manager);
}

void config_manager_offer(ConfigManager *manager, const DesiredState *desired) {
    Json *values = desired_state_settings_for(desired, getenv(AGENT_ENV_POD));

    if (values && text_replace(&manager->digest, json_get_string(desired->settings, "digest"))) {
        settings_assign(&manager->arrived, values);
        manager->due = true;
    }
}

void config_manager_note_start(ConfigManager *manager) {
    settings_assign(&manager->started_with, manager->accepted);
}

void config_manager_note_start_result(ConfigManager *manager, const char *failure) {
    text_replace(&manager->start_failure, failure);
    manager->start_has_ended = manager->due = true;
}

void config_manager_update(ConfigManager *manager, usec_t now, const Member *member, const char *password) {
    bool retry_is_due = manager->failure && now >= manager->retry_at;

    SettingsJob *job = worker_ensure(manager->workers, &job_type, manager, &manager->worker);
    if (!job || !(manager->due || retry_is_due))
        return;

    if (manager->arrived) {
        json_unref(job->wanted);
        job->wanted = TAKE_PTR(manager->arrived);
    }
    if (manager->start_has_ended) {
        job->started_with = TAKE_PTR(manager->started_with);
        job->start_failure = TAKE_PTR(manager->start_failure);
    }
    text_replace(&job->digest, manager->digest);
    text_replace(&job->pod, getenv(AGENT_ENV_POD));
    memcpy(job->password, password, sizeof(job->password));
    memcpy(job->uuid, member->stored.uuid, sizeof(job->uuid));
    memcpy(job->address, manager->identity->address, sizeof(job->address));
    job->mysqld_running = member->server.state == MYSQLD_RUNNING;

    manager->due = manager->start_has_ended = false;
    worker_start(manager->worker);
}

Json *config_manager_settings(const ConfigManager *manager) {
    return manager->accepted;
}

bool config_manager_allows_start(const ConfigManager *manager) {
    return manager->accepted && !manager->due && worker_job(manager->worker);
}

const char *config_manager_fault(const ConfigManager *manager) {
    if (manager->accepted)
        return NULL;
    return manager->status.refusal ?: manager->failure;
}

const SettingsStatus *config_manager_status(const ConfigManager *manager) {
    return &manager->status;
}
