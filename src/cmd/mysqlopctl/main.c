/* SPDX-License-Identifier: Apache-2.0 */
#include <locale.h>

#include "cmd/mysqlopctl/complete.h"
#include "cmd/mysqlopctl/options.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/verb-table.h"
#include "cmd/mysqlopctl/verbs/help.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

static int run(int argc, char **argv, Error *error) {
    Options options;

    if (argc > 1 && streq(argv[1], "--complete"))
        return complete_command_line(verb_table, argv + 2);
    if (streq(program_invocation_short_name, "kubectl_complete-mysqlop"))
        return complete_command_line(verb_table, argv + 1);
    if (options_parse(verb_table, argc, argv, &options, error) < 0)
        return -EUSAGE;

    const Verb *verb = options.verb;
    if (options.help)
        return help_print(&options, options.verb_given ? verb : NULL);
    if (options.version) {
        printf("mysqlopctl %s\n", PACKAGE_VERSION);
        return EXIT_FINE;
    }

    size_t count = strv_length(options.arguments);
    if (count < verb->arguments_min || count > verb->arguments_max) {
        _cleanup_free_ char *usage = verb_usage(verb);
        return error_set(error, -EUSAGE, "usage: %s %s", program_name(), usage);
    }
    return verb->run(&options, error);
}

int main(int argc, char **argv) {
    _cleanup_error_ Error error = {};

    (void) setlocale(LC_CTYPE, "");
    log_set_level(LOG_WARNING);

    int r = run(argc, argv, &error);
    if (r >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
        r = error_set(&error, -EIO, "cannot write the output");
    if (r >= 0)
        return r;

    output_note("%s: %s", program_name(), error_message(&error, r));
    if (r == -EUSAGE)
        return EXIT_USAGE;
    return r == -ENOENT || r == -ENXIO ? EXIT_NOT_FOUND : EXIT_FAILED;
}
