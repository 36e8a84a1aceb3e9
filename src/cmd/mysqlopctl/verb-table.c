/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/verb-table.h"

#include "cmd/mysqlopctl/doctor/doctor.h"
#include "cmd/mysqlopctl/export/export.h"
#include "cmd/mysqlopctl/import/import.h"
#include "cmd/mysqlopctl/install/images.h"
#include "cmd/mysqlopctl/install/install.h"
#include "cmd/mysqlopctl/install/manifests.h"
#include "cmd/mysqlopctl/install/uninstall.h"
#include "cmd/mysqlopctl/report/report.h"
#include "cmd/mysqlopctl/verbs/backup.h"
#include "cmd/mysqlopctl/verbs/backups.h"
#include "cmd/mysqlopctl/verbs/credentials.h"
#include "cmd/mysqlopctl/verbs/events.h"
#include "cmd/mysqlopctl/verbs/help.h"
#include "cmd/mysqlopctl/verbs/list.h"
#include "cmd/mysqlopctl/verbs/logs.h"
#include "cmd/mysqlopctl/verbs/operation.h"
#include "cmd/mysqlopctl/verbs/patch.h"
#include "cmd/mysqlopctl/verbs/queries.h"
#include "cmd/mysqlopctl/verbs/restore.h"
#include "cmd/mysqlopctl/verbs/sessions.h"
#include "cmd/mysqlopctl/verbs/show.h"
#include "cmd/mysqlopctl/verbs/sql.h"
#include "cmd/mysqlopctl/verbs/status.h"
#include "cmd/mysqlopctl/verbs/transactions.h"

/* clang-format off */
const Verb *const verb_table[] = {
    &status_verb,
    &list_verb,
    &show_verb,
    &events_verb,
    &logs_verb,
    &sessions_verb,
    &queries_verb,
    &report_verb,

    &switchover_verb,
    &promote_verb,
    &cutover_verb,
    &demote_verb,
    &restart_verb,
    &rebuild_verb,
    &scale_verb,
    &pause_verb,
    &resume_verb,
    &stop_verb,
    &start_verb,
    &reconcile_verb,
    &kill_verb,

    &backup_verb,
    &backups_verb,
    &verify_verb,
    &restore_verb,
    &export_verb,
    &transactions_verb,

    &install_verb,
    &uninstall_verb,
    &manifests_verb,
    &images_verb,
    &doctor_verb,
    &credentials_verb,
    &sql_verb,
    &import_verb,

    &help_verb,
    NULL,
};
/* clang-format on */
