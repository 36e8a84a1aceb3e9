/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/kube/credential-plugin.h"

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

struct KubePlugin {
    Json *settings;
    KubePluginDone on_done;
    void *userdata;

    pid_t pid;        /* 0 once it has been reaped */
    bool interactive; /* if false, the plugin has a process group of its own */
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

int kube_plugin_check_settings(Json *settings, Error *error) {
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

static int parse_credential(const KubePlugin *plugin, KubeCredential *ret, Error *error) {
    const char *version = json_get_string(plugin->settings, "apiVersion");
    _cleanup_json_ Json *json = NULL;
    usec_t expiry = USEC_INFINITY;

    int r = json_parse(plugin->output.data, plugin->output.size, &json, error);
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

    if (!isempty(key)) {
        r = certificate_check(certificate, key, NULL, error);
        if (r < 0)
            return r;
    }

    *ret = (KubeCredential){
        .token = isempty(token) ? NULL : xstrdup(token),
        .certificate = isempty(key) ? NULL : xstrdup(certificate),
        .key = isempty(key) ? NULL : xstrdup(key),
        .expiry = expiry,
    };
    return 0;
}

static void plugin_stop(KubePlugin *plugin) {
    plugin->exit_source = sd_event_source_disable_unref(plugin->exit_source);
    plugin->output_source = sd_event_source_disable_unref(plugin->output_source);
    plugin->timer = sd_event_source_disable_unref(plugin->timer);

    if (plugin->pid > 0) {
        kill(plugin->interactive ? plugin->pid : -plugin->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(plugin->pid, NULL, 0));
        plugin->pid = 0;
    }
}

static int plugin_fail(KubePlugin *plugin, const char *cause) {
    _cleanup_free_ char *message =
        xasprintf("credential plugin %s: %s", json_get_string(plugin->settings, "command"), cause);

    plugin_stop(plugin);
    plugin->on_done(NULL, message, plugin->userdata);
    return 0;
}

/* Reads what the plugin has printed so far. Returns false if that exceeds OUTPUT_MAX. */
static bool plugin_read(KubePlugin *plugin) {
    while (plugin->output.size <= OUTPUT_MAX) {
        char chunk[4096];
        ssize_t n = TEMP_FAILURE_RETRY(read(plugin->pipe, chunk, sizeof(chunk)));

        if (n == 0)
            sd_event_source_set_enabled(plugin->output_source, SD_EVENT_OFF);
        if (n <= 0)
            return true;
        buffer_append(&plugin->output, chunk, (size_t) n);
    }
    return false;
}

static int on_output(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    return plugin_read(userdata) ? 0 : plugin_fail(userdata, "its output is larger than 1 MiB");
}

static int on_timeout(sd_event_source *source, uint64_t now, void *userdata) {
    return plugin_fail(userdata, "it did not finish in time");
}

static int on_exited(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    _cleanup_(kube_credential_done) KubeCredential credential = {};
    _cleanup_error_ Error error = {};
    KubePlugin *plugin = userdata;
    int status = 0, r;

    TEMP_FAILURE_RETRY(waitpid(plugin->pid, &status, 0));
    plugin->pid = 0;

    if (WIFSIGNALED(status))
        r = error_set(&error, -EIO, "it was killed by signal %d", WTERMSIG(status));
    else if (WEXITSTATUS(status) != 0)
        r = error_set(&error, -EIO, "it exited with status %d", WEXITSTATUS(status));
    else if (!plugin_read(plugin))
        r = error_set(&error, -EFBIG, "its output is larger than 1 MiB");
    else
        r = parse_credential(plugin, &credential, &error);
    if (r < 0)
        return plugin_fail(plugin, error_message(&error, r));

    plugin_stop(plugin);
    plugin->on_done(&credential, NULL, plugin->userdata);
    return 0;
}

static char **plugin_environment(const KubePlugin *plugin) {
    Json *variables = json_get(plugin->settings, "env");
    char **environment = NULL;

    _cleanup_json_ Json *info =
        JSON_OBJECT({"apiVersion", json_ref(json_get(plugin->settings, "apiVersion"))},
                                            {"kind", json_string("ExecCredential")},
                                            {"spec", JSON_OBJECT({"interactive", json_boolean(plugin->interactive)},
                                                                 {"cluster", json_ref(json_get(plugin->settings, "cluster"))})});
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

static int plugin_spawn(KubePlugin *plugin, int output) {
    const char *command = json_get_string(plugin->settings, "command");
    _cleanup_strv_ char **arguments = NULL, **environment = plugin_environment(plugin);
    _cleanup_(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
    _cleanup_(posix_spawnattr_destroy) posix_spawnattr_t attributes;
    sigset_t none, all;
    pid_t pid = 0;

    strv_append(&arguments, command);
    JSON_ARRAY_FOREACH (argument, json_get(plugin->settings, "args"))
        strv_append(&arguments, json_as_string(argument));

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!plugin->interactive)
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              (plugin->interactive ? 0 : POSIX_SPAWN_SETPGROUP));

    int r = posix_spawnp(&pid, command, &actions, &attributes, arguments, environment);
    if (r == 0)
        plugin->pid = pid;
    return -r;
}

static int plugin_start(KubePlugin *plugin, sd_event *event) {
    int fds[2];

    if (pipe2(fds, O_CLOEXEC) < 0)
        return errno_negative();
    plugin->pipe = fds[0];
    _cleanup_close_ int output = fds[1];

    int r = plugin_spawn(plugin, output);
    if (r < 0)
        return r;

    plugin->pidfd = (int) syscall(SYS_pidfd_open, plugin->pid, 0);
    if (plugin->pidfd < 0 || fcntl(plugin->pipe, F_SETFL, O_NONBLOCK) < 0)
        return errno_negative();

    r = sd_event_add_io(event, &plugin->exit_source, plugin->pidfd, EPOLLIN, on_exited, plugin);
    if (r < 0)
        return r;
    r = sd_event_add_io(event, &plugin->output_source, plugin->pipe, EPOLLIN, on_output, plugin);
    if (r < 0)
        return r;
    return timer_arm(event, &plugin->timer, plugin->interactive ? TIMEOUT_INTERACTIVE : TIMEOUT, on_timeout,
                     plugin);
}

int kube_plugin_new(sd_event *event, Json *settings, bool interactive, KubePluginDone on_done, void *userdata,
                    KubePlugin **ret, Error *error) {
    const char *command = json_get_string(settings, "command"),
               *mode = json_get_string(settings, "interactiveMode");

    interactive = interactive && !streq(mode, "Never") && isatty(STDIN_FILENO);
    if (!interactive && streq(mode, "Always"))
        return error_set(error, -ENOTTY, "credential plugin %s needs a terminal", command);

    _cleanup_(kube_plugin_freep) KubePlugin *plugin = new0(KubePlugin, 1);
    *plugin = (KubePlugin){
        .settings = json_ref(settings),
        .on_done = on_done,
        .userdata = userdata,
        .interactive = interactive,
        .pidfd = -1,
        .pipe = -1,
    };

    int r = plugin_start(plugin, event);
    if (r < 0) {
        const char *hint = r == -ENOENT ? json_get_string(settings, "installHint") : NULL;
        return error_set(error, r, "cannot run credential plugin %s: %s%s%s", command, strerror(-r),
                         isempty(hint) ? "" : ". ", strempty(hint));
    }

    *ret = TAKE_PTR(plugin);
    return 0;
}

void kube_plugin_free(KubePlugin *plugin) {
    if (!plugin)
        return;

    plugin_stop(plugin);
    closep(&plugin->pidfd);
    closep(&plugin->pipe);
    buffer_done(&plugin->output);
    json_unref(plugin->settings);
    free(plugin);
}
