/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The command line: how a verb describes itself (Verb, Option), and the result of parsing (Options).
 *
 * Each verb defines its descriptor beside its code, and main() passes the list of them (verb-table.h) to the
 * parser. Options may come before or after the verb. The strings in Options point into argv. */

#include "cmd/mysqlopctl/exit-status.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

#define VERB_OPTIONS_MAX 16
#define OPTION_REPEATS_MAX 100

typedef enum Output {
    OUTPUT_JSON,
    OUTPUT_YAML,
    OUTPUT_WIDE,
    OUTPUT_TEXT,
} Output;

/* The options of all verbs are parsed in one pass, so verbs that share an option's name or letter must agree
 * on whether it takes a value. */
typedef struct Option {
    const char *name;
    const char *value; /* the value's placeholder in --help; NULL for an option without a value */
    const char *help;
    char letter;
    bool repeats; /* each of its values counts, and not only the last. A verb has at most one such option */
} Option;

#define OPTIONS(...) ((const Option[]){__VA_ARGS__, {}})
#define OPTION_FOREACH(option, options) \
    for (const Option *option = (options); option && option->name; option++)

/* clang-format off */
#define OPTION_ALL_NAMESPACES {"all-namespaces", NULL, "Look in every namespace", 'A'}
/* clang-format on */

typedef struct Options Options;

typedef struct Verb {
    const char *name;

    /* As --help shows them, or NULL. Shell completion goes by the placeholders here and in Option.value:
     * NAME, RESOURCE, MEMBER, KIND, FILE and the others in complete.c. */
    const char *arguments;
    const char *summary;

    /* Returns an ExitStatus or a negative errno. main() has already checked the number of arguments. */
    int (*run)(const Options *options, Error *error);
    size_t arguments_min;
    size_t arguments_max;
    const Option *options; /* those beyond common_options, or NULL */
} Verb;

/* The options that every verb takes. */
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

    const Verb *const *verbs; /* all that there are, for help and completion */
    const Verb *verb;
    bool verb_given;                              /* false if verb is the default */
    const char *values[VERB_OPTIONS_MAX];         /* of the verb's own options, in their order */
    const char *repeated[OPTION_REPEATS_MAX + 1]; /* the values of the option that repeats, ending in NULL */
    char **arguments;                             /* after the verb, ending in NULL */
};

/* verbs ends in NULL, and its first is the default. */
int options_parse(const Verb *const *verbs, int argc, char **argv, Options *ret, Error *error);

/* The value of one of the verb's own options. NULL if the option was not given or the verb does not have it,
 * and "" for a given option that takes no value. */
const char *option_value(const Options *options, const char *name);

static inline bool option_is_set(const Options *options, const char *name) {
    return option_value(options, name);
}

const Verb *verb_find(const Verb *const *verbs, const char *name);

/* "VERB ARGUMENTS". The caller frees it. */
char *verb_usage(const Verb *verb);

/* "mysqlopctl", or "kubectl mysqlop" if kubectl has started the program as a plugin. */
const char *program_name(void);
bool program_is_plugin(void);
