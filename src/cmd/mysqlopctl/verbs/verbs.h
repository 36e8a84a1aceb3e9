/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Each verb returns an ExitStatus, or a negative errno with the cause in its Error. main() has checked the
 * number of its arguments. */

#include "cmd/mysqlopctl/output/render.h"
#include "cmd/mysqlopctl/transport/transport.h"
#include "lib/base/json.h"

typedef enum ExitStatus {
    EXIT_FINE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_NOT_HEALTHY = 3,
    EXIT_NOT_FOUND = 4,
} ExitStatus;

int verb_status(const Options *options, Error *error);
int verb_list(const Options *options, Error *error);
int verb_switchover(const Options *options, Error *error);
int verb_promote(const Options *options, Error *error);
int verb_rebuild(const Options *options, Error *error);
int verb_pause(const Options *options, Error *error);
int verb_resume(const Options *options, Error *error);
int verb_scale(const Options *options, Error *error);
int verb_show(const Options *options, Error *error);
int verb_events(const Options *options, Error *error);
int verb_logs(const Options *options, Error *error);
int verb_restart(const Options *options, Error *error);
int verb_stop(const Options *options, Error *error);
int verb_start(const Options *options, Error *error);
int verb_reconcile(const Options *options, Error *error);
int verb_install(const Options *options, Error *error);
int verb_uninstall(const Options *options, Error *error);
int verb_manifests(const Options *options, Error *error);
int verb_images(const Options *options, Error *error);
int verb_doctor(const Options *options, Error *error);
int verb_credentials(const Options *options, Error *error);
int verb_sql(const Options *options, Error *error);
int verb_import(const Options *options, Error *error);
int verb_backup(const Options *options, Error *error);
int verb_backups(const Options *options, Error *error);
int verb_restore(const Options *options, Error *error);
int verb_transactions(const Options *options, Error *error);
int verb_help(const Options *options, Error *error);

/* For a shell: takes the words of a command line after the program's name. */
int complete_command_line(char **words);

/* About one verb, or with NULL about all. */
int help_print(const Options *options, const Verb *verb);

/* "VERB ARGUMENTS", which belongs to the caller. */
char *verb_usage(const Verb *verb);

/* The errno that stands for a mistake on the command line. */
#define EUSAGE EDOM

/* These check a name from the command line, open the transport, and fetch the view of the cluster that is
 * named or that has the member. */
int lookup_cluster(const Options *options, const char *name, Transport **ret_transport, Json **ret_cluster,
                   Error *error);
int lookup_cluster_by_api(const Options *options, const char *name, Transport **ret_transport,
                          Json **ret_cluster, Error *error);
int lookup_member(const Options *options, const char *member, Transport **ret_transport, Json **ret_cluster,
                  Error *error);

/* A resource of any kind, as the user wrote it: KIND/NAME, or a NAME that is looked for in each kind in turn.
 */
typedef struct Reference {
    const ViewKind *kind; /* NULL for any */
    const char *name;
} Reference;

int reference_parse(const char *text, Reference *ret, Error *error);
int reference_resolve(Transport *transport, Reference reference, Json **ret, Error *error);
int lookup_resource(const Options *options, const char *text, Transport **ret_transport, Json **ret_view,
                    Error *error);

/* -EUSAGE, with a suggestion, for a word that is no kind's. */
int kind_parse(const char *word, const ViewKind **ret, Error *error);

/* Whether a kind's list has failed only because it is not installed, or is none of the caller's business. */
static inline bool kind_is_unavailable(int r) {
    return r == -EOPNOTSUPP || r == -EPERM;
}

/* Tells of the consequence, and its cause, if no daemon follows Kubernetes. */
void warn_if_no_daemon(Transport *transport, const char *consequence);
