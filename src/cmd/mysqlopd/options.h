/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The daemon's settings. Each can be given as a flag, as an environment variable, or as a key in
 * mysqlopd.conf(5), in that order of precedence. One table in options.c defines all three, and --help. */

#include <stdio.h>

#include "lib/base/error.h"

/* Owns its strings, all of which have been validated. An empty value is stored as NULL. */
typedef struct Options {
    char *config;
    char *kubeconfig;
    char *context;
    char *namespaces;  /* a list, for options_split() */
    char *controllers; /* a list, for options_split() */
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

    int argc; /* borrowed from the caller of options_load(), and kept for a reload */
    char **argv;
} Options;

int options_load(int argc, char **argv, Options *ret, Error *error);
void options_done(Options *options);

/* How a change of a setting takes effect in a running daemon. */
typedef enum Effect {
    EFFECT_RESTART,     /* only when the daemon is restarted */
    EFFECT_NEW_MANAGER, /* at a reload, which replaces the controller manager */
    EFFECT_AT_ONCE,     /* at a reload, without replacing anything */
} Effect;

/* Whether any setting with this effect differs. */
bool options_differ(const Options *a, const Options *b, Effect effect);

/* Copies the settings that need no restart from `fresh`. Returns the names of the other settings that differ,
 * as a list that the caller frees, or NULL if none do. */
char *options_apply_reload(Options *options, const Options *fresh);

/* Splits a list at commas and blanks, and drops duplicates. NULL for an empty list. */
char **options_split(const char *list);

void options_print_help(FILE *out);
