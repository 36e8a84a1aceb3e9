/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The daemon's settings. A flag beats a variable, which beats the file, which beats the default. */

#include <stdio.h>

#include "lib/base/error.h"

/* Owns its strings, all of them checked. NULL stands for an empty value. */
typedef struct Options {
    char *config;
    char *kubeconfig;
    char *context;
    char *namespaces;  /* see options_split() */
    char *controllers; /* likewise */
    char *agent_image;
    char *bus;
    char *health_address;
    char *metrics_address;
    char *metrics_auth;
    char *metrics_cert_dir;
    char *webhook_address;
    char *webhook_cert_dir;
    char *webhook_configuration;
    char *lease_namespace;
    char *node_name;
    char *log_level;
    char *log_target;

    bool check;
    bool help;
    bool version;

    int argc; /* as they were given to options_load(), and borrowed */
    char **argv;
} Options;

int options_load(int argc, char **argv, Options *ret, Error *error);
void options_done(Options *options);

/* What it takes for a running daemon to follow a change of a setting. */
typedef enum Effect {
    EFFECT_RESTART,
    EFFECT_NEW_MANAGER,
    EFFECT_AT_ONCE,
} Effect;

bool options_differ(const Options *a, const Options *b, Effect effect);

/* Takes over the settings that need no restart. Returns the names of the others that differ, or NULL. */
char *options_apply_reload(Options *options, const Options *fresh);

/* The distinct words of a list. */
char **options_split(const char *list);

void options_print_help(FILE *out);
