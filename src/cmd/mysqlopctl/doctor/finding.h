/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the checks of `doctor` share: their inputs, and the findings that they add to. */

#include "cmd/mysqlopctl/output/page.h"
#include "cmd/mysqlopctl/transport/transport.h"

/* Only a failure changes the exit status. */
typedef enum CheckResult {
    CHECK_OK,
    CHECK_ADVICE,
    CHECK_WARNING,
    CHECK_FAILED,
    CHECK_SKIPPED,
} CheckResult;

typedef struct Doctor {
    const Options *options;
    Transport *api;       /* an API transport, with the caller's own rights */
    bool daemon_is_local; /* mysqlopd runs on this host, so this host must reach the pods */
    char *leader;         /* the identity of the leading daemon; NULL if none is known */
    Json *manifests;      /* those of the controllers that are checked */
    const char *check;    /* the name of the check that is running */
    Json *findings;       /* an array of objects: check result message remedy */
} Doctor;

/* The remedy may be NULL. */
void add_finding(Doctor *doctor, CheckResult outcome, const char *remedy, const char *format, ...)
    _printf_(4, 5);

bool findings_have_failure(Json *findings);
void render_finding(Page *page, Json *finding);

/* Lists the first few items, and how many more there are. The caller frees the result. */
char *summarize_list(char *const *items);
