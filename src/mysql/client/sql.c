/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/client/sql.h"

#include <mysql.h>
#include <mysql/plugin_auth.h>
#include <mysqld_error.h>
#include <poll.h>
#include <pthread.h>

/* This relies on mysql.h and uchar, shows the TLS session only with HAVE_TLS, and has an old-style
 * declaration. */
#define HAVE_TLS
typedef unsigned char uchar;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wstrict-prototypes"
#include <ma_pvio.h>
#pragma GCC diagnostic pop

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"
#include "mysql/server/paths.h"

struct Sql {
    MYSQL *mysql;

    /* What sql_load() has yet to send. */
    const char *load_data;
    size_t load_size;
};

struct SqlRows {
    MYSQL_RES *result;
    MYSQL_ROW row;
};

static const char *plugin_directory = AGENT_INSTALL_DIR "/lib";

void sql_set_plugin_directory(const char *path) {
    plugin_directory = path;
}

int sql_library_init(void) {
    return mysql_library_init(0, NULL, NULL) == 0 ? 0 : -EIO;
}

static int sql_fail(Sql *sql, Error *error) {
    unsigned number = mysql_errno(sql->mysql);

    return error_set(error, number == ER_ACCESS_DENIED_ERROR ? -EACCES : -EIO, "%s (error %u)",
                     number == ER_PARSE_ERROR ? "syntax error" : mysql_error(sql->mysql), number);
}

static void use_certificate(MYSQL *mysql, const char *directory) {
    _cleanup_free_ char *key = xasprintf("%s/tls.key", directory), *ca = xasprintf("%s/ca.crt", directory);
    _cleanup_free_ char *certificate = xasprintf("%s/tls.crt", directory);

    mysql_ssl_set(mysql, key, certificate, ca, NULL, NULL);
}

static void configure_common(MYSQL *mysql, usec_t timeout) {
    unsigned seconds = (unsigned) ((timeout + USEC_PER_SEC - 1) / USEC_PER_SEC), no_files = 0;

    if (plugin_directory)
        mysql_options(mysql, MYSQL_PLUGIN_DIR, plugin_directory);
    mysql_options(mysql, MYSQL_DEFAULT_AUTH, "caching_sha2_password");
    mysql_options(mysql, MYSQL_OPT_LOCAL_INFILE, &no_files);

    if (seconds > 0) {
        mysql_options(mysql, MYSQL_OPT_CONNECT_TIMEOUT, &seconds);
        mysql_options(mysql, MYSQL_OPT_READ_TIMEOUT, &seconds);
        mysql_options(mysql, MYSQL_OPT_WRITE_TIMEOUT, &seconds);
    }
}

static void configure(MYSQL *mysql, const SqlLogin *login) {
    my_bool no = false;

    configure_common(mysql, login->timeout);
    if (login->loads_data)
        mysql_options(mysql, MYSQL_OPT_LOCAL_INFILE, &(unsigned){1});

    /* A member's certificate does not name its address, so it is checked only against the CA. The password,
     * which differs for each server, makes sure that it is the right member. */
    mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &no);
    if (login->address)
        use_certificate(mysql, login->tls_directory ?: AGENT_SECRETS_DIR);
    else
        mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &no);
}

static bool log_in(MYSQL *mysql, const SqlLogin *login) {
    unsigned port = MYSQL_MEMBER_PORT;
    const char *socket_path = NULL;

    configure(mysql, login);
    if (!login->address) {
        port = 0;
        socket_path = login->socket ?: PATH_SOCKET;
    }
    return mysql_real_connect(mysql, login->address, login->user, login->password, NULL, port, socket_path,
                              0);
}

unsigned sql_try_login(const SqlLogin *login) {
    _cleanup_(sql_freep) Sql *sql = new0(Sql, 1);

    sql->mysql = alloc_check(mysql_init(NULL));
    return log_in(sql->mysql, login) ? 0 : sql_errno(sql);
}

static int load_open(void **ret, const char *name, void *userdata) {
    *ret = userdata;
    return 0;
}

static int load_read(void *userdata, char *buffer, unsigned room) {
    Sql *sql = userdata;
    size_t size = MIN(sql->load_size, room);

    if (size > 0) {
        memcpy(buffer, sql->load_data, size);
        sql->load_data += size;
        sql->load_size -= size;
    }
    return (int) size;
}

static void load_close(void *userdata) {
}

/* Neither opening nor reading can fail. */
static int load_explain(void *userdata, char *message, unsigned room) {
    return 0;
}

int sql_connect(const SqlLogin *login, Sql **ret, Error *error) {
    _cleanup_(sql_freep) Sql *sql = new0(Sql, 1);

    sql->mysql = alloc_check(mysql_init(NULL));
    mysql_set_local_infile_handler(sql->mysql, load_open, load_read, load_close, load_explain, sql);
    if (!log_in(sql->mysql, login))
        return sql_fail(sql, error);
    if (login->address && !mysql_get_ssl_cipher(sql->mysql))
        return error_set(error, -EKEYREJECTED, "the server at %s does not speak TLS", login->address);

    int r = sql_run(sql, error, SQL_SESSION);
    if (r < 0)
        return r;

    /* Keeps the agent's status queries out of the slow query log under log_queries_not_using_indexes. An
     * account with fewer privileges may not set this, so a failure is ignored. */
    if (!login->address)
        (void) sql_run(sql, NULL, "SET min_examined_row_limit = 18446744073709551615");

    *ret = TAKE_PTR(sql);
    return 0;
}

/* The connector has no callback between the TLS handshake and the login. Unless it checks the host's name
 * itself, it also logs in without TLS to a server that offers none. So a remote login starts with no password
 * and with this authentication plugin, whose empty first packet sets off the handshake. The plugin supplies
 * the password if the peer passes, and the server then asks for the account's real plugin. */
#define GATE_NAME "mysqlop_check_peer"

/* As in mysql/client_plugin.h, which includes a header that the connector does not install. */
#define PLUGIN_TYPE_AUTHENTICATION 2
#define PLUGIN_INTERFACE_VERSION 0x0100
typedef struct AuthenticationPlugin {
    struct st_mysql_client_plugin header;
    int (*authenticate)(MYSQL_PLUGIN_VIO *vio, MYSQL *mysql);
} AuthenticationPlugin;

typedef struct Gate {
    const SqlRemote *remote;
    bool passed;
    int result;
    Error *error;
} Gate;

static __thread Gate *current_gate;

static int check_remote_version(const SqlRemote *remote, MYSQL *mysql, Error *error) {
    return remote->check_version ? remote->check_version(strempty(mysql_get_server_info(mysql)), error) : 0;
}

static int gate_authenticate(MYSQL_PLUGIN_VIO *vio, MYSQL *mysql) {
    Gate *gate = current_gate;

    if (!gate)
        return CR_ERROR;

    gate->result = check_remote_version(gate->remote, mysql, gate->error);
    if (gate->result < 0)
        return CR_ERROR;

    if (!(mysql->server_capabilities & CLIENT_SSL))
        gate->result = -ENOPROTOOPT;
    else if (vio->write_packet(vio, (const unsigned char *) "", 0) != 0)
        return CR_ERROR;
    else if (!mysql->net.pvio->ctls)
        gate->result = -ENOPROTOOPT;
    else
        gate->result =
            gate->remote->check_peer(mysql->net.pvio->ctls->ssl, gate->remote->userdata, gate->error);
    if (gate->result < 0)
        return CR_ERROR;

    gate->passed = true;
    text_replace(&mysql->passwd, strempty(gate->remote->password));
    return CR_OK;
}

static void gate_register(void) {
    static AuthenticationPlugin plugin = {
        .header = {PLUGIN_TYPE_AUTHENTICATION, PLUGIN_INTERFACE_VERSION, GATE_NAME},
        .authenticate = gate_authenticate,
    };
    MYSQL *mysql = alloc_check(mysql_init(NULL));

    alloc_check(mysql_client_register_plugin(mysql, &plugin.header));
    mysql_close(mysql);
}

int sql_connect_remote(const SqlRemote *remote, Sql **ret, unsigned *ret_number, Error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    _cleanup_(sql_freep) Sql *sql = new0(Sql, 1);
    Gate gate = {.remote = remote, .error = error};
    my_bool no = false, tls = !!remote->check_peer;
    unsigned tcp = MYSQL_PROTOCOL_TCP; /* or "localhost" would mean a socket */
    const char *library = NULL;

    *ret_number = 0;
    sql->mysql = alloc_check(mysql_init(NULL));
    configure_common(sql->mysql, remote->timeout);
    mysql_options(sql->mysql, MYSQL_OPT_PROTOCOL, &tcp);
    mysql_options(sql->mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &no);
    mysql_options(sql->mysql, MYSQL_OPT_SSL_ENFORCE, &tls);
    if (tls) {
        mariadb_get_infov(sql->mysql, MARIADB_TLS_LIBRARY, &library);
        if (!text_skip_prefix(library, "OpenSSL"))
            return error_set(error, -EOPNOTSUPP, "Connector/C was built with %s, and not with OpenSSL",
                             library ?: "no TLS");
        pthread_once(&once, gate_register);
        mysql_options(sql->mysql, MYSQL_DEFAULT_AUTH, GATE_NAME);
    }

    current_gate = tls ? &gate : NULL;
    bool connected = mysql_real_connect(sql->mysql, remote->host, remote->user, tls ? "" : remote->password,
                                        NULL, remote->port, NULL, 0);
    current_gate = NULL;

    if (gate.result < 0)
        return gate.result;
    if (!connected) {
        *ret_number = sql_errno(sql);
        return sql_fail(sql, error);
    }
    if (tls && !gate.passed)
        return -ENOPROTOOPT;

    int r = tls ? 0 : check_remote_version(remote, sql->mysql, error);
    if (r < 0)
        return r;

    *ret = TAKE_PTR(sql);
    return 0;
}

void sql_free(Sql *sql) {
    if (!sql)
        return;
    mysql_close(sql->mysql);
    free(sql);
}

int sql_ensure(const SqlLogin *login, Sql **sql, Error *error) {
    if (*sql && mysql_ping((*sql)->mysql) == 0)
        return 0;
    sql_free(TAKE_PTR(*sql));
    return sql_connect(login, sql, error);
}

const char *sql_server_version(Sql *sql) {
    return mysql_get_server_info(sql->mysql);
}

uint64_t sql_connection_id(Sql *sql) {
    return mysql_thread_id(sql->mysql);
}

unsigned sql_errno(Sql *sql) {
    return mysql_errno(sql->mysql);
}

int sql_run(Sql *sql, Error *error, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    _cleanup_free_ char *statement = xvasprintf(format, arguments);
    va_end(arguments);

    if (mysql_query(sql->mysql, statement) != 0)
        return sql_fail(sql, error);

    /* An error can also come among the rows, after the server has described the columns. */
    MYSQL_RES *result = mysql_store_result(sql->mysql);
    if (!result && mysql_errno(sql->mysql) != 0)
        return sql_fail(sql, error);

    mysql_free_result(result);
    return 0;
}

int sql_run_all(Sql *sql, const char *const *statements, Error *error) {
    STRV_FOREACH (statement, statements) {
        int r = sql_run(sql, error, "%s", *statement);
        if (r < 0)
            return r;
    }
    return 0;
}

int sql_reset_as_client(Sql *sql, Error *error) {
    if (mysql_reset_connection(sql->mysql) != 0 ||
        mysql_set_server_option(sql->mysql, MYSQL_OPTION_MULTI_STATEMENTS_ON) != 0)
        return sql_fail(sql, error);

    return sql_run(sql, error, "SET NAMES utf8mb4, SESSION long_query_time = 31536000");
}

int sql_run_as_client(Sql *sql, const char *text, size_t size, Error *error) {
    int status = mysql_real_query(sql->mysql, text, size) == 0 ? 0 : 1;

    for (; status == 0; status = mysql_next_result(sql->mysql)) {
        MYSQL_RES *result = mysql_use_result(sql->mysql);

        while (result && mysql_fetch_row(result))
            continue;
        mysql_free_result(result);
        if (mysql_errno(sql->mysql) != 0)
            return sql_fail(sql, error);
    }
    return status > 0 ? sql_fail(sql, error) : 0;
}

int sql_load(Sql *sql, const char *statement, const char *data, size_t size, uint64_t *ret_rows,
             Error *error) {
    sql->load_data = data;
    sql->load_size = size;
    int r = sql_run(sql, error, "%s", statement);
    sql->load_size = 0;
    if (r < 0)
        return r;

    *ret_rows = mysql_affected_rows(sql->mysql);
    return 0;
}

bool sql_in_transaction(Sql *sql) {
    return sql->mysql->server_status & SERVER_STATUS_IN_TRANS;
}

bool sql_has_backslash_escapes(Sql *sql) {
    return !(sql->mysql->server_status & SERVER_STATUS_NO_BACKSLASH_ESCAPES);
}

bool sql_has_warnings(Sql *sql) {
    return mysql_warning_count(sql->mysql) > 0;
}

int sql_send(Sql *sql, const char *statement, Error *error) {
    return mysql_send_query(sql->mysql, statement, strlen(statement)) == 0 ? 0 : sql_fail(sql, error);
}

bool sql_has_answer(Sql *sql, usec_t timeout) {
    struct pollfd fd = {.fd = mysql_get_socket(sql->mysql), .events = POLLIN};

    return poll(&fd, 1, (int) (timeout / USEC_PER_MSEC)) > 0;
}

int sql_receive(Sql *sql, Error *error) {
    return mysql_read_query_result(sql->mysql) == 0 ? 0 : sql_fail(sql, error);
}

int sql_send_command(Sql *sql, uint8_t command, const void *data, size_t size, Error *error) {
    int r = sql->mysql->methods->db_command(sql->mysql, command, data, size, true, NULL);

    return r == 0 ? 0 : sql_fail(sql, error);
}

int sql_read_packet(Sql *sql, const uint8_t **ret, size_t *ret_size, Error *error) {
    unsigned long size = mysql_net_read_packet(sql->mysql);

    if (size == 0 || size == packet_error)
        return sql_fail(sql, error);

    *ret = sql->mysql->net.read_pos;
    *ret_size = size;
    return 0;
}

int sql_query(Sql *sql, const char *statement, SqlRows **ret, Error *error) {
    MYSQL_RES *result = mysql_query(sql->mysql, statement) == 0 ? mysql_store_result(sql->mysql) : NULL;

    if (!result)
        return sql_fail(sql, error);

    *ret = new0(SqlRows, 1);
    (*ret)->result = result;
    return 0;
}

void sql_rows_free(SqlRows *rows) {
    if (!rows)
        return;
    mysql_free_result(rows->result);
    free(rows);
}

bool sql_rows_next(SqlRows *rows) {
    rows->row = mysql_fetch_row(rows->result);
    return rows->row;
}

const char *sql_rows_get(SqlRows *rows, const char *column) {
    const MYSQL_FIELD *fields = mysql_fetch_fields(rows->result);

    for (unsigned i = 0; rows->row && i < mysql_num_fields(rows->result); i++)
        if (strcasecmp(fields[i].name, column) == 0)
            return rows->row[i];
    return NULL;
}

const char *sql_rows_column(SqlRows *rows, unsigned index) {
    return index < mysql_num_fields(rows->result) ? mysql_fetch_fields(rows->result)[index].name : NULL;
}

uint64_t sql_rows_get_number(SqlRows *rows, const char *column) {
    uint64_t number;

    return text_to_u64(sql_rows_get(rows, column), &number) < 0 ? 0 : number;
}

int sql_query_each(Sql *sql, const char *statement, SqlRowFunction *on_row, void *userdata, Error *error) {
    MYSQL_RES *result = mysql_query(sql->mysql, statement) == 0 ? mysql_use_result(sql->mysql) : NULL;
    MYSQL_ROW row;
    int r = 0;

    if (!result)
        return sql_fail(sql, error);

    while (r >= 0 && (row = mysql_fetch_row(result)))
        r = on_row(row, mysql_fetch_lengths(result), userdata, error);

    if (r < 0)
        (void) mariadb_cancel(sql->mysql); /* or freeing the result would read all the other rows */
    else if (sql_errno(sql) != 0)
        r = sql_fail(sql, error);
    mysql_free_result(result);
    return r;
}

/* Line breaks are escaped, because mysqld splits an init file at each semicolon that ends a line. */
char *sql_string(const char *s) {
    static const char *const escapes[] = {
        ['\n'] = "\\n", ['\r'] = "\\r", ['\032'] = "\\Z", ['\''] = "''", ['\\'] = "\\\\",
    };
    Buffer buffer = {};

    buffer_puts(&buffer, "'");
    for (const unsigned char *p = (const unsigned char *) s; *p; p++)
        if (*p < ELEMENTSOF(escapes) && escapes[*p])
            buffer_puts(&buffer, escapes[*p]);
        else
            buffer_append(&buffer, p, 1);
    buffer_puts(&buffer, "'");
    return buffer_steal(&buffer);
}

char *sql_name(const char *s) {
    Buffer buffer = {};

    buffer_puts(&buffer, "`");
    for (; *s; s++)
        buffer_append(&buffer, *s == '`' ? "``" : s, *s == '`' ? 2 : 1);
    buffer_puts(&buffer, "`");
    return buffer_steal(&buffer);
}
