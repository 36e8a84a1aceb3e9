/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/mysqld/secrets.h"

#include "api/mysql/account.h"
#include "cmd/mysqlop-agent/mysqld/login.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/server/paths.h"
#include "mysql/server/tls.h"

#define PERIOD_USEC (2 * USEC_PER_SEC)
#define FILE_SIZE_MAX ((size_t) 1024 * 1024)

typedef struct ReloadJob {
    char password[PASSWORD_SIZE];
    char *fingerprint;

    int result;
    Error error;
} ReloadJob;

/* A fingerprint here is simply the text of the certificates, joined. It is only ever compared. */
struct Secrets {
    WorkerGroup *workers;
    Worker *worker;
    usec_t polled_at;
    char *mounted_password, *written_password;

    TlsFiles mounted;
    char *mounted_fingerprint;
    bool mysqld_check_due;

    /* What each of the two has loaded, and why its last attempt failed. */
    char *agent_fingerprint, *mysqld_fingerprint;
    char *agent_failure, *mysqld_failure;
};

/* A mounted Secret is in memory, so this does not wait for a disk. A missing file reads as empty. */
static char *read_mounted(const char *path) {
    char *text = NULL;

    return file_read(path, FILE_SIZE_MAX, &text, NULL) < 0 ? xstrdup("") : text;
}

static char *agent_fingerprint(const TlsFiles *tls) {
    return xasprintf("%s%s", tls->ca, tls->certificate);
}

/* mysqld uses the agent's certificates, and also one of the user's for its clients, if there is one. */
static char *mysqld_fingerprint(const char *of_agent, pid_t pid) {
    _cleanup_free_ char *of_user = read_mounted(PATH_SERVER_CERTIFICATE);

    if (isempty(of_user))
        return xstrdup(of_agent);

    /* A mysqld that cannot use the user's certificate starts without TLS. The PID makes each new mysqld
     * reload once, at which it falls back on the cluster's certificate if need be. */
    return xasprintf("%s%s%d", of_agent, of_user, pid);
}

Secrets *secrets_new(WorkerGroup *workers, const TlsFiles *in_use) {
    Secrets *secrets = new0(Secrets, 1);

    /* mysqld has yet to start, so it will load these files or newer ones. */
    secrets->workers = workers;
    secrets->agent_fingerprint = agent_fingerprint(in_use);
    secrets->mysqld_fingerprint = mysqld_fingerprint(secrets->agent_fingerprint, 0);
    return secrets;
}

void secrets_free(Secrets *secrets) {
    if (!secrets)
        return;

    worker_free(secrets->worker);
    tls_files_done(&secrets->mounted);
    free(secrets->mounted_password);
    free(secrets->written_password);
    free(secrets->mounted_fingerprint);
    free(secrets->agent_fingerprint);
    free(secrets->mysqld_fingerprint);
    free(secrets->agent_failure);
    free(secrets->mysqld_failure);
    free(secrets);
}

void secrets_set_root_password(Secrets *secrets, const char *password) {
    if (isempty(password) || streq(password, secrets->written_password))
        return;

    _cleanup_free_ char *text = accounts_client_options(ACCOUNT_ROOT, password);
    int r = file_write_atomic(PATH_ROOT_OPTIONS, text, strlen(text), 0600);
    if (r < 0)
        log_warning("Cannot write " PATH_ROOT_OPTIONS ": %s", error_message(NULL, r));
    else
        text_replace(&secrets->written_password, password);
}

const TlsFiles *secrets_poll(Secrets *secrets, usec_t now) {
    if (secrets->polled_at > 0 && time_since(now, secrets->polled_at) < PERIOD_USEC)
        return NULL;
    secrets->polled_at = now;

    _cleanup_free_ char *password = read_mounted(PATH_ROOT_PASSWORD);
    if (text_replace(&secrets->mounted_password, password))
        secrets_set_root_password(secrets, password);

    /* The kubelet may replace the files between two of these reads. The key then does not fit the
     * certificate, loading them fails, and the next poll tries again. */
    tls_files_done(&secrets->mounted);
    secrets->mounted.ca = read_mounted(PATH_TLS_CA);
    secrets->mounted.certificate = read_mounted(PATH_TLS_CERTIFICATE);
    secrets->mounted.key = read_mounted(PATH_TLS_KEY);
    free(secrets->mounted_fingerprint);
    secrets->mounted_fingerprint = agent_fingerprint(&secrets->mounted);

    bool renewed = !streq(secrets->mounted_fingerprint, secrets->agent_fingerprint);
    secrets->mysqld_check_due = !renewed;
    return renewed ? &secrets->mounted : NULL;
}

static void log_reload(char **failure, const char *whose, int r, const Error *error) {
    if (r >= 0) {
        free(TAKE_PTR(*failure));
        log_info("Loaded %s new certificates.", whose);
    } else if (text_replace(failure, error_message(error, r)))
        log_warning("Cannot load %s new certificates: %s", whose, *failure);
}

void secrets_note_agent_reload(Secrets *secrets, int r, const Error *error) {
    log_reload(&secrets->agent_failure, "the agent's", r, error);
    if (r < 0)
        return;

    text_replace(&secrets->agent_fingerprint, secrets->mounted_fingerprint);
    secrets->mysqld_check_due = true;
}

static void job_run(void *userdata) {
    ReloadJob *job = userdata;
    const SqlLogin login = local_login(job->password);
    _cleanup_(sql_freep) Sql *sql = NULL;

    job->result = sql_connect(&login, &sql, &job->error);
    if (job->result >= 0)
        job->result = tls_reload(sql, &job->error);
}

static void job_done(void *finished, void *userdata) {
    ReloadJob *job = finished;
    Secrets *secrets = userdata;

    log_reload(&secrets->mysqld_failure, "mysqld's", job->result, &job->error);

    /* There is no point in offering mysqld the same certificates again after it has rejected them. */
    if (job->result >= 0 || job->result == -EKEYREJECTED)
        text_replace(&secrets->mysqld_fingerprint, job->fingerprint);
    worker_free(TAKE_PTR(secrets->worker));
}

static void job_destroy(void *userdata) {
    ReloadJob *job = userdata;

    free(job->fingerprint);
    error_done(&job->error);
    free(job);
}

static const WorkerType job_type = {sizeof(ReloadJob), job_run, job_done, job_destroy};

void secrets_update_mysqld(Secrets *secrets, const MysqldProcess *process) {
    bool due = secrets->mysqld_check_due;

    secrets->mysqld_check_due = false;
    if (!due || process->state != MYSQLD_RUNNING)
        return;

    _cleanup_free_ char *fingerprint = mysqld_fingerprint(secrets->agent_fingerprint, process->pid);
    if (streq(fingerprint, secrets->mysqld_fingerprint))
        return;

    ReloadJob *job = worker_ensure(secrets->workers, &job_type, secrets, &secrets->worker);
    if (!job)
        return;

    memcpy(job->password, process->password, sizeof(job->password));
    text_replace(&job->fingerprint, fingerprint);
    worker_start(secrets->worker);
}
