/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the files of `doctor` share. A check adds findings, and changes nothing. */

#include "cmd/mysqlopctl/transport/transport.h"

typedef enum CheckResult {
    CHECK_OK,
    CHECK_WARNING,
    CHECK_FAILED,
    CHECK_SKIPPED,
} CheckResult;

typedef struct Doctor {
    const Options *options;
    Transport *api;       /* with the caller's rights */
    bool daemon_is_local; /* so that what this host can reach matters */
    Json *manifests;      /* of the controllers in question */
    const char *check;    /* the one that is running */
    Json *findings;       /* check result message remedy */
} Doctor;

/* The remedy may be NULL. */
void add_finding(Doctor *doctor, CheckResult outcome, const char *remedy, const char *format, ...)
    _printf_(4, 5);

/* Each returns an error if it could not look, which then becomes its finding. */
int check_crds(Doctor *doctor, Error *error);
int check_rights(Doctor *doctor, Error *error);
int check_storage(Doctor *doctor, Error *error);
int check_images(Doctor *doctor, Error *error);
int check_route(Doctor *doctor, Error *error);

/* The first few, and how many more there are. It belongs to the caller. */
char *summarize_list(char *const *items);
