/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/options.h"

#include <getopt.h>

#include "api/names.h"
#include "cmd/mysqlopctl/suggest.h"
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/duration.h"
#include "lib/base/text.h"

/* getopt_long() returns this plus an option's index in the Syntax for a long option, and the letter for a
 * short one. */
#define CODE_FIRST 0x100

const Option *const common_options = OPTIONS(
    {"namespace", "NAMESPACE", "Look in this namespace", 'n'},
    {"kubeconfig", "FILE", "Go to Kubernetes, not to the local daemon"},
    {"context", "CONTEXT", "The same, with this kubeconfig context"},
    {"output", "json|yaml|wide", "Print data, or more columns", 'o'},
    {"no-block", NULL, "Do not wait for a change to finish"},
    {"timeout", "DURATION", "Stop waiting after this long"},
    {"yes", NULL, "Do not ask for confirmation", 'y'},
    {"no-pager", NULL, "Do not start a pager"},
    {"no-legend", NULL, "Leave out the headings of tables"},
    {"help", NULL, "Show this help, or a verb's", 'h'},
    {"version", NULL, "Show the version"});

static const char *const output_names[] = {
    [OUTPUT_JSON] = "json",
    [OUTPUT_YAML] = "yaml",
    [OUTPUT_WIDE] = "wide",
};

/* The input for getopt_long(). It has the options of all verbs, because an option may come before the
 * verb. */
typedef struct Syntax {
    struct option *options;
    size_t count;
    Buffer letters;
} Syntax;

static void syntax_done(Syntax *syntax) {
    free(syntax->options);
    buffer_done(&syntax->letters);
}

static bool syntax_has(const Syntax *syntax, const char *name) {
    ARRAY_FOREACH (known, syntax->options, syntax->count)
        if (streq(known->name, name))
            return true;
    return false;
}

static void syntax_add(Syntax *syntax, const Option *options) {
    OPTION_FOREACH (option, options) {
        if (option->letter)
            buffer_printf(&syntax->letters, "%c%s", option->letter, option->value ? ":" : "");
        if (syntax_has(syntax, option->name))
            continue;

        syntax->options = xreallocarray(syntax->options, syntax->count + 2, sizeof(struct option));
        syntax->options[syntax->count] =
            (struct option){option->name, option->value ? required_argument : no_argument, NULL,
                            CODE_FIRST + (int) syntax->count};
        syntax->options[++syntax->count] = (struct option){};
    }
}

static Syntax syntax_new(const Verb *const *verbs) {
    Syntax syntax = {};

    buffer_puts(&syntax.letters, ":");
    syntax_add(&syntax, common_options);
    for (const Verb *const *verb = verbs; *verb; verb++)
        syntax_add(&syntax, (*verb)->options);
    return syntax;
}

static const Option *option_find(const Option *options, const Syntax *syntax, int code) {
    OPTION_FOREACH (option, options)
        if (code >= CODE_FIRST ? streq(option->name, syntax->options[code - CODE_FIRST].name)
                               : option->letter == code)
            return option;
    return NULL;
}

const Verb *verb_find(const Verb *const *verbs, const char *name) {
    for (const Verb *const *verb = verbs; *verb; verb++)
        if (streq((*verb)->name, name))
            return *verb;
    return NULL;
}

char *verb_usage(const Verb *verb) {
    return xasprintf("%s%s%s", verb->name, isempty(verb->arguments) ? "" : " ", strempty(verb->arguments));
}

const char *option_value(const Options *options, const char *name) {
    const Option *own = options->verb->options;

    OPTION_FOREACH (option, own)
        if (streq(option->name, name))
            return options->values[option - own];
    return NULL;
}

bool program_is_plugin(void) {
    return text_skip_prefix(program_invocation_short_name, "kubectl");
}

const char *program_name(void) {
    return program_is_plugin() ? "kubectl mysqlop" : "mysqlopctl";
}

static int timeout_parse(const char *s, usec_t *ret, Error *error) {
    uint64_t seconds;

    if (text_to_u64(s, &seconds) >= 0 && seconds <= UINT32_MAX)
        *ret = seconds * USEC_PER_SEC;
    else if (duration_parse(s, ret) < 0)
        return error_set(error, -EINVAL, "--timeout takes a duration such as 30s or 5m, not \"%s\"", s);

    if (*ret == 0)
        *ret = USEC_INFINITY;
    return 0;
}

static int take_common(Options *options, const char *name, const char *value, Error *error) {
    if (streq(name, "timeout"))
        return timeout_parse(value, &options->timeout, error);

    if (streq(name, "namespace")) {
        if (!namespace_name_is_valid(value))
            return error_set(error, -EINVAL, "\"%s\" is not the name of a namespace", value);
        options->namespace = value;
    } else if (streq(name, "output")) {
        int r = text_lookup(output_names, ELEMENTSOF(output_names), value);
        if (r < 0)
            return error_set(error, -EINVAL, "--output takes json, yaml or wide, not \"%s\"", value);
        options->output = (Output) r;
    } else if (streq(name, "kubeconfig"))
        options->kubeconfig = value;
    else if (streq(name, "context"))
        options->context = value;

    options->block &= !streq(name, "no-block");
    options->legend &= !streq(name, "no-legend");
    options->pager &= !streq(name, "no-pager");
    options->yes |= streq(name, "yes");
    options->help |= streq(name, "help");
    options->version |= streq(name, "version");
    return 0;
}

static int refuse_option(const Syntax *syntax, const char *word, Error *error) {
    if (optopt >= CODE_FIRST)
        return error_set(error, -EINVAL, "--%s takes no value", syntax->options[optopt - CODE_FIRST].name);
    if (optopt > 0)
        return error_set(error, -EINVAL, "there is no option -%c", optopt);

    /* The message leaves out what follows an equals sign, which may be a password meant for another
     * program. */
    _cleanup_free_ char *name = xstrndup(word + strlen("--"), strcspn(word + strlen("--"), "="));
    Suggestion suggestion = {.typed = name};
    ARRAY_FOREACH (known, syntax->options, syntax->count)
        suggestion_offer(&suggestion, known->name);
    if (suggestion.best)
        return error_set(error, -EINVAL, "there is no option --%s; did you mean --%s?", name,
                         suggestion.best);
    return error_set(error, -EINVAL, "there is no option --%s", name);
}

static int choose_verb(Options *options, const char *word, Error *error) {
    const Verb *const *verbs = options->verbs;
    Suggestion suggestion = {.typed = word};

    options->verb_given = word;
    options->verb = word ? verb_find(verbs, word) : verbs[0];
    if (options->verb)
        return 0;

    for (const Verb *const *verb = verbs; *verb; verb++)
        suggestion_offer(&suggestion, (*verb)->name);
    if (suggestion.best)
        return error_set(error, -EINVAL, "there is no verb \"%s\"; did you mean %s?", word, suggestion.best);
    return error_set(error, -EINVAL, "there is no verb \"%s\"; --help lists them", word);
}

/* An option that getopt_long() has found. It can be checked only once the verb is known. */
typedef struct Given {
    int code;
    const char *value;
} Given;

static int take_repeated(Options *options, const Option *option, const char *value, Error *error) {
    size_t count = strv_length((char *const *) options->repeated);

    if (count == OPTION_REPEATS_MAX)
        return error_set(error, -EINVAL, "--%s can be given at most %d times", option->name,
                         OPTION_REPEATS_MAX);

    options->repeated[count] = value;
    return 0;
}

static int take_option(Options *options, const Syntax *syntax, Given given, Error *error) {
    const Option *common = option_find(common_options, syntax, given.code);
    const Option *option = common ?: option_find(options->verb->options, syntax, given.code);

    if (!option && given.code < CODE_FIRST)
        return error_set(error, -EINVAL, "%s does not take -%c", options->verb->name, given.code);
    if (!option)
        return error_set(error, -EINVAL, "%s does not take --%s", options->verb->name,
                         syntax->options[given.code - CODE_FIRST].name);

    /* An unset shell variable must not turn into "the default cluster" or "any member". */
    if (option->value && isempty(given.value))
        return error_set(error, -EINVAL, "--%s has an empty value", option->name);
    if (common)
        return take_common(options, option->name, given.value, error);

    assert(option - options->verb->options < VERB_OPTIONS_MAX);
    options->values[option - options->verb->options] = strempty(given.value);
    return option->repeats ? take_repeated(options, option, given.value, error) : 0;
}

int options_parse(const Verb *const *verbs, int argc, char **argv, Options *ret, Error *error) {
    Options options = {.output = OUTPUT_TEXT,
                       .timeout = USEC_INFINITY,
                       .block = true,
                       .legend = true,
                       .pager = true,
                       .verbs = verbs};
    _cleanup_(syntax_done) Syntax syntax = syntax_new(verbs);
    _cleanup_free_ Given *given = NULL;
    size_t count = 0;
    int code;

    optind = 0;
    while ((code = getopt_long(argc, argv, syntax.letters.data, syntax.options, NULL)) >= 0) {
        if (code == ':')
            return error_set(error, -EINVAL, "%s needs a value", argv[optind - 1]);
        if (code == '?')
            return refuse_option(&syntax, argv[optind - 1], error);

        given = xreallocarray(given, count + 1, sizeof(Given));
        given[count++] = (Given){code, optarg};
    }

    int r = choose_verb(&options, optind < argc ? argv[optind++] : NULL, error);
    if (r < 0)
        return r;

    for (size_t i = 0; i < count; i++) {
        r = take_option(&options, &syntax, given[i], error);
        if (r < 0)
            return r;
    }

    options.arguments = argv + optind;
    *ret = options;
    return 0;
}
