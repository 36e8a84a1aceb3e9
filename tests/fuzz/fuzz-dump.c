/* SPDX-License-Identifier: Apache-2.0 */
/* Imports the input as a dump with its accounts, or reads it as MySQL Shell's rows. The first byte chooses
 * which, and the options. */

#include "cmd/mysqlopctl/import/convert.h"
#include "fuzz.h"
#include "lib/base/text.h"
#include "mysql/accounts/import/plan.h"
#include "mysql/client/tokens.h"

static void check_tokens(const Buffer *text) {
    _cleanup_tokens_ Tokens tokens = tokens_read(text, false, SIZE_MAX);
    const char *end = text->data;

    for (size_t i = 0; i < tokens.count; i++) {
        _cleanup_free_ char *word = token_text(&tokens, i);

        assert(tokens.items[i].start >= end && strlen(word) <= tokens.items[i].size);
        end = tokens.items[i].start + tokens.items[i].size;
        assert(end <= text->data + text->size);
    }
}

/* Whatever the names and values, each statement must be whole, and none may be about root. */
static void check_account_script(const char *script) {
    const Buffer text = {(char *) script, strlen(script)};
    _cleanup_tokens_ Tokens tokens = tokens_read(&text, false, SIZE_MAX);

    assert(token_is(&tokens, tokens.count - 1, ";"));
    for (size_t i = 0; i + 1 < tokens.count; i++) {
        if (token_is(&tokens, i, ";"))
            assert(token_is_any(&tokens, i + 1, STRV("CREATE", "ALTER", "GRANT", "DROP", "SET")));
        assert(!text_skip_prefix(tokens.items[i].start, "`root`@"));
    }
}

static void plan_accounts(const Import *import, const Target *target) {
    _cleanup_(account_plan_freep) AccountPlan *plan =
        account_plan_new(&import->accounts, target, import->definers.databases);

    for (AccountStage stage = 0; stage < ACCOUNT_STAGE_COUNT; stage++) {
        _cleanup_free_ char *script = account_plan_script(plan, stage);

        if (script)
            check_account_script(script);
        account_plan_fail(plan, 4, "no");
    }
    json_unref(account_plan_notes(plan));
}

static Target make_target(bool partial_revokes) {
    _cleanup_json_ Json *json = JSON_OBJECT({"partialRevokes", json_boolean(partial_revokes)});

    json_set(json, "accounts",
             JSON_ARRAY(JSON_OBJECT({"user", json_string("app")}, {"host", json_string("%")})));
    json_set(json, "privileges", json_strings(STRV("SELECT", "INSERT", "EXECUTE", "ROLE_ADMIN")));
    json_set(json, "plugins", json_strings(STRV("caching_sha2_password", "mysql_native_password")));
    return target_from_json(json);
}

static void import_dump(uint8_t flags, int fd) {
    _cleanup_target_ Target target = make_target(flags & 4);
    const ImportOptions options = {&target, flags & 1 ? "shop" : NULL, flags & 2};
    _cleanup_import_ Import import = {};
    _cleanup_error_ Error error = {};

    int r = import_open(fd, &options, &import, &error);
    if (!fuzz_accepted(r, &error))
        return;

    do {
        _cleanup_buffer_ Buffer script = {};

        r = import_next(&import, &script, &error);
        if (r > 0)
            check_tokens(&import.statement.text);
    } while (fuzz_accepted(r, &error) && r > 0);

    assert(r < 0 || import.counts.statements > 0);
    plan_accounts(&import, &target);
}

/* No byte of a field may end its string. The first nine tokens are those up to VALUES. */
static void check_insert(const Buffer *insert) {
    _cleanup_tokens_ Tokens tokens = tokens_read(insert, false, SIZE_MAX);

    assert(!memchr(insert->data, '\n', insert->size) && token_is(&tokens, tokens.count - 1, ")"));
    for (size_t i = 9; i < tokens.count; i++)
        assert(token_is_string(&tokens, i) || token_is_any(&tokens, i, STRV("(", ")", ",", "NULL", "UNHEX")));
}

static void read_rows(int fd) {
    _cleanup_json_ Json *table = JSON_OBJECT({"table", json_string("t")});
    _cleanup_(tsv_file_freep) TsvFile *file = NULL;
    _cleanup_error_ Error error = {};

    json_set(table, "columns", json_strings(STRV("a", "b")));
    json_set(table, "decodeColumns", JSON_OBJECT({"b", json_string("UNHEX")}));

    int r = tsv_file_new(fd, table, -1, &file, &error);
    if (!fuzz_accepted(r, &error))
        return;

    do {
        _cleanup_buffer_ Buffer insert = {};

        r = tsv_file_next(file, &insert, &error);
        if (r > 0)
            check_insert(&insert);
    } while (fuzz_accepted(r, &error) && r > 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0)
        return 0;

    /* The header of xz or zstd can ask for more memory than the fuzzer allows. */
    if (memmem(data, size, "7zXZ", 4) || memmem(data, size, "\xb5\x2f\xfd", 3))
        return 0;

    _cleanup_close_ int fd = fuzz_memory_file(data + 1, size - 1);
    if (data[0] & 8)
        read_rows(fd);
    else
        import_dump(data[0], fd);
    return 0;
}
