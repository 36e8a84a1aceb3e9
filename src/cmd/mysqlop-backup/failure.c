/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/failure.h"

#include "lib/base/text.h"
#include "protocol/backup.h"

#define MESSAGE_MAX 1500
#define UNFIT_MESSAGE_MAX 3000 /* it is a list, and all that its result has */

typedef struct Failure {
    int code;
    const char *reason;
    int exit_status;
} Failure;

static const Failure failures[] = {
    {FAILURE_STORE, BACKUP_REASON_STORE, BACKUP_EXIT_RETRY},
    {FAILURE_SOURCE, BACKUP_REASON_SOURCE, BACKUP_EXIT_RETRY},
    {FAILURE_MEMBER_DAMAGED, BACKUP_REASON_MEMBER_DAMAGED, BACKUP_EXIT_RETRY},
    {FAILURE_INVALID, BACKUP_REASON_INVALID, BACKUP_EXIT_REFUSED},
    {FAILURE_NOT_FOUND, BACKUP_REASON_NOT_FOUND, BACKUP_EXIT_REFUSED},
    {FAILURE_DAMAGED, BACKUP_REASON_DAMAGED, BACKUP_EXIT_REFUSED},
    {FAILURE_GAP, BACKUP_REASON_GAP, BACKUP_EXIT_REFUSED},
    {FAILURE_WINDOW, BACKUP_REASON_WINDOW, BACKUP_EXIT_REFUSED},
    {FAILURE_KEY, BACKUP_REASON_KEY, BACKUP_EXIT_REFUSED},
    {FAILURE_REPLAY, BACKUP_REASON_REPLAY, BACKUP_EXIT_REFUSED},
    {FAILURE_DRILL, BACKUP_REASON_DRILL, BACKUP_EXIT_REFUSED},
    {FAILURE_VOLUME, BACKUP_REASON_VOLUME, BACKUP_EXIT_REFUSED},
    {FAILURE_INCOMPATIBLE, BACKUP_REASON_INCOMPATIBLE, BACKUP_EXIT_REFUSED},
    {FAILURE_UNFIT, BACKUP_REASON_UNFIT, BACKUP_EXIT_REFUSED},
    {0, BACKUP_REASON_FAILED, BACKUP_EXIT_RETRY},
};

static const Failure *failure_find(int r) {
    const Failure *failure = failures;

    while (failure->code != 0 && failure->code != r)
        failure++;
    return failure;
}

static const char *failure_reason(int r) {
    return failure_find(r)->reason;
}

int failure_exit_status(int r) {
    return failure_find(r)->exit_status;
}

void failure_describe(Json *object, int r, const char *message) {
    _cleanup_free_ char *text = text_printable(message);
    size_t end = MIN(strlen(text), r == FAILURE_UNFIT ? UNFIT_MESSAGE_MAX : MESSAGE_MAX);

    while ((text[end] & 0xc0) == 0x80) /* do not split a UTF-8 character */
        end--;
    text[end] = '\0';

    json_set(object, "reason", json_string(failure_reason(r)));
    json_set(object, "message", json_string(text));
}
