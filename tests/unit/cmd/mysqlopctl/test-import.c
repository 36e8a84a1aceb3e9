/* SPDX-License-Identifier: Apache-2.0 */
#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "cmd/mysqlopctl/import/convert.h"
#include "cmd/mysqlopctl/import/folder/mydumper.h"
#include "cmd/mysqlopctl/import/folder/shell.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "mysql/accounts/import/plan.h"
#include "unit/unit.h"

static Target make_target(bool partial_revokes) {
    Json *kept = JSON_OBJECT({"user", json_string("kept")}, {"host", json_string("%")});
    Json *earlier = JSON_OBJECT({"user", json_string("earlier")}, {"host", json_string("%")}, {"waiting", json_boolean(true)},
        {"placeholder", json_boolean(true)}, {"databases", json_strings(STRV("a"))});
    Json *privileges =
        json_strings(STRV("SELECT", "INSERT", "UPDATE", "EXECUTE", "ALTER ROUTINE", "SHOW_ROUTINE"));
    Json *plugins = json_strings(STRV("caching_sha2_password", "mysql_native_password"));
    _cleanup_json_ Json *json = JSON_OBJECT({"accounts", JSON_ARRAY(kept, earlier)}, {"plugins", plugins});

    json_set(json, "privileges", privileges);
    json_set(json, "partialRevokes", json_boolean(partial_revokes));
    return target_from_json(json);
}

static int memory_file(const char *data, size_t size) {
    int fd = memfd_create("dump", MFD_CLOEXEC);

    ck_assert_int_eq(fd_write_all(fd, data, size), 0);
    lseek(fd, 0, SEEK_SET);
    return fd;
}

/* Returns the script, or "error: " and the message. `r` is the result of opening the import. */
static Buffer convert_all(Import *import, int r, Error *error) {
    Buffer script = {};

    buffer_puts(&script, "");
    while (r >= 0 && (r = import_next(import, &script, error)) > 0)
        continue;
    if (r < 0) {
        buffer_done(&script);
        buffer_printf(&script, "error: %s", error->message);
    }
    return script;
}

static Buffer convert_bytes(const char *dump, size_t size, const char *database) {
    _cleanup_target_ Target target = make_target(false);
    _cleanup_close_ int fd = memory_file(dump, size);
    _cleanup_import_ Import import = {};
    _cleanup_error_ Error error = {};

    return convert_all(&import, import_open(fd, &(ImportOptions){&target, database}, &import, &error),
                       &error);
}

#define HARMLESS "@mysqlop_left_out = NULL"
#define MARK "[disabled by import] "

#define LOCKED(account)                                                             \
    "CREATE USER " account " IDENTIFIED BY RANDOM PASSWORD ACCOUNT LOCK ATTRIBUTE " \
    "'{\"mysqlopDefiner\": true, \"mysqlopLocked\": true}'; "

static const struct {
    const char *dump, *script; /* NULL for the same */
    const char *database;
} cases[] = {
    /* Splitting into statements, which keep their line numbers. */
    {"DO ';', \";\", `;`, '\\';', 'a''b;' /* ; */ -- ;\n# ;\n, 1--1;"},
    {"-- it's\n/* a\n;b */\n\nDO 1; DO 2;;\n", "\n\n\n\nDO 1;DO 2;"},
    {"DELIMITER ;;\nDO 1; DO 2;;\ndelimiter $$ \nDO 3$$", "DELIMITER ;;\nDO 1; DO 2;;\nDELIMITER $$\nDO 3$$"},
    {"CREATE TABLE a.t (\ndelimiter INT);"},
    {"\xef\xbb\xbf-- x\r\nDO\r\n1;\r\n", "\nDO\n1;"},
    {"DO 1;\nDO 'a\r\nb';"},
    {"-----\n--it's;\nDO 1\n--2;", "\n\nDO 1\n--2;"},
    {"SET sql_mode = 'NO_BACKSLASH_ESCAPES';DO '\\';SET sql_mode = @saved;DO '\\';';"},
    {"/*!999999\\- enable the sandbox mode */\n/*M!100616 SET x=1 */;DO /*!100101 ' */ 1;",
     "\nDO /* 100101 ' */ 1;"},

    /* Comments end where mysqld ends them. */
    {"DO 1 --\177 ';\n;"},
    {"DO /*!50000 2*/*3;DO '*/';"},
    {"DO 2*/* utf8mb4_nopad_bin ' */3;"},
    {"DELIMITER //\n/*!50000 DO 1 */ //DO a//"},

    /* Statements that would not replicate, or that root may not run, are left out. */
    {"SET @@SESSION.SQL_LOG_BIN= 0;\nset sql_log_bin=0;\nSET @@GLOBAL.GTID_PURGED=/*!80000 '+'*/ 'a:1,\nb:2';\nDO 1;",
     "\n\n\n\nDO 1;"},
    {"SET @MYSQLDUMP_TEMP_LOG_BIN = @@SESSION.SQL_LOG_BIN;"},
    {"STOP SLAVE;CHANGE MASTER TO a=1;/*!50606 SET GLOBAL x=OFF */;/*! FLUSH PRIVILEGES */;START TRANSACTION;",
     "START TRANSACTION;"},
    {"CREATE DATABASE /*!32312 IF NOT EXISTS*/ `mysql`;USE `mysql`;DROP TABLE user;SET a=1;CREATE DATABASE b;USE b;"
     "DROP TABLE user;",
     "SET a=1;CREATE DATABASE b;USE b;DROP TABLE user;"},
    {"INSERT INTO t VALUES ('SET SQL_LOG_BIN=0; ENGINE=MyISAM DEFINER=a@b utf8mb4_uca1400_ai_ci');"},
    {"SET SESSION innodb_strict_mode = 1;SET @@Local.`sql_require_primary_key` := 0;/*!80030 SET gtid_next='a' */;DO 1;",
     "DO 1;"},
    {"SET sql_log_bin=IF(a,0,1),time_zone='+00:00',@sql_log_bin=1;",
     "SET " HARMLESS ",time_zone='+00:00',@sql_log_bin=1;"},
    {"SET GLOBAL a=1,b=2,@@c=3,SESSION time_zone='+00:00',d=4;",
     "SET " HARMLESS " ," HARMLESS ",@@c=3,SESSION time_zone='+00:00',d=4;"},
    {"SET @@GLOBAL.a=1,b=2 /*!90000 ,binlog_format=ROW*/;", "SET " HARMLESS ",b=2 /*!90000 ," HARMLESS "*/;"},
    {"SET GLOBAL TRANSACTION READ ONLY, ISOLATION LEVEL SERIALIZABLE;SET TRANSACTION READ WRITE;",
     "SET TRANSACTION READ WRITE;"},
    {"SET @a=1, NAMES 'GBK';",
     "error: line 1: this character set cannot be read safely. Dump again with --default-character-set=utf8mb4"},

    /* Events are created disabled. */
    {"CREATE EVENT enable ON SCHEDULE EVERY 1 DAY DO ALTER TABLE t ENABLE KEYS;",
     "CREATE EVENT enable ON SCHEDULE EVERY 1 DAY DISABLE COMMENT '" MARK "' DO ALTER TABLE t ENABLE KEYS;"},
    {"/*!50106 CREATE*/ /*!50106 EVENT IF NOT EXISTS d.do ON SCHEDULE AT 'DO' ENABLE COMMENT 'it''s' DO DO 1 */;",
     "/*!50106 CREATE*/ /*!50106 EVENT IF NOT EXISTS d.do ON SCHEDULE AT 'DO' DISABLE COMMENT '" MARK
     "it''s' DO DO 1 */;"},
    {"CREATE EVENT e ON SCHEDULE AT 1 DISABLE ON SLAVE DO DO 1;ALTER EVENT e ENABLE;ALTER EVENT other ENABLE;",
     "CREATE EVENT e ON SCHEDULE AT 1 DISABLE   COMMENT '" MARK
     "' DO DO 1;ALTER EVENT e DISABLE;ALTER EVENT other ENABLE;"},
    {"CREATE EVENT e ON SCHEDULE AT 1 COMMENT '" MARK "x' DO DO 1;",
     "CREATE EVENT e ON SCHEDULE AT 1 DISABLE COMMENT '" MARK "x' DO DO 1;"},
    {"CREATE INDEX event ON t (a) COMMENT 'x';"},

    /* Nothing about accounts gets into the script. */
    {"DROP USER kept;CREATE USER kept;GRANT ALL ON *.* TO kept;SET PASSWORD FOR root='x';RENAME USER kept TO b;"
     "INSERT INTO mysql.user VALUES (1);INSERT INTO user VALUES (1);",
     "INSERT INTO user VALUES (1);"},

    /* Definers, storage engines and sql_mode. */
    {"USE a;/*!50001 CREATE ALGORITHM=MERGE */ /*!50013 DEFINER=`a``b`@`%` */ /*!50001 VIEW v */;USE mysql;USE b;USE a;",
     "USE a;" LOCKED(
         "`a``b`@`%`") "GRANT ALL ON `a`.* TO `a``b`@`%`; "
                       "/*!50001 CREATE ALGORITHM=MERGE */ /*!50013 DEFINER=`a``b`@`%` */ /*!50001 VIEW v */;"
                       "GRANT ALL ON `b`.* TO `a``b`@`%`; USE b;USE a;"},
    {"CREATE DEFINER=a@10.0.0.1 EVENT d.e;ALTER DEFINER='a'@'10.0.0.1' EVENT x.e;",
     LOCKED(
         "`a`@`10.0.0.1`") "GRANT ALL ON `d`.* TO `a`@`10.0.0.1`; "
                           "CREATE DEFINER=`a`@`10.0.0.1` EVENT d.e;ALTER DEFINER=`a`@`10.0.0.1` EVENT x.e;"},
    {"CREATE DEFINER=a VIEW `b_%`.v;",
     LOCKED("`a`@`%`") "GRANT ALL ON `b\\_\\%`.* TO `a`@`%`; CREATE DEFINER=`a`@`%` VIEW `b_%`.v;"},
    {"CREATE USER a;CREATE DEFINER=a@'10.%' VIEW v;",
     LOCKED("`a`@`10.%.invalid`") "CREATE DEFINER=`a`@`10.%.invalid` VIEW v;"},
    {"CREATE DEFINER=earlier VIEW a.v;"},
    {"CREATE DEFINER=earlier VIEW b.v;",
     LOCKED("`earlier`@`import2.invalid`") "GRANT ALL ON `b`.* TO `earlier`@`import2.invalid`; "
                                           "CREATE DEFINER=`earlier`@`import2.invalid` VIEW b.v;"},
    {"CREATE DEFINER=root@LocalHost VIEW v;",
     LOCKED("`root`@`localhost.invalid`") "CREATE DEFINER=`root`@`localhost.invalid` VIEW v;"},
    {"CREATE DEFINER=kept@'10.%' VIEW v;",
     LOCKED("`kept`@`10.%.invalid`") "CREATE DEFINER=`kept`@`10.%.invalid` VIEW v;"},
    {"CREATE DEFINER=kept@localhost VIEW v;",
     LOCKED("`kept`@`localhost`") "CREATE DEFINER=`kept`@`localhost` VIEW v;"},
    {"CREATE DEFINER=`mysql.sys`@localhost VIEW v;",
     LOCKED("`imported-definer`@`localhost`") "CREATE DEFINER=`imported-definer`@`localhost` VIEW v;"},
    {"CREATE DEFINER=`kept`@`%` PROCEDURE p() UPDATE t SET definer = 1, engine = memory;"},
    {"CREATE TABLE a.t (`engine` text DEFAULT 'x', b char(1) DEFAULT 'y', c int DEFAULT (1)) ENGINE=MyISAM "
     "ROW_FORMAT=FIXED /*!50100 (PARTITION p ENGINE = MyISAM) */;",
     "CREATE TABLE a.t (`engine` text DEFAULT ('x'), b char(1) DEFAULT 'y', c int DEFAULT (1)) ENGINE=InnoDB "
     " /*!50100 (PARTITION p ENGINE = InnoDB) */;"},
    {"/*!50003 SET sql_mode = 'NO_AUTO_CREATE_USER,ANSI' */;SET sql_mode='NO_AUTO_CREATE_USER';",
     "/*!50003 SET sql_mode = 'ANSI' */;SET sql_mode='';"},

    /* Selecting the database. */
    {"-- Host: h    Database: a\nDO 1;\n-- Host: h    Database: b\nDO 2;",
     "\nCREATE DATABASE IF NOT EXISTS `a`; USE `a`; DO 1;\n\nCREATE DATABASE IF NOT EXISTS `b`; USE `b`; DO 2;"},
    {"-- Host: h    Database: a\nALTER DATABASE `a` COLLATE c;", "\nALTER DATABASE `b` COLLATE c;", "b"},
    {"USE a;", "error: line 1: the dump names its own database, a, so --database does not apply", "b"},
    {"DROP TABLE t;",
     "error: line 1: the dump does not say which database it is of. Name one with --database"},

    /* Refusals. */
    {"DO 1;\nINSERT INTO t VALUES (1)",
     "error: it is cut short: the statement that starts in line 2 has no end"},
    {"DO '\\", "error: it is cut short: the statement that starts in line 1 has no end"},
    {"DO 1; /* a", "error: it is cut short: the comment in line 1 has no end"},
    {"-- nothing\n", "error: it has no SQL statement"},
    {"", "error: it has no SQL statement"},
    {"\xff\xfe-",
     "error: it is UTF-16, as from a redirection in PowerShell, which garbles data. Dump again with "
     "--result-file"},
    {"\nCREATE TABLE a.t (i int) ENGINE=BLACKHOLE;",
     "error: line 2: a BLACKHOLE table cannot become InnoDB. Leave it out with mysqldump --ignore-table"},
};

START_TEST(a_dump_becomes_its_script) {
    _cleanup_buffer_ Buffer script =
        convert_bytes(cases[_i].dump, strlen(cases[_i].dump), cases[_i].database);

    ck_assert_str_eq(script.data, cases[_i].script ?: cases[_i].dump);
}
END_TEST

START_TEST(every_byte_survives_however_long_the_line) {
    _cleanup_buffer_ Buffer dump = {};

    buffer_puts(&dump, "INSERT INTO t VALUES (_binary '");
    for (unsigned i = 0; i < 300000; i++) {
        char byte = (char) (i * 7);

        buffer_puts(&dump, byte == '\'' || byte == '\\' ? "\\" : "");
        buffer_append(&dump, &byte, 1);
    }
    buffer_puts(&dump, "');");

    _cleanup_buffer_ Buffer script = convert_bytes(dump.data, dump.size, NULL);
    ck_assert(script.size == dump.size && memcmp(script.data, dump.data, dump.size) == 0);
}
END_TEST

START_TEST(a_truncated_dump_is_refused_wherever_it_ends) {
    const char *const *dumps = STRV(
        "-- MySQL dump 10.13\nUSE a;\nINSERT INTO t VALUES ('a;\\''),(2);\nDO 1;\n-- Dump completed",
        "/*!40101 SET @OLD_SQL_MODE=@@SQL_MODE, SQL_MODE='' */;\nDO 1;\n/*!40101 SET SQL_MODE=@OLD_SQL_MODE */;");

    STRV_FOREACH (dump, dumps)
        for (size_t size = 0; size <= strlen(*dump); size++) {
            _cleanup_buffer_ Buffer script = convert_bytes(*dump, size, NULL);

            ck_assert_msg(!text_skip_prefix(script.data, "error: ") == (size == strlen(*dump)), "%zu", size);
        }
}
END_TEST

START_TEST(a_placeholder_gets_a_plain_name_while_partial_revokes_is_on) {
    static const char dump[] = "CREATE DEFINER=a VIEW b_c.v;";
    _cleanup_target_ Target target = make_target(true);
    _cleanup_close_ int fd = memory_file(dump, strlen(dump));
    _cleanup_import_ Import import = {};
    _cleanup_error_ Error error = {};
    _cleanup_buffer_ Buffer script =
        convert_all(&import, import_open(fd, &(ImportOptions){&target}, &import, &error), &error);

    ck_assert_ptr_nonnull(strstr(script.data, "GRANT ALL ON `b_c`.* TO"));
}
END_TEST

/* Writes the text as so many files of an archive. */
static Buffer pack(int filter, int format, const char *text, unsigned copies) {
    struct archive *archive = archive_write_new();
    struct archive_entry *entry = archive_entry_new();
    Buffer packed = {};
    char data[4096];
    size_t size;

    archive_entry_set_pathname(entry, "dump.sql");
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_size(entry, (la_int64_t) strlen(text));
    ck_assert_int_eq(archive_write_add_filter(archive, filter), ARCHIVE_OK);
    ck_assert_int_eq(archive_write_set_format(archive, format), ARCHIVE_OK);
    archive_write_set_bytes_in_last_block(archive, 1);
    ck_assert_int_eq(archive_write_open_memory(archive, data, sizeof(data), &size), ARCHIVE_OK);
    while (copies-- > 0) {
        ck_assert_int_eq(archive_write_header(archive, entry), ARCHIVE_OK);
        archive_write_data(archive, text, strlen(text));
    }
    ck_assert_int_eq(archive_write_free(archive), ARCHIVE_OK);
    archive_entry_free(entry);

    buffer_append(&packed, data, size);
    return packed;
}

#define PLAIN "INSERT INTO t VALUES (8361, 'some words'), (2754, 'other words');"

static const int filters[] = {ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_XZ, ARCHIVE_FILTER_BZIP2,
                              ARCHIVE_FILTER_ZSTD};

START_TEST(compressed_data_is_read_whole_or_refused) {
    _cleanup_buffer_ Buffer packed = pack(filters[_i], ARCHIVE_FORMAT_RAW, PLAIN, 1);

    for (size_t size = 0; size <= packed.size; size++) {
        _cleanup_buffer_ Buffer script = convert_bytes(packed.data, size, NULL);

        ck_assert_msg(size < packed.size ? !!text_skip_prefix(script.data, "error: ")
                                         : streq(script.data, PLAIN),
                      "%zu: %s", size, script.data);
    }

    /* libarchive writes zstd without a checksum. A file whose signature is damaged reads as bad SQL. */
    for (size_t i = 10; i < packed.size && filters[_i] != ARCHIVE_FILTER_ZSTD; i++) {
        packed.data[i] ^= 4;
        _cleanup_buffer_ Buffer script = convert_bytes(packed.data, packed.size, NULL);
        packed.data[i] ^= 4;

        ck_assert_msg(text_skip_prefix(script.data, "error: ") || streq(script.data, PLAIN), "%zu: %s", i,
                      script.data);
    }

    /* As from pigz, or from cat. */
    _cleanup_buffer_ Buffer second = pack(filters[_i], ARCHIVE_FORMAT_RAW, "DO 2;", 1);
    buffer_append(&packed, second.data, second.size);
    _cleanup_buffer_ Buffer script = convert_bytes(packed.data, packed.size, NULL);
    ck_assert_str_eq(script.data, PLAIN "DO 2;");
}
END_TEST

START_TEST(an_archive_is_read_only_if_it_is_a_zip_of_one_file) {
    static const struct {
        int format;
        unsigned files;
        const char *start;
    } archives[] = {
        {ARCHIVE_FORMAT_ZIP, 1, PLAIN},
        {ARCHIVE_FORMAT_ZIP, 2, "error: it is a zip archive of several files. Unpack it"},
        {ARCHIVE_FORMAT_TAR_USTAR, 1, "error: it is a tar archive. Unpack it"},
    };

    ARRAY_FOREACH (archive, archives, ELEMENTSOF(archives)) {
        _cleanup_buffer_ Buffer packed = pack(ARCHIVE_FILTER_NONE, archive->format, PLAIN, archive->files);
        _cleanup_buffer_ Buffer script = convert_bytes(packed.data, packed.size, NULL);

        ck_assert_msg(text_skip_prefix(script.data, archive->start), "%s", script.data);
    }
}
END_TEST

/* Returns the statements of all stages, and then the notes, each in a line. Every statement that contains
 * `failing` is reported to have failed. */
static char *plan_accounts(const char *dump, bool partial_revokes, const char *failing) {
    _cleanup_target_ Target target = make_target(partial_revokes);
    _cleanup_close_ int fd = memory_file(dump, strlen(dump));
    _cleanup_import_ Import import = {};
    _cleanup_error_ Error error = {};
    _cleanup_buffer_ Buffer script =
        convert_all(&import, import_open(fd, &(ImportOptions){&target}, &import, &error), &error);
    Buffer result = {};

    ck_assert_msg(!error.message, "%s", script.data);

    _cleanup_(account_plan_freep) AccountPlan *plan =
        account_plan_new(&import.accounts, &target, import.definers.databases);
    for (AccountStage stage = 0; stage < ACCOUNT_STAGE_COUNT; stage++) {
        _cleanup_free_ char *text = account_plan_script(plan, stage);
        _cleanup_strv_ char **lines = strv_split(strempty(text), "\n");

        for (size_t i = 1; i < strv_length(lines); i++)
            if (failing && strstr(lines[i], failing))
                ck_assert(account_plan_fail(plan, i + 1, "no"));
            else
                buffer_printf(&result, "%s\n", lines[i]);
    }

    _cleanup_json_ Json *notes = account_plan_notes(plan);
    JSON_ARRAY_FOREACH (note, notes)
        buffer_printf(&result, "%s %s\n", strempty(json_get_string(note, "account")),
                      json_get_string(note, "message"));
    return buffer_steal(&result);
}

#define USER_A "CREATE USER a IDENTIFIED WITH caching_sha2_password AS 'h';"
#define USER_TABLE                                                                                       \
    "USE mysql;CREATE TABLE `user` (`Host` char(1), `User` char(1), `Select_priv` enum('N','Y'), "       \
    "`Insert_priv` enum('N','Y'), `plugin` text, `authentication_string` text, `User_attributes` json, " \
    "PRIMARY KEY (`Host`,`User`));"

static const struct {
    const char *dump;
    const char *has[5], *lacks[3]; /* pieces of what plan_accounts() returns */
    bool partial_revokes;          /* in the cluster */
    const char *failing;
} account_cases[] = {
    /* Passwords. */
    {"CREATE USER a IDENTIFIED WITH 'caching_sha2_password' AS '\\0\\n\\Z\\'''\\\\\xff' PASSWORD EXPIRE ACCOUNT LOCK;",
     {"AS 0x000a1a27275cff PASSWORD EXPIRE ACCOUNT LOCK"}},
    {"CREATE USER a IDENTIFIED VIA unix_socket OR mysql_native_password USING '*A' OR ed25519 USING 'x';",
     {"WITH mysql_native_password AS 0x2a41 ACCOUNT UNLOCK"}},
    {"GRANT USAGE ON *.* TO a@'10.%' IDENTIFIED BY PASSWORD '*A' REQUIRE SSL;",
     {"`a`@`10.%` REQUIRE SSL", "AS 0x2a41 ACCOUNT UNLOCK"}},
    {"CREATE USER a IDENTIFIED BY 'it''s';", {"BY 'it''s' ACCOUNT UNLOCK"}},
    {"CREATE USER a IDENTIFIED WITH sha256_password AS 'h'; GRANT SELECT ON d.* TO a;",
     {"GRANT SELECT ON `d`.*", "lacks the plugin sha256_password"},
     {"UNLOCK"}},
    {"CREATE USER a;", {"it had no password"}, {"UNLOCK"}},
    {"CREATE USER a IDENTIFIED BY 'x' AND IDENTIFIED WITH authentication_fido;",
     {"several factors"},
     {"UNLOCK"}},
    {USER_A "CREATE USER IF NOT EXISTS a IDENTIFIED BY 'x';", {"AS 0x68"}},
    {USER_A
     "ALTER USER a REQUIRE SUBJECT 's' AND CIPHER 'c' WITH MAX_USER_CONNECTIONS 2 PASSWORD EXPIRE INTERVAL 3 DAY;",
     {"REQUIRE SUBJECT 's' CIPHER 'c' WITH MAX_USER_CONNECTIONS 2 PASSWORD EXPIRE INTERVAL 3 DAY"}},
    {USER_A "ALTER USER a REQUIRE SUBJECT 'o''x';", {"cannot replicate"}, {"UNLOCK", "o''x"}},

    /* Accounts that are left out. */
    {"CREATE USER root@localhost, kept, kept@'10.%', '', `mysqlop-agent`, `mysql.sys`; GRANT SELECT ON *.* TO b;",
     {"has its own root", "was not changed", "take clients away", "anonymous", "does not create it"},
     {"USER", "GRANT", "mysql"}},
    {USER_A "ALTER USER a NEW CLAUSE ACCOUNT LOCK;",
     {"ALTER USER in line 1 was not understood"},
     {"CREATE USER"}},
    {USER_A "GRANT SELECT ON d.* TO a; DROP USER a;", {}, {"`a`"}},
    {USER_A "GRANT SELECT ON d.* TO a;", {"left out: no"}, {"GRANT", "ALTER"}, .failing = "CREATE USER"},
    {USER_A, {"stays locked: no"}, {"UNLOCK"}, .failing = "REQUIRE"},

    /* A placeholder gives way to its own dump's account only. */
    {"CREATE USER earlier IDENTIFIED BY 'x';", {"DROP USER `earlier`@`%`;\nCREATE USER", "UNLOCK"}},
    {"CREATE DATABASE b; CREATE USER earlier IDENTIFIED BY 'x';", {"was not changed"}, {"DROP"}},

    /* Privileges. */
    {USER_A "GRANT SELECT, FILE ON *.* TO a; GRANT SHOW_ROUTINE ON *.* TO a WITH GRANT OPTION;",
     {"GRANT SELECT ON *.* TO `a`@`%`;", "SHOW_ROUTINE ON *.* TO `a`@`%` WITH GRANT OPTION",
      "get FILE ON *.*"}},
    {USER_A
     "GRANT SELECT (x, y), INSERT ON d.t TO a; GRANT ALL ON PROCEDURE d.p TO a; REVOKE SELECT (X) ON d.t FROM a;",
     {"GRANT SELECT (`y`), INSERT ON `d`.`t`", "GRANT EXECUTE, ALTER ROUTINE ON PROCEDURE `d`.`p`"}},
    {USER_A "GRANT SELECT, UPDATE ON mysql.* TO a;",
     {"GRANT SELECT ON `mysql`.*", "get UPDATE ON `mysql`.*"}},
    {USER_A "GRANT SELECT ON d.t TO a;", {"get SELECT ON `d`.`t`: no", "UNLOCK"}, .failing = "GRANT"},
    {USER_A "GRANT SELECT ON `d\\_e`.* TO a; GRANT INSERT ON `f%`.* TO a;",
     {"GRANT SELECT ON `d\\_e`.*", "GRANT INSERT ON `f%`.*"}},
    {USER_A "GRANT SELECT ON `d\\_e`.* TO a; GRANT INSERT ON `f%`.* TO a;",
     {"GRANT SELECT ON `d_e`.*", "get INSERT ON `f%`.*"},
     .partial_revokes = true},
    {USER_A
     "GRANT SELECT, INSERT, UPDATE ON *.* TO a; REVOKE SELECT ON s.* FROM a; REVOKE UPDATE ON mysql.* FROM a;"
     "GRANT SELECT ON d_e.* TO a; GRANT SELECT ON d_e.t TO a;",
     {"GRANT INSERT, UPDATE ON *.*", "get SELECT ON *.*", "GRANT SELECT ON `d\\_e`.*",
      "GRANT SELECT ON `d_e`.`t`"}},

    /* Roles. */
    {USER_A "CREATE ROLE r; GRANT r, kept, root TO a WITH ADMIN OPTION; SET DEFAULT ROLE ALL TO a;",
     {"GRANT `r`@`%` TO `a`@`%` WITH ADMIN OPTION", "ROLE `r`@`%` TO `a`", "get the role `kept`"},
     {"GRANT `kept`", "GRANT `root`"}},
    {USER_A "CREATE ROLE a; GRANT SELECT ON d.* TO a;", {"would have the name of a user"}, {"GRANT SELECT"}},

    /* The grant tables. */
    {USER_TABLE
     "INSERT INTO `user` VALUES ('%','a','Y','Y','caching_sha2_password',_binary 'h\\0',"
     "'{\"additional_password\": \"\\\\u0000\", \"Restrictions\": [{\"Database\": \"s\", \"Privileges\": "
     "[\"INSERT\"]}]}'),('%','b','N','N','',0x2A41,NULL);"
     "INSERT INTO db (Host, Db, User, Select_priv) VALUES (\"%\",\"d_e\",\"b\",\"Y\");",
     {"GRANT SELECT ON *.* TO `a`", "AS 0x00;", "AS 0x6800 RETAIN CURRENT PASSWORD", "`d\\_e`.* TO `b`",
      "AS 0x2a41"},
     {"GRANT INSERT"}},
    {USER_TABLE "INSERT INTO `user` VALUES ('%','a','Y','Y','','h','{broken');",
     {"was understood"},
     {"CREATE USER"}},
    {USER_TABLE "INSERT INTO `user` VALUES ('%','a');", {"some rows of mysql.user"}, {"CREATE USER"}},
    {"INSERT INTO mysql.user VALUES ('%','a');", {"--complete-insert"}},
    {"INSERT INTO mysql.user (Host, User, Password, password_lifetime, password_last_changed) "
     "VALUES ('%', 'a', '*A', 30, '2001-01-01 00:00:00');",
     {"INTERVAL 30 DAY", "AS 0x2a41 PASSWORD EXPIRE ACCOUNT UNLOCK"}},
    {"INSERT INTO mysql.global_priv (Host, User, Priv) VALUES ('', 'r', '{\"is_role\": true}'), ('%', 'a', "
     "'{\"access\": 32773, \"authentication_string\": \"*A\", \"ssl_type\": 2, \"default_role\": \"r\"}');"
     "INSERT INTO mysql.roles_mapping (Host, User, Role, Admin_option) VALUES ('%', 'a', 'r', 'N');",
     {"GRANT SELECT, UPDATE ON *.*", "get SUPER", "REQUIRE X509", "SET DEFAULT ROLE `r`@`%`",
      "AS 0x2a41 ACCOUNT UNLOCK"}},
};

START_TEST(accounts_get_no_more_than_they_had) {
    _cleanup_free_ char *result =
        plan_accounts(account_cases[_i].dump, account_cases[_i].partial_revokes, account_cases[_i].failing);

    ARRAY_FOREACH (piece, account_cases[_i].has, ELEMENTSOF(account_cases[_i].has))
        ck_assert_msg(!*piece || strstr(result, *piece), "%s is not in:\n%s", *piece, result);
    ARRAY_FOREACH (piece, account_cases[_i].lacks, ELEMENTSOF(account_cases[_i].lacks))
        ck_assert_msg(!*piece || !strstr(result, *piece), "%s is in:\n%s", *piece, result);
}
END_TEST

/* `files` has a name and its contents in turn. */
static Buffer convert_folder(const char *const *files, const char *database) {
    char path[] = "/tmp/test-import-XXXXXX";
    _cleanup_target_ Target target = make_target(false);
    _cleanup_dump_folder_ DumpFolder folder = {.fd = -1};
    _cleanup_import_ Import import = {};
    _cleanup_error_ Error error = {};

    ck_assert_int_eq(dump_folder_open(mkdtemp(path), &folder), 0);
    for (; *files; files += 2) {
        _cleanup_close_ int fd = openat(folder.fd, files[0], O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

        ck_assert_int_eq(fd_write_all(fd, files[1], strlen(files[1])), 0);
    }

    int r = (shell_is_folder(&folder) ? shell_list : mydumper_list)(&folder, false, &error);
    if (r >= 0)
        r = import_open_folder(&folder, &(ImportOptions){&target, database}, &import, &error);

    Buffer script = convert_all(&import, r, &error);
    tree_remove(path);
    return script;
}

#define FINISHED "metadata", "# Finished dump at: 2030-01-31 14:30:00\n"

static const char shell_dump[] =
    "{\"version\": \"2.0.1\", \"defaultCharacterSet\": \"utf8mb4\", \"tzUtc\": true, "
    "\"schemas\": [\"mysql\", \"d\"], \"basenames\": {\"d\": \"d\"}}";
static const char shell_table[] =
    "{\"extension\": \"tsv\", \"options\": {\"table\": \"t\", \"columns\": [\"a\", \"b\"], "
    "\"decodeColumns\": {\"b\": \"FROM_BASE64\"}}}";

#define SHELL_TABLE(done)                                                  \
    "@.json", shell_dump, "@.done.json", done, "d.json",                   \
        "{\"tables\": [\"t\"], \"basenames\": {\"t\": \"d@t\"}}", "d.sql", \
        "CREATE DATABASE IF NOT EXISTS `d`;\nUSE `d`;\n", "d@t.sql",       \
        "CREATE TABLE IF NOT EXISTS `t` (a int);", "d@t.json", shell_table

static const struct {
    const char *files[20];
    const char *pieces[10]; /* of the script, in this order */
    const char *database;
} folder_cases[] = {
    {{FINISHED, "mydumper_0.a-schema-triggers.sql", "CREATE TRIGGER x BEGIN DO 1; DO 2; \nEND;\n",
      "mydumper_0.a.00000.sql", "INSERT INTO a VALUES (1);\n", "mydumper_0.a-schema.sql",
      "CREATE TABLE a (i int);\n", "mydumper_0-schema-create.sql",
      "/*!40101 SET NAMES binary*/;\nCREATE DATABASE `x.y`;\n", "mydumper_0.v-schema-view.sql",
      "CREATE VIEW v;\n", "mydumper_0-schema-post.sql", "CREATE FUNCTION f;\r\n", "sys.a-schema.sql",
      "broken", "._d.a.sql", "broken"},
     {"CREATE DATABASE IF NOT EXISTS `x.y`;", "USE `x.y`;", "CREATE TABLE a", "NO_AUTO_VALUE_ON_ZERO",
      "INSERT INTO a", "DELIMITER ;;\n", "FUNCTION f;;", "VIEW v;", "DO 1; DO 2; \nEND;;"}},
    {{FINISHED, "d-schema-create.sql", "CREATE DATABASE `d`;\n", "d.a.sql", "DO 1;\n"},
     {"EXISTS `e`;", "USE `e`;"},
     "e"},
    {{FINISHED, "a.t.sql", "DO 1;\n", "b.t.sql", "DO 1;\n"}, {"error: the dump has several databases"}, "e"},
    {{"metadata.partial", "Started dump at:"}, {"error: it is cut short"}},
    {{FINISHED, "d.a.sql", "DO 1;\nINSERT"}, {"error: d.a.sql: it is cut short"}},
    {{FINISHED, "d.a.00000.dat.zst", ""}, {"error: ", "without --load-data"}},
    {{FINISHED, "d.a.sql.enc", ""}, {"error: d.a.sql.enc has an unknown suffix"}},
    {{FINISHED, "d.a.sql", "", "d.a.sql.gz", ""}, {"error: it has both"}},

    {{SHELL_TABLE("{}"), "d@t@0.tsv", "it's\\t\\\\\\%\\\n\tYQ==\n\\\\N\t\\N\n", "d@t@@1.tsv", "\t\n"},
     {"USE `e`;", "CREATE TABLE    `t`", "'+00:00'",
      "INSERT INTO `t` (`a`,`b`) VALUES ('it''s\\t\\\\%\\n',FROM_BASE64('YQ==')),('\\\\N',NULL);",
      "('',FROM_BASE64(''));"},
     "e"},
    {{SHELL_TABLE("{}"), "d@t@0.tsv", ""}, {"error: its file d@t@1.tsv is missing"}},
    {{SHELL_TABLE("{}"), "d@t@@0.tsv", "1\t2"}, {"error: d@t@@0.tsv: it is cut short"}},
    {{SHELL_TABLE("{}"), "d@t@@0.tsv", "1\t2\t3\n"}, {"error: d@t@@0.tsv: row 1 does not have 2 fields"}},
    {{SHELL_TABLE("{\"chunkFileBytes\": {\"d@t@@0.tsv\": 8}}"), "d@t@@0.tsv", "1\t2\n"},
     {"error: ", "written with 8"}},
};

START_TEST(a_folder_becomes_one_script) {
    _cleanup_buffer_ Buffer script = convert_folder(folder_cases[_i].files, folder_cases[_i].database);
    const char *rest = script.data;

    STRV_FOREACH (piece, folder_cases[_i].pieces) {
        rest = strstr(rest, *piece);
        ck_assert_msg(rest, "%s is not in its place in:\n%s", *piece, script.data);
    }
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_dump_becomes_its_script, 0, ELEMENTSOF(cases));
    tcase_add_test(tests, every_byte_survives_however_long_the_line);
    tcase_add_test(tests, a_truncated_dump_is_refused_wherever_it_ends);
    tcase_add_test(tests, a_placeholder_gets_a_plain_name_while_partial_revokes_is_on);
    tcase_add_loop_test(tests, compressed_data_is_read_whole_or_refused, 0, ELEMENTSOF(filters));
    tcase_add_test(tests, an_archive_is_read_only_if_it_is_a_zip_of_one_file);
    tcase_add_loop_test(tests, accounts_get_no_more_than_they_had, 0, ELEMENTSOF(account_cases));
    tcase_add_loop_test(tests, a_folder_becomes_one_script, 0, ELEMENTSOF(folder_cases));
}
