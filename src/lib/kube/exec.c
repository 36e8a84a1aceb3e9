/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/kube/exec.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"
#include "lib/net/certificate.h"

#define API_V1 "client.authentication.k8s.io/v1"
#define API_V1BETA1 "client.authentication.k8s.io/v1beta1"
#define OUTPUT_MAX ((size_t) 1024 * 1024)
#define TIMEOUT USEC_PER_MINUTE
#define TIMEOUT_INTERACTIVE (10 * USEC_PER_MINUTE)

struct KubeExec {
    Json *settings;
    KubeExecDone on_done;
    void *userdata;

    pid_t pid;        /* 0 once it has been reaped */
    bool interactive; /* otherwise it has a process group of its own */
    int pidfd;        /* unlike sd-event's child sources, this needs no blocked SIGCHLD */
    int pipe;
    Buffer output;
    sd_event_source *exit_source, *output_source, *timer;
};

void kube_credential_done(KubeCredential *credential) {
    free(credential->token);
    free(credential->certificate);
    free(credential->key);
    *credential = (KubeCredential){};
}

int kube_exec_check(Json *settings, Error *error) {
    const char *version = json_get_string(settings, "apiVersion"),
               *mode = json_get_string(settings, "interactiveMode");

    if (!json_get_string(settings, "command"))
        return error_set(error, -EINVAL, "exec.command is not set");
    if (!strv_contains(STRV(API_V1, API_V1BETA1), version))
        return error_set(error, -EINVAL, "exec.apiVersion must be " API_V1 " or " API_V1BETA1);
    if ((mode || streq(version, API_V1)) && !strv_contains(STRV("Never", "IfAvailable", "Always"), mode))
        return error_set(error, -EINVAL, "exec.interactiveMode must be Never, IfAvailable or Always");

    JSON_ARRAY_FOREACH (argument, json_get(settings, "args"))
        if (!json_as_string(argument))
            return error_set(error, -EINVAL, "exec.args must hold only strings");
    JSON_ARRAY_FOREACH (variable, json_get(settings, "env"))
        if (isempty(json_get_string(variable, "name")) || !json_get_string(variable, "value"))
            return error_set(error, -EINVAL, "each of exec.env needs a name and a value that are strings");
    return 0;
}

static int parse_credential(const KubeExec *exec, KubeCredential *ret, Error *error) {
    const char *version = json_get_string(exec->settings, "apiVersion");
    _cleanup_json_ Json *json = NULL;
    usec_t expiry = USEC_INFINITY;

    int r = json_parse(exec->output.data, exec->output.size, &json, error);
    if (r < 0)
        return r;
    if (!streq(json_get_string(json, "kind"), "ExecCredential") ||
        !streq(json_get_string(json, "apiVersion"), version))
        return error_set(error, -EBADMSG, "its output is not an ExecCredential of %s", version);

    const char *token = json_get_string(json, "status", "token"),
               *key = json_get_string(json, "status", "clientKeyData");
    const char *certificate = json_get_string(json, "status", "clientCertificateData");
    const char *timestamp = json_get_string(json, "status", "expirationTimestamp");
    if (isempty(certificate) != isempty(key) || (isempty(token) && isempty(key)))
        return error_set(error, -EBADMSG, "it must give a token, or a certificate with its key");
    if (timestamp && timestamp_parse(timestamp, &expiry) == -EINVAL)
        return error_set(error, -EBADMSG, "its expirationTimestamp is not a time");

    r = isempty(key) ? 0 : certificate_check(certificate, key, NULL, error);
    if (r < 0)
        return r;

    *ret = (KubeCredential){
        .token = isempty(token) ? NULL : xstrdup(token),
        .certificate = isempty(key) ? NULL : xstrdup(certificate),
        .key = isempty(key) ? NULL : xstrdup(key),
        .expiry = expiry,
    };
    return 0;
}

static void exec_stop(KubeExec *exec) {
    exec->exit_source = sd_event_source_disable_unref(exec->exit_source);
    exec->output_source = sd_event_source_disable_unref(exec->output_source);
    exec->timer = sd_event_source_disable_unref(exec->timer);

    if (exec->pid > 0) {
        kill(exec->interactive ? exec->pid : -exec->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(exec->pid, NULL, 0));
        exec->pid = 0;
    }
}

static int exec_fail(KubeExec *exec, const char *cause) {
    _cleanup_free_ char *message =
        xasprintf("credential plugin %s: %s", json_get_string(exec->settings, "command"), cause);

    exec_stop(exec);
    exec->on_done(NULL, message, exec->userdata);
    return 0;
}

/* Returns false if there is too much. */
static bool exec_read(KubeExec *exec) {
    while (exec->output.size <= OUTPUT_MAX) {
        char chunk[4096];
        ssize_t n = TEMP_FAILURE_RETRY(read(exec->pipe, chunk, sizeof(chunk)));

        if (n == 0)
            sd_event_source_set_enabled(exec->output_source, SD_EVENT_OFF);
        if (n <= 0)
            return true;
        buffer_append(&exec->output, chunk, (size_t) n);
    }
    return false;
}

static int on_output(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    return exec_read(userdata) ? 0 : exec_fail(userdata, "it prints too much");
}

static int on_timeout(sd_event_source *source, uint64_t now, void *userdata) {
    return exec_fail(userdata, "it did not finish in time");
}

static int on_exited(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    _cleanup_(kube_credential_done) KubeCredential credential = {};
    _cleanup_error_ Error error = {};
    KubeExec *exec = userdata;
    int status = 0, r;

    TEMP_FAILURE_RETRY(waitpid(exec->pid, &status, 0));
    exec->pid = 0;

    if (WIFSIGNALED(status))
        r = error_set(&error, -EIO, "it was killed by signal %d", WTERMSIG(status));
    else if (WEXITSTATUS(status) != 0)
        r = error_set(&error, -EIO, "it exited with status %d", WEXITSTATUS(status));
    else if (!exec_read(exec))
        r = error_set(&error, -EFBIG, "it prints too much");
    else
        r = parse_credential(exec, &credential, &error);
    if (r < 0)
        return exec_fail(exec, error_message(&error, r));

    exec_stop(exec);
    exec->on_done(&credential, NULL, exec->userdata);
    return 0;
}

static char **exec_environment(const KubeExec *exec) {
    Json *variables = json_get(exec->settings, "env");
    char **environment = NULL;

    _cleanup_json_ Json *info =
        JSON_OBJECT({"apiVersion", json_ref(json_get(exec->settings, "apiVersion"))},
                                            {"kind", json_string("ExecCredential")},
                                            {"spec", JSON_OBJECT({"interactive", json_boolean(exec->interactive)},
                                                                 {"cluster", json_ref(json_get(exec->settings, "cluster"))})});
    _cleanup_free_ char *text = json_format(info);
    strv_take(&environment, xasprintf("KUBERNETES_EXEC_INFO=%s", text));

    JSON_ARRAY_FOREACH (variable, variables)
        strv_take(&environment,
                  xasprintf("%s=%s", json_get_string(variable, "name"), json_get_string(variable, "value")));

    STRV_FOREACH (assignment, environ) {
        _cleanup_free_ char *name = xstrndup(*assignment, strcspn(*assignment, "="));

        if (!json_find(variables, "name", name) &&
            !strv_contains(STRV("KUBERNETES_EXEC_INFO", "NOTIFY_SOCKET"), name))
            strv_append(&environment, *assignment);
    }
    return environment;
}

static int exec_spawn(KubeExec *exec, int output) {
    const char *command = json_get_string(exec->settings, "command");
    _cleanup_strv_ char **arguments = NULL, **environment = exec_environment(exec);
    _cleanup_(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
    _cleanup_(posix_spawnattr_destroy) posix_spawnattr_t attributes;
    sigset_t none, all;
    pid_t pid = 0;

    strv_append(&arguments, command);
    JSON_ARRAY_FOREACH (argument, json_get(exec->settings, "args"))
        strv_append(&arguments, json_as_string(argument));

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!exec->interactive)
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              (exec->interactive ? 0 : POSIX_SPAWN_SETPGROUP));

    int r = posix_spawnp(&pid, command, &actions, &attributes, arguments, environment);
    if (r == 0)
        exec->pid = pid;
    return -r;
}

static int exec_start(KubeExec *exec, sd_event *event) {
    int fds[2];

    if (pipe2(fds, O_CLOEXEC) < 0)
        return errno_negative();
    exec->pipe = fds[0];
    _cleanup_close_ int output = fds[1];

    int r = exec_spawn(exec, output);
    if (r < 0)
        return r;

    exec->pidfd = (int) syscall(SYS_pidfd_open, exec->pid, 0);
    if (exec->pidfd < 0 || fcntl(exec->pipe, F_SETFL, O_NONBLOCK) < 0)
        return errno_negative();

    r = sd_event_add_io(event, &exec->exit_source, exec->pidfd, EPOLLIN, on_exited, exec);
    if (r >= 0)
        r = sd_event_add_io(event, &exec->output_source, exec->pipe, EPOLLIN, on_output, exec);
    if (r >= 0)
        r = timer_arm(event, &exec->timer, exec->interactive ? TIMEOUT_INTERACTIVE : TIMEOUT, on_timeout,
                      exec);
    return r;
}

int kube_exec_new(sd_event *event, Json *settings, bool interactive, KubeExecDone on_done, void *userdata,
                  KubeExec **ret, Error *error) {
    const char *command = json_get_string(settings, "command"),
               *mode = json_get_string(settings, "interactiveMode");

    interactive = interactive && !streq(mode, "Never") && isatty(STDIN_FILENO);
    if (!interactive && streq(mode, "Always"))
        return error_set(error, -ENOTTY, "credential plugin %s needs a terminal", command);

    _cleanup_(kube_exec_freep) KubeExec *exec = new0(KubeExec, 1);
    *exec = (KubeExec){
        .settings = json_ref(settings),
        .on_done = on_done,
        .userdata = userdata,
        .interactive = interactive,
        .pidfd = -1,
        .pipe = -1,
    };

    int r = exec_start(exec, event);
    if (r < 0) {
        const char *hint = r == -ENOENT ? json_get_string(settings, "installHint") : NULL;
        return error_set(error, r, "cannot run credential plugin %s: %s%s%s", command, strerror(-r),
                         isempty(hint) ? "" : ". ", strempty(hint));
    }

    *ret = TAKE_PTR(exec);
    return 0;
}

void kube_exec_free(KubeExec *exec) {
    if (!exec)
        return;

    exec_stop(exec);
    closep(&exec->pidfd);
    closep(&exec->pipe);
    buffer_done(&exec->output);
    json_unref(exec->settings);
    free(exec);
}
