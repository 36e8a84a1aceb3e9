/* SPDX-License-Identifier: Apache-2.0 */
#include <sys/mman.h>

#include "cmd/mysqlopctl/import/convert.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "unit/unit.h"

/* Returns the script, or "error: " and the message. */
static Buffer convert_bytes(const char *dump, size_t size, const char *database) {
    char kept[] = "kept@%", earlier[] = "earlier@%", *accounts[] = {kept, earlier, NULL};
    char granted[] = "earlier@%\ta", *placeholders[] = {granted, NULL};
    _cleanup_close_ int fd = memfd_create("dump", MFD_CLOEXEC);
    _cleanup_import_ Import import = {};
    _cleanup_error_ Error error = {};
    Buffer script = {};

    ck_assert_int_eq(fd_write_all(fd, dump, size), 0);
    lseek(fd, 0, SEEK_SET);

    int r =
        import_open(fd, &(ImportOptions){database, accounts, .placeholders = placeholders}, &import, &error);
    while (r >= 0 && (r = import_next(&import, &script, &error)) > 0)
        continue;
    if (r < 0) {
        buffer_done(&script);
        buffer_printf(&script, "error: %s", error.message);
    }
    return script;
}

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
    {"\x28\xb5\x2f\xfd", "error: it is compressed with zstd. Pipe it through zstdcat"},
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

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_dump_becomes_its_script, 0, ELEMENTSOF(cases));
    tcase_add_test(tests, every_byte_survives_however_long_the_line);
    tcase_add_test(tests, a_truncated_dump_is_refused_wherever_it_ends);
}
