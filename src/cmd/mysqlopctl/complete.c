/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/complete.h"

#include <stdio.h>

#include "api/kind.h"
#include "cmd/mysqlopctl/install/manifests.h"
#include "cmd/mysqlopctl/transport/open.h"
#include "cmd/mysqlopctl/transport/transport.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/kube/config.h"
#include "lib/kube/kubeconfig.h"

/* Pressing Tab must not hang the shell when the server is down. */
#define TIMEOUT_USEC (3 * USEC_PER_SEC)

/* The last line of the output tells the shell whether to offer file names. Its form is the one that kubectl
 * expects of a plugin. */
#define DIRECTIVE_FILES ":0"
#define DIRECTIVE_NO_FILES ":4"

typedef struct Completion {
    Options options;
    const char *first_argument;
    size_t arguments;
    const char *typed; /* the start of the word that is being completed */
    char *lead;        /* "--option=" if the value is attached; printed before each candidate */
    bool files;
} Completion;

static void offer(const Completion *completion, const char *candidate) {
    _cleanup_free_ char *printable = text_printable(candidate);

    if (*printable && text_skip_prefix(printable, completion->typed))
        printf("%s%s\n", strempty(completion->lead), printable);
}

static void offer_resources(const Completion *completion, bool any_kind, bool members) {
    const char *slash = strchr(completion->typed, '/');
    _cleanup_free_ char *word =
        slash ? xstrndup(completion->typed, (size_t) (slash - completion->typed)) : NULL;
    _cleanup_transport_ Transport *transport = NULL;

    if (transport_open(&completion->options, &transport, NULL) < 0)
        return;

    ARRAY_FOREACH (kind, api_kinds, any_kind ? API_KIND_COUNT : 1) {
        _cleanup_json_ Json *views = NULL;

        if (word ? kind != api_kind_find(word) : kind->runs_once)
            continue;

        int r = transport_list(transport, kind, transport->namespace, &views, NULL);
        if (r < 0 && !kind_is_unavailable(r))
            return;

        JSON_ARRAY_FOREACH (view, views) {
            const char *name = strempty(json_get_string(view, "name"));
            _cleanup_free_ char *reference = word ? xasprintf("%s/%s", word, name) : xstrdup(name);

            if (!members)
                offer(completion, reference);
            else if (!completion->first_argument || streq(completion->first_argument, name))
                JSON_ARRAY_FOREACH (member, json_get(view, "members"))
                    offer(completion, json_get_string(member, "name"));
        }
    }
}

/* Offers the namespaces that hold a resource of ours. Finding those needs no right to list namespaces. */
static void offer_namespaces(const Completion *completion) {
    _cleanup_json_ Json *seen = json_new_object();
    _cleanup_transport_ Transport *transport = NULL;

    if (transport_open(&completion->options, &transport, NULL) < 0)
        return;

    json_set(seen, transport->namespace, json_boolean(true));
    ARRAY_FOREACH (kind, api_kinds, API_KIND_COUNT) {
        _cleanup_json_ Json *views = NULL;

        if (!kind->workload)
            continue;

        int r = transport_list(transport, kind, NULL, &views, NULL);
        if (r < 0 && !kind_is_unavailable(r))
            break;
        JSON_ARRAY_FOREACH (view, views)
            json_set(seen, strempty(json_get_string(view, "namespace")), json_boolean(true));
    }
    JSON_OBJECT_FOREACH (field, seen)
        offer(completion, field.key);
}

static void offer_contexts(const Completion *completion) {
    _cleanup_(kube_source_done) KubeSource source = {};
    _cleanup_json_ Json *merged = NULL;

    if (kube_source_find(completion->options.kubeconfig, NULL, &source, NULL) >= 0 && source.paths)
        (void) kubeconfig_merge(source.paths, &merged, NULL);
    JSON_OBJECT_FOREACH (field, json_get(merged, "contexts"))
        offer(completion, field.key);
}

static void offer_words(const Completion *completion, char **words) {
    STRV_FOREACH (word, words)
        offer(completion, *word);
    strv_free(words);
}

/* Offers the candidates for a placeholder, which is what --help calls the argument or the option's value. */
static void offer_for(Completion *completion, const char *what) {
    if (streq(what, "VERB"))
        for (const Verb *const *verb = completion->options.verbs; *verb; verb++)
            offer(completion, (*verb)->name);
    else if (streq(what, "KIND"))
        ARRAY_FOREACH (kind, api_kinds, API_KIND_COUNT)
            offer(completion, kind->word);
    else if (strv_contains(STRV("NAME", "RESOURCE", "MEMBER"), what))
        offer_resources(completion, streq(what, "RESOURCE"), streq(what, "MEMBER"));
    else if (streq(what, "NAMESPACE"))
        offer_namespaces(completion);
    else if (streq(what, "CONTEXT"))
        offer_contexts(completion);
    else if (streq(what, "CONTROLLER,..."))
        offer_words(completion, controllers_all());
    else if (streq(what, "FILE") || streq(what, "DIRECTORY"))
        completion->files = true;
    else if (strchr(what, '|'))
        offer_words(completion, strv_split(what, "|"));
}

static void offer_argument(Completion *completion) {
    const Verb *verb = completion->options.verb;
    _cleanup_strv_ char **names = strv_split(strempty(verb->arguments), " [].");
    size_t count = strv_length(names);

    if (count == 0 || completion->arguments >= verb->arguments_max)
        return;

    _cleanup_strv_ char **choices = strv_split(names[MIN(completion->arguments, count - 1)], "|");
    STRV_FOREACH (choice, choices)
        offer_for(completion, *choice);
}

static void offer_options(const Completion *completion, const Option *options) {
    OPTION_FOREACH (option, options) {
        _cleanup_free_ char *word = xasprintf("--%s", option->name);

        offer(completion, word);
    }
}

/* The option that a word such as -n, --namespace or --namespace=x names. */
static const Option *find_option(const Completion *completion, const char *word) {
    const Option *tables[] = {common_options, completion->options.verb->options};
    const char *name = text_skip_prefix(word, "--");

    ARRAY_FOREACH (table, tables, ELEMENTSOF(tables))
        OPTION_FOREACH (option, *table) {
            const char *rest = name ? text_skip_prefix(name, option->name) : NULL;

            if (name ? rest && (!*rest || *rest == '=')
                     : word[0] == '-' && word[1] && word[1] == option->letter)
                return option;
        }
    return NULL;
}

/* The value in a word such as -nshop or --namespace=shop. NULL if the value is in the next word. */
static const char *attached_value(const char *word) {
    if (word[1] != '-')
        return word[2] ? word + 2 : NULL;
    return strchr(word, '=') ? strchr(word, '=') + 1 : NULL;
}

static void take_value(Options *options, const Option *option, const char *value) {
    if (streq(option->name, "namespace"))
        options->namespace = value;
    else if (streq(option->name, "kubeconfig"))
        options->kubeconfig = value;
    else if (streq(option->name, "context"))
        options->context = value;
}

/* Reads the words before the last, ignoring any mistake in them. If the last word is the value of an option,
 * returns that option. */
static const Option *read_words(Completion *completion, char **words) {
    Options *options = &completion->options;
    const Option *pending = NULL;

    for (; words[0] && words[1]; words++) {
        const Option *option = find_option(completion, *words);

        if (pending)
            take_value(options, TAKE_PTR(pending), *words);
        else if (option && option->value && attached_value(*words))
            take_value(options, option, attached_value(*words));
        else if (**words == '-')
            pending = option && option->value ? option : NULL;
        else if (!options->verb_given) {
            options->verb_given = true;
            options->verb = verb_find(options->verbs, *words) ?: options->verb;
        } else if (completion->arguments++ == 0)
            completion->first_argument = *words;
    }

    completion->typed = strempty(*words);
    return pending;
}

int complete_command_line(const Verb *const *verbs, char **words) {
    Completion completion = {.options = {.timeout = TIMEOUT_USEC, .verbs = verbs, .verb = verbs[0]}};
    const Option *option = read_words(&completion, words);
    const char *typed = completion.typed;

    if (!option && text_skip_prefix(typed, "--") && strchr(typed, '=')) {
        option = find_option(&completion, typed);
        completion.typed = attached_value(typed);
        completion.lead = xstrndup(typed, (size_t) (completion.typed - typed));
    }

    if (option || completion.lead)
        offer_for(&completion, option ? strempty(option->value) : "");
    else if (*typed == '-') {
        offer_options(&completion, completion.options.verb->options);
        offer_options(&completion, common_options);
    } else if (completion.options.verb_given)
        offer_argument(&completion);
    else
        offer_for(&completion, "VERB");

    puts(completion.files ? DIRECTIVE_FILES : DIRECTIVE_NO_FILES);
    free(completion.lead);
    return EXIT_FINE;
}
