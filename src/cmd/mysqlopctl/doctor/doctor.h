/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the files of `doctor` share. A check adds findings, and changes nothing. */

#include "cmd/mysqlopctl/transport/link.h"

typedef enum Verdict {
    VERDICT_OK,
    VERDICT_WARNING,
    VERDICT_FAILED,
    VERDICT_SKIPPED,
} Verdict;

typedef struct Doctor {
    const Options *options;
    Link *api;           /* with the caller's rights */
    bool daemon_is_here; /* so that what this host can reach matters */
    Json *manifests;     /* of the controllers in question */
    const char *check;   /* the one that is running */
    Json *findings;      /* check result message remedy */
} Doctor;

/* The remedy may be NULL. */
void doctor_find(Doctor *doctor, Verdict verdict, const char *remedy, const char *format, ...) _printf_(4, 5);

/* Each returns an error if it could not look, which then becomes its finding. */
int doctor_check_definitions(Doctor *doctor, Error *error);
int doctor_check_rights(Doctor *doctor, Error *error);
int doctor_check_storage(Doctor *doctor, Error *error);
int doctor_check_images(Doctor *doctor, Error *error);
int doctor_check_route(Doctor *doctor, Error *error);

/* The first few, and how many more there are. It belongs to the caller. */
char *doctor_enumerate(char *const *items);
