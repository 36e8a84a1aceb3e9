/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-router/state-file.h"

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "topology/field.h"

#define FILE_VERSION 1
#define FILE_SIZE_MAX ((size_t) 16 * 1024)

static const Field record_fields[] = {
    FIELD("epoch", FIELD_NUMBER, KnownRecord, epoch),
    FIELD("cluster", FIELD_ID, KnownRecord, cluster),
    FIELD("state", FIELD_ENUM, KnownRecord, state, record_state_names),
    FIELD("election", FIELD_ENUM, KnownRecord, election, election_names),
    {},
};

typedef struct WriteJob {
    char *path;
    char *text;
    int result;
} WriteJob;

struct StateFile {
    Worker *worker;
    char *path;
    bool failing;
};

static void write_run(void *argument) {
    WriteJob *job = argument;

    job->result = file_write_atomic(job->path, job->text, strlen(job->text), 0600);
}

static void write_done(void *argument, void *userdata) {
    const WriteJob *job = argument;
    StateFile *file = userdata;

    if (job->result < 0 && !file->failing)
        log_warning("Cannot write %s, so a restart will need DNS: %s", job->path,
                    error_message(NULL, job->result));
    file->failing = job->result < 0;
}

static void write_destroy(void *argument) {
    WriteJob *job = argument;

    free(job->path);
    free(job->text);
    free(job);
}

static const WorkerType write_type = {sizeof(WriteJob), write_run, write_done, write_destroy};

int state_file_new(WorkerGroup *workers, const char *directory, StateFile **ret) {
    _cleanup_free_ StateFile *file = new0(StateFile, 1);

    int r = worker_new(workers, &write_type, file, &file->worker);
    if (r < 0)
        return r;

    WriteJob *job = worker_job(file->worker);
    file->path = xasprintf("%s/state.json", directory);
    job->path = xstrdup(file->path);
    *ret = TAKE_PTR(file);
    return 0;
}

void state_file_free(StateFile *file) {
    if (!file)
        return;

    worker_free(file->worker);
    free(file->path);
    free(file);
}

static int state_read(const char *path, KnownRecord *record, AddressBook *book, Error *error) {
    _cleanup_free_ char *text = NULL;
    _cleanup_json_ Json *json = NULL;
    KnownRecord stored = {};
    size_t size;

    int r = file_read(path, FILE_SIZE_MAX, &text, &size);
    if (r < 0)
        return r;
    r = json_parse(text, size, &json, error);
    if (r < 0)
        return r;
    r = format_check(json, FILE_VERSION, error);
    if (r < 0)
        return r;
    r = fields_from_json(record_fields, json, &stored, error);
    if (r < 0)
        return r;
    r = instance_from_json(json_get(json, "primary"), &stored.primary, error);
    if (r < 0)
        return r;

    *record = stored;
    JSON_ARRAY_FOREACH (address, json_get(json, "addresses"))
        address_book_name(book, json_as_string(address), clock_monotonic());
    return 0;
}

void state_file_load(const StateFile *file, KnownRecord *record, AddressBook *book) {
    _cleanup_error_ Error error = {};

    int r = state_read(file->path, record, book, &error);
    if (r < 0 && r != -ENOENT)
        log_warning("Ignoring %s: %s", file->path, error_message(&error, r));
}

void state_file_save(StateFile *file, const KnownRecord *record, const AddressBook *book) {
    WriteJob *job = worker_job(file->worker);
    if (!job)
        return;

    Json *addresses = json_new_array();
    ARRAY_FOREACH (entry, book->entries, ADDRESSES_MAX)
        if (!isempty(entry->address))
            json_append(addresses, json_string(entry->address));

    _cleanup_json_ Json *json = fields_to_json(record_fields, record);
    json_set(json, "version", json_int(FILE_VERSION));
    json_set(json, "primary", instance_to_json(&record->primary));
    json_set(json, "addresses", addresses);

    _cleanup_free_ char *text = json_format(json);
    if (text_replace(&job->text, text) || file->failing)
        worker_start(file->worker);
}
