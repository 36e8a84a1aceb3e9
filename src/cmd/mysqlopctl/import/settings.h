/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Takes what the cluster's root account may not set out of a SET statement: every global variable, and those
 * session variables that need SESSION_VARIABLES_ADMIN or more. The other assignments of the statement stay,
 * since the meaning of the dump's rows depends on some, such as time_zone and sql_mode. */

#include "lib/base/error.h"
#include "lib/base/json.h"
#include "mysql/client/tokens.h"

typedef struct Settings {
    Json *left_out; /* NULL, or an object whose keys are such as "sql_log_bin" and "GLOBAL gtid_purged" */
    bool no_backslash_escapes; /* sql_mode has NO_BACKSLASH_ESCAPES */
    bool sql_mode_saved;       /* the dump has set @OLD_SQL_MODE, and its last lines have yet to restore it */
} Settings;

void settings_done(Settings *settings);

/* Records its changes as replacements in the tokens. Returns whether any assignment remains, or -EOPNOTSUPP
 * for a character set in which the rest of the dump cannot be read. */
int settings_convert(Settings *settings, Tokens *tokens, Error *error);

/* For a key of `left_out`: how the result may differ without that setting. NULL if it cannot. */
const char *setting_consequence(const char *name);
