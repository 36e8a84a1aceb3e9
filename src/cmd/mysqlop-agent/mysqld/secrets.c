/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/mysqld/secrets.h"

#include "api/mysql/account.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/server/paths.h"
#include "mysql/server/tls.h"

#define PERIOD_USEC (2 * USEC_PER_SEC)
#define FILE_SIZE_MAX ((size_t) 1024 * 1024)

typedef struct Reload {
    char password[PASSWORD_SIZE];
    char *certificates;
    int result;
    Error error;
} Reload;

struct Secrets {
    usec_t looked_at;
    char *mounted_password, *written_password;

    /* What each of the two has loaded, all in one text. */
    char *of_agent, *of_mysqld;
    char *agent_failure, *mysqld_failure;
    Worker *worker;
};

/* They are in memory, so this does not wait for a disk. */
static char *read_mounted(const char *path) {
    char *text = NULL;

    return file_read(path, FILE_SIZE_MAX, &text, NULL) < 0 ? xstrdup("") : text;
}

static void note_result(char **failure, const char *whose, int r, const Error *error) {
    if (text_replace(failure, r < 0 ? error_message(error, r) : NULL) && r < 0)
        log_warning("Cannot load %s new certificates: %s", whose, *failure);
    else if (r >= 0)
        log_info("Loaded %s new certificates.", whose);
}

void secrets_offer_root(Agent *agent, const char *password) {
    Secrets *secrets = agent->secrets;

    if (!secrets || isempty(password) || streq(password, secrets->written_password))
        return;

    _cleanup_free_ char *text = accounts_client_options(ACCOUNT_ROOT, password);
    int r = file_write_atomic(PATH_ROOT_OPTIONS, text, strlen(text), 0600);
    if (r < 0)
        log_warning("Cannot write " PATH_ROOT_OPTIONS ": %s", error_message(NULL, r));
    else
        text_replace(&secrets->written_password, password);
}

/* The kubelet may change the files between two reads. The key then does not fit, and the next look does
 * better.
 */
static int load_own(Agent *agent, const char *ca, const char *certificate, const char *key, Error *error) {
    const HttpClientOptions options = {.ca = ca, .certificate = certificate, .key = key};
    HttpClient *client = NULL;

    int r = http_server_set_identity(agent->listener.control, certificate, key, ca, error);
    if (r >= 0)
        r = http_client_new(agent->event, &options, &client, error);
    if (r < 0)
        return r;

    http_client_unref(agent->peer_client);
    agent->peer_client = client;
    return 0;
}

static void reload_run(void *job) {
    Reload *reload = job;
    const SqlLogin login = local_login(reload->password);
    _cleanup_(sql_freep) Sql *sql = NULL;

    reload->result = sql_connect(&login, &sql, &reload->error);
    if (reload->result >= 0)
        reload->result = tls_reload(sql, &reload->error);
}

static void reload_done(void *job, void *userdata) {
    Reload *reload = job;
    Secrets *secrets = ((Agent *) userdata)->secrets;

    note_result(&secrets->mysqld_failure, "mysqld's", reload->result, &reload->error);
    if (reload->result >= 0 || reload->result == -EKEYREJECTED)
        text_replace(&secrets->of_mysqld, reload->certificates);
    worker_free(TAKE_PTR(secrets->worker));
}

static void reload_destroy(void *job) {
    Reload *reload = job;

    free(reload->certificates);
    error_done(&reload->error);
    free(reload);
}

static const WorkerType reload_type = {reload_run, reload_done, reload_destroy};

static void follow_for_mysqld(Agent *agent, const char *certificates) {
    Secrets *secrets = agent->secrets;

    if (agent->member.server.state != SERVER_RUNNING || streq(certificates, secrets->of_mysqld))
        return;

    Reload *reload = agent_idle_job(agent, &reload_type, sizeof(Reload), &secrets->worker);
    if (!reload)
        return;

    memcpy(reload->password, agent->supervisor.password, sizeof(reload->password));
    text_replace(&reload->certificates, certificates);
    worker_start(secrets->worker);
}

static void follow_certificates(Agent *agent) {
    Secrets *secrets = agent->secrets;
    _cleanup_free_ char *ca = read_mounted(PATH_TLS_CA), *certificate = read_mounted(PATH_TLS_CERTIFICATE),
                        *key = read_mounted(PATH_TLS_KEY), *users = read_mounted(PATH_SERVER_CERTIFICATE);
    _cleanup_free_ char *own = xasprintf("%s%s", ca, certificate);
    _cleanup_error_ Error error = {};

    /* Each new mysqld loads the user's once more, since one that cannot use it starts without TLS. */
    _cleanup_free_ char *all = *users ? xasprintf("%s%s%d", own, users, agent->supervisor.pid) : xstrdup(own);

    /* The first look is as early as the listener's, and earlier than mysqld's. */
    if (!secrets->of_agent) {
        secrets->of_agent = xstrdup(own);
        secrets->of_mysqld = xstrdup(all);
    }

    if (!streq(own, secrets->of_agent)) {
        int r = load_own(agent, ca, certificate, key, &error);

        note_result(&secrets->agent_failure, "the agent's", r, &error);
        if (r < 0)
            return;
        text_replace(&secrets->of_agent, own);
    }
    follow_for_mysqld(agent, all);
}

void secrets_update(Agent *agent) {
    if (!agent->secrets)
        agent->secrets = new0(Secrets, 1);
    else if (agent_since(agent, agent->secrets->looked_at) < PERIOD_USEC)
        return;
    agent->secrets->looked_at = agent->now;

    _cleanup_free_ char *password = read_mounted(PATH_ROOT_PASSWORD);
    if (text_replace(&agent->secrets->mounted_password, password))
        secrets_offer_root(agent, password);
    follow_certificates(agent);
}

void secrets_free(Secrets *secrets) {
    if (!secrets)
        return;

    worker_free(secrets->worker);
    free(secrets->mounted_password);
    free(secrets->written_password);
    free(secrets->of_agent);
    free(secrets->of_mysqld);
    free(secrets->agent_failure);
    free(secrets->mysqld_failure);
    free(secrets);
}
