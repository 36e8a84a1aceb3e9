/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/transport/archiver.h"

#include "api/names.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/transport/api.h"
#include "lib/base/alloc.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "lib/kube/pod-exec.h"
#include "protocol/backup.h"

#define LINE_SIZE_MAX (64 * MIB)
#define ERRORS_SIZE_MAX 2000

typedef struct Run {
    ArchiverLine on_line;
    void *userdata;
    Buffer output;
    Buffer errors;
    int result;
    Error error;
} Run;

static int find_archiver(Transport *transport, const char *cluster, char **ret, Error *error) {
    _cleanup_free_ char *selector = xasprintf(LABEL_CLUSTER "=%s," LABEL_TASK "=" TASK_ARCHIVE, cluster);
    _cleanup_json_ Json *pods = NULL;

    int r =
        api_transport_call(transport,
                           (KubeCall){KUBE_LIST, &kube_pods, transport->namespace, .label_selector = selector,
                                      .field_selector = "status.phase=Running"},
                           &pods, error);
    if (r < 0)
        return r;

    JSON_ARRAY_FOREACH (pod, json_get(pods, "items"))
        if (!json_get(pod, "metadata", "deletionTimestamp")) {
            *ret = xstrdup(kube_object_name(pod));
            return 0;
        }
    return error_set(error, -EHOSTDOWN, "%s has no running archiver pod; is spec.backup.enabled set?",
                     cluster);
}

static int run_take_lines(Run *run) {
    for (const char *end; (end = memchr(run->output.data, '\n', run->output.size));) {
        size_t size = (size_t) (end - run->output.data);
        _cleanup_json_ Json *json = NULL;

        int r = json_parse(run->output.data, size, &json, &run->error);
        if (r < 0)
            return error_wrap(&run->error, r, "the archiver's answer cannot be read");
        r = run->on_line(json, run->userdata, &run->error);
        if (r < 0)
            return r;
        buffer_consume(&run->output, size + 1);
    }
    if (run->output.size > LINE_SIZE_MAX)
        return error_set(&run->error, -EMSGSIZE, "the archiver's answer is too long");
    return 0;
}

static int on_output(int fd, const char *data, size_t size, void *userdata) {
    Run *run = userdata;

    if (fd == STDERR_FILENO)
        buffer_append(&run->errors, data, MIN(size, ERRORS_SIZE_MAX - run->errors.size));
    else if (size > 0) {
        buffer_append(&run->output, data, size);
        run->result = run_take_lines(run);
    }
    return run->result < 0;
}

static void run_done(Run *run) {
    buffer_done(&run->output);
    buffer_done(&run->errors);
    error_done(&run->error);
}

int archiver_exec(Transport *transport, const char *cluster, const char *const *arguments,
                  ArchiverLine on_line, void *userdata, Error *error) {
    _cleanup_(run_done) Run run = {on_line, userdata};
    _cleanup_strv_ char **argv = NULL;
    _cleanup_free_ char *pod = NULL;

    int r = find_archiver(transport, cluster, &pod, error);
    if (r < 0)
        return r;

    STRV_FOREACH (word, STRV(BACKUP_COMMAND(BACKUP_IMAGE_DIR)))
        strv_append(&argv, *word);
    STRV_FOREACH (word, arguments)
        strv_append(&argv, *word);

    r = kube_pod_exec_run(api_transport_client(transport),
                          &(KubePodExec){transport->namespace, pod, CONTAINER_BACKUP,
                                         (const char *const *) argv, .write = on_output, .userdata = &run},
                          error);
    if (run.result < 0)
        return error_set(error, run.result, "%s", error_message(&run.error, run.result));
    if (r > 0)
        return error_set(error, -EIO, "pod %s cannot read the store: %s", pod,
                         run.errors.data ? text_strip(run.errors.data) : "it printed no error message");
    if (r == 0 && run.errors.size > 0)
        output_note("%s", text_strip(run.errors.data));
    return r;
}
