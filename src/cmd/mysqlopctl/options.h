/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The command line. Its strings point into argv. */

#include "lib/base/clock.h"
#include "lib/base/error.h"

#define VERB_OPTIONS_MAX 16

typedef enum Output {
    OUTPUT_JSON,
    OUTPUT_YAML,
    OUTPUT_WIDE,
    OUTPUT_TEXT,
} Output;

/* Verbs that share an option's name or letter must agree on whether it takes a value. */
typedef struct Option {
    const char *name;
    const char *value; /* what --help calls it; NULL for an option that takes none */
    const char *help;
    char letter;
} Option;

#define OPTIONS(...) ((const Option[]){__VA_ARGS__, {}})
#define OPTION_FOREACH(option, options) \
    for (const Option *option = (options); option && option->name; option++)

typedef struct Options Options;

typedef struct Verb {
    const char *name;
    const char *arguments; /* NAME, RESOURCE, MEMBER, KIND and FILE complete as such, here and as a value */
    const char *summary;
    int (*run)(const Options *options, Error *error);
    size_t arguments_min;
    size_t arguments_max;
    const Option *options; /* its own, if it has any */
} Verb;

/* The default comes first. */
extern const Verb verbs[];
extern const size_t verbs_count;
extern const Option *const common_options;

struct Options {
    const char *namespace;
    const char *kubeconfig;
    const char *context;
    Output output;
    usec_t timeout; /* may be USEC_INFINITY */
    bool block;
    bool yes;
    bool legend;
    bool pager;
    bool help;
    bool version;

    const Verb *verb;
    bool verb_given;
    const char *values[VERB_OPTIONS_MAX]; /* of the verb's own options, in their order */
    char **arguments;                     /* after the verb, ending in NULL */
};

int options_parse(int argc, char **argv, Options *ret, Error *error);

/* One of the verb's own options: NULL if it was not given, and "" if it takes no value. */
const char *option_value(const Options *options, const char *name);

static inline bool option_is_set(const Options *options, const char *name) {
    return option_value(options, name);
}

const Verb *verb_find(const char *name);

/* "mysqlopctl", or "kubectl mysqlop" where kubectl has started it. */
const char *program_name(void);
bool program_is_plugin(void);
