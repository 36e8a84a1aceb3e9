/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/verbs/daemon-warning.h"

#include "cmd/mysqlopctl/output/output.h"
#include "lib/base/text.h"

void warn_if_no_daemon(Transport *transport, const char *consequence) {
    _cleanup_json_ Json *daemon = NULL;

    if (transport->ops->get_daemon(transport, &daemon, NULL) >= 0 &&
        !isempty(json_get_string(daemon, "problem")))
        output_note("%s: %s.", consequence, json_get_string(daemon, "problem"));
}
