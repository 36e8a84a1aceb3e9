/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/options.h"

#include <ctype.h>
#include <getopt.h>

#include "api/names.h"
#include "cmd/mysqlopd/conf-file.h"
#include "cmd/mysqlopd/controllers.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/net/url.h"

#define CONFIG_DEFAULT SYSCONFDIR "/mysqlop/mysqlopd.conf"

typedef struct Option {
    const char *name;
    size_t offset;
    const char *argument;
    const char *help;
    const char *fallback; /* the default; an option that has a default cannot be set to empty */
    bool (*is_valid)(const char *value);
    const char *expected; /* describes a valid value, for the error message */
    Effect effect;
    bool keyword; /* case does not matter */
} Option;

char **options_split(const char *list) {
    _cleanup_strv_ char **words = strv_split(strempty(list), ", \t");
    char **distinct = NULL;

    STRV_FOREACH (word, words)
        if (!strv_contains((const char *const *) distinct, *word))
            strv_append(&distinct, *word);
    return distinct;
}

static bool namespaces_are_valid(const char *value) {
    _cleanup_strv_ char **names = options_split(value);

    STRV_FOREACH (name, names)
        if (!namespace_name_is_valid(*name))
            return false;
    return strv_length(names) > 0;
}

static bool is_word(const char *value) {
    while (isgraph((unsigned char) *value))
        value++;
    return !*value;
}

static bool bus_is_valid(const char *value) {
    return strv_contains(STRV("system", "user", "none"), value);
}

static bool log_level_is_valid(const char *value) {
    return log_level_from_string(value) >= 0;
}

static bool log_target_is_valid(const char *value) {
    return log_target_from_string(value) >= 0;
}

static bool metrics_auth_is_valid(const char *value) {
    return strv_contains(STRV("none", "token"), value);
}

static bool address_is_valid(const char *value) {
    _cleanup_free_ char *host = NULL;
    uint16_t port;

    return listen_address_parse(value, &host, &port, NULL) >= 0;
}

static bool controllers_are_valid(const char *value) {
    _cleanup_strv_ char **names = options_split(value);
    _cleanup_free_ const Controller **controllers = NULL;

    return controllers_choose(names, &controllers, NULL) >= 0;
}

#define FIELD(name) offsetof(Options, name)

#define EXPECT_ADDRESS .is_valid = address_is_valid, .expected = "[ADDRESS]:PORT"

static const Option table[] = {
    {"kubeconfig", FIELD(kubeconfig), "PATH", "How to reach the API server", .effect = EFFECT_NEW_MANAGER},
    {"context", FIELD(context), "NAME", "The kubeconfig's context", .effect = EFFECT_NEW_MANAGER},
    {"namespace", FIELD(namespaces), "NAME,...", "Manage only these namespaces", NULL, namespaces_are_valid,
     "names of namespaces", EFFECT_NEW_MANAGER},
    {"controllers", FIELD(controllers), "NAME,...", "Run only these controllers", NULL, controllers_are_valid,
     "names of controllers", EFFECT_NEW_MANAGER},
    {"agent-image", FIELD(agent_image), "IMAGE", "The image that new clusters take the agent from",
     MYSQLOP_IMAGE, is_word, "the name of an image", EFFECT_AT_ONCE},
    {"bus", FIELD(bus), "system|user|none", "The D-Bus to serve on", "system", bus_is_valid,
     "system, user or none", .keyword = true},
    {"health-address", FIELD(health_address), "[ADDRESS]:PORT", "Serve /healthz and /readyz here",
     EXPECT_ADDRESS},
    {"metrics-address", FIELD(metrics_address), "[ADDRESS]:PORT", "Serve /metrics here", EXPECT_ADDRESS},
    {"metrics-auth", FIELD(metrics_auth), "none|token", "Whether /metrics needs a Kubernetes token", "none",
     metrics_auth_is_valid, "none or token", .keyword = true},
    {"metrics-cert-dir", FIELD(metrics_cert_dir), "PATH", "Read tls.crt and tls.key for /metrics from here"},
    {"webhook-address", FIELD(webhook_address), "[ADDRESS]:PORT", "Serve the admission webhooks here",
     EXPECT_ADDRESS},
    {"webhook-cert-dir", FIELD(webhook_cert_dir), "PATH",
     "Read tls.crt and tls.key for the webhooks from here"},
    {"webhook-configuration", FIELD(webhook_configuration), "NAME",
     "The webhook configurations that get a self-managed CA", MANAGER_NAME, namespace_name_is_valid,
     "the name of a webhook configuration"},
    {"lease-namespace", FIELD(lease_namespace), "NAME", "Where daemons elect their leader",
     LEASE_NAMESPACE_DEFAULT, namespace_name_is_valid, "the name of a namespace", EFFECT_NEW_MANAGER},
    {"node-name", FIELD(node_name), "NAME", "The node that this runs on, if not the host's name", NULL,
     is_word, "the name of a node", EFFECT_NEW_MANAGER},
    {"log-level", FIELD(log_level), "LEVEL", "error, warning, notice, info or debug", "info",
     log_level_is_valid, "error, warning, notice, info or debug", EFFECT_AT_ONCE, .keyword = true},
    {"log-target", FIELD(log_target), "TARGET", "auto, journal, console or json", "auto", log_target_is_valid,
     "auto, journal, console or json", EFFECT_AT_ONCE, .keyword = true},
    {"config", FIELD(config), "PATH", "Read this file and not " CONFIG_DEFAULT},
};

static char **option_value(const Option *option, Options *options) {
    return (char **) ((char *) options + option->offset);
}

void options_done(Options *options) {
    ARRAY_FOREACH (option, table, ELEMENTSOF(table))
        free(*option_value(option, options));
    *options = (Options){};
}

static const char *option_get(const Option *option, const Options *options) {
    return *(char *const *) ((const char *) options + option->offset);
}

bool options_differ(const Options *a, const Options *b, Effect effect) {
    ARRAY_FOREACH (option, table, ELEMENTSOF(table))
        if (option->effect == effect && !streq(option_get(option, a), option_get(option, b)))
            return true;
    return false;
}

char *options_apply_reload(Options *options, const Options *fresh) {
    _cleanup_strv_ char **deferred = NULL;

    ARRAY_FOREACH (option, table, ELEMENTSOF(table))
        if (option->effect != EFFECT_RESTART)
            text_replace(option_value(option, options), option_get(option, fresh));
        else if (!streq(option_get(option, options), option_get(option, fresh)))
            strv_append(&deferred, option->name);
    return deferred ? strv_join(deferred, ", ") : NULL;
}

static bool option_accepts(const Option *option, const char *value) {
    if (isempty(value))
        return !option->fallback;
    return !option->is_valid || option->is_valid(value);
}

static int option_set(const Option *option, Options *options, const char *given, Error *error) {
    _cleanup_free_ char *value = xstrndup(given, strlen(given));

    for (char *c = value; option->keyword && *c; c++)
        *c = (char) tolower((unsigned char) *c);
    if (!option_accepts(option, value))
        return error_set(error, -EINVAL, "expected %s, not '%s'", option->expected, given);

    text_replace(option_value(option, options), value);
    return 0;
}

static int read_flags(int argc, char **argv, Options *options, Error *error) {
    enum {
        FLAG_VERSION = 256,
        FLAG_CHECK,
        FLAG_TABLE,
    };
    struct option flags[ELEMENTSOF(table) + 4] = {{"help", no_argument, NULL, 'h'},
                                                  {"version", no_argument, NULL, FLAG_VERSION},
                                                  {"check", no_argument, NULL, FLAG_CHECK}};

    for (size_t i = 0; i < ELEMENTSOF(table); i++)
        flags[i + 3] = (struct option){table[i].name, required_argument, NULL, FLAG_TABLE + (int) i};

    optind = 0;
    for (int flag; (flag = getopt_long(argc, argv, ":h", flags, NULL)) >= 0;)
        if (flag == 'h')
            options->help = true;
        else if (flag == FLAG_VERSION)
            options->version = true;
        else if (flag == FLAG_CHECK)
            options->check = true;
        else if (flag == ':')
            return error_set(error, -EINVAL, "%s needs a value", argv[optind - 1]);
        else if (flag < FLAG_TABLE && optopt > 0 && optopt < FLAG_VERSION)
            return error_set(error, -EINVAL, "unknown option -%c", optopt);
        else if (flag < FLAG_TABLE)
            return error_set(error, -EINVAL, "unknown option %s", argv[optind - 1]);
        else if (option_set(&table[flag - FLAG_TABLE], options, optarg, error) < 0)
            return error_wrap(error, -EINVAL, "--%s", table[flag - FLAG_TABLE].name);

    return optind < argc ? error_set(error, -EINVAL, "unexpected argument '%s'", argv[optind]) : 0;
}

static int read_environment(Options *options, Error *error) {
    ARRAY_FOREACH (option, table, ELEMENTSOF(table)) {
        _cleanup_free_ char *name = xasprintf("MYSQLOP_%s", option->name);

        for (char *c = name; *c; c++)
            *c = (char) (*c == '-' ? '_' : toupper((unsigned char) *c));

        const char *value = getenv(name);
        if (value && !*option_value(option, options) && option_set(option, options, value, error) < 0)
            return error_wrap(error, -EINVAL, "%s", name);
    }

    /* OLM's tools for mirroring images expect a variable named RELATED_IMAGE_*. */
    if (!options->agent_image && !isempty(getenv("RELATED_IMAGE_AGENT")))
        options->agent_image = xstrdup(getenv("RELATED_IMAGE_AGENT"));
    return 0;
}

static int on_assignment(const char *key, const char *value, void *userdata, Error *error) {
    ARRAY_FOREACH (option, table, ELEMENTSOF(table))
        if (streq(option->name, key) && option->offset != FIELD(config)) {
            int r = option_set(option, userdata, value, error);

            return r < 0 ? error_wrap(error, r, "%s", key) : 0;
        }
    return error_set(error, -EINVAL, "unknown key '%s'", key);
}

static int read_file(const char *chosen, Options *options, Error *error) {
    if (isempty(chosen) && access(CONFIG_DEFAULT, F_OK) < 0 && errno == ENOENT)
        return 0;
    return conf_file_read(isempty(chosen) ? CONFIG_DEFAULT : chosen, on_assignment, options, error);
}

int options_load(int argc, char **argv, Options *ret, Error *error) {
    _cleanup_(options_done) Options options = {.argc = argc, .argv = argv}, file = {};

    int r = read_flags(argc, argv, &options, error);
    if (r < 0)
        return r;

    /* --help and --version work even if the environment or the file has a mistake. */
    if (!options.help && !options.version) {
        r = read_environment(&options, error);
        if (r < 0)
            return r;

        r = read_file(options.config, &file, error);
        if (r < 0)
            return r;
    }

    ARRAY_FOREACH (option, table, ELEMENTSOF(table)) {
        char **value = option_value(option, &options);

        if (!*value)
            *value = xstrdup(*option_value(option, &file) ?: option->fallback);
        if (isempty(*value))
            text_replace(value, NULL);
    }

    *ret = TAKE_STRUCT(options);
    return 0;
}

void options_print_help(FILE *out) {
    fputs("mysqlopd [OPTION...]\n\nRun replicated MySQL on Kubernetes.\n\n", out);

    ARRAY_FOREACH (option, table, ELEMENTSOF(table)) {
        _cleanup_free_ char *flag = xasprintf("--%s=%s", option->name, option->argument);

        fprintf(out, "  %-32s %s", flag, option->help);
        if (option->fallback)
            fprintf(out, " (%s)", option->fallback);
        fputc('\n', out);
    }

    fprintf(out, "  %-32s %s\n", "--check", "Only check the settings");
    fprintf(out, "  %-32s %s\n  %-32s %s\n", "-h, --help", "Show this help", "--version", "Show the version");
    fputs("\nEach setting is also a variable, such as MYSQLOP_LOG_LEVEL, and a key in the file.\n"
          "See mysqlopd(8).\n",
          out);
}
