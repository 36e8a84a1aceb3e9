/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/upstream/connection.h"

#include <errmsg.h>
#include <mysqld_error.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "protocol/agent.h"

#define CREDENTIAL_MAX 4096
#define NAMES_SHOWN_MAX 300 /* bytes */
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-*"

/* MySQL's numbers, which MariaDB's headers lack or use for something else. */
#define MYSQL_ER_PLUGIN_NOT_LOADED 1524
#define MYSQL_ER_PASSWORD_EXPIRED 1862
#define MYSQL_ER_ACCOUNT_LOCKED 3118
#define MYSQL_ER_SECURE_TRANSPORT_REQUIRED 3159

DEFINE_CLEANUP(GENERAL_NAMES *, GENERAL_NAMES_free)
DEFINE_CLEANUP(X509_STORE *, X509_STORE_free)
DEFINE_CLEANUP(X509_STORE_CTX *, X509_STORE_CTX_free)

typedef struct PeerCheck {
    const Upstream *upstream;
    X509_STORE *authorities; /* NULL if any certificate will do */
    bool names_host;
} PeerCheck;

static char *common_name(const X509_NAME *name) {
    char text[256] = "";

    (void) X509_NAME_get_text_by_NID(name, NID_commonName, text, sizeof(text));
    return text_printable(text);
}

/* Returns the hosts that the certificate names, for a message, or NULL if it names none. Without alternative
 * names, the common name counts if it could be a host's. Those that MySQL generates have underscores. */
static char *named_hosts(X509 *certificate) {
    _cleanup_(GENERAL_NAMES_freep) GENERAL_NAMES *names =
        X509_get_ext_d2i(certificate, NID_subject_alt_name, NULL, NULL);
    _cleanup_buffer_ Buffer list = {};

    for (int i = 0; i < sk_GENERAL_NAME_num(names) && list.size < NAMES_SHOWN_MAX; i++) {
        const GENERAL_NAME *name = sk_GENERAL_NAME_value(names, i);
        const char *separator = list.data ? ", " : "";

        if (name->type == GEN_DNS)
            buffer_printf(&list, "%s%.*s", separator, MIN(ASN1_STRING_length(name->d.dNSName), 253),
                          (const char *) ASN1_STRING_get0_data(name->d.dNSName));
        else if (name->type == GEN_IPADD)
            buffer_printf(&list, "%san IP address", separator);
    }
    if (list.data)
        return text_printable(list.data);

    _cleanup_free_ char *name = common_name(X509_get_subject_name(certificate));
    return !isempty(name) && name[strspn(name, HOST_CHARACTERS)] == '\0' ? TAKE_PTR(name) : NULL;
}

static int check_names(PeerCheck *check, X509 *certificate, Error *error) {
    const char *host = check->upstream->host;

    if (X509_check_ip_asc(certificate, host, 0) == 1 || X509_check_host(certificate, host, 0, 0, NULL) == 1) {
        check->names_host = true;
        return 0;
    }

    /* A cluster's own CA signs for no other server, and cannot know the names that lead to it from outside.
     */
    _cleanup_free_ char *issuer = common_name(X509_get_issuer_name(certificate));
    _cleanup_free_ char *hosts = named_hosts(certificate);
    if (!hosts || text_skip_prefix(issuer, AGENT_CN_CA_PREFIX))
        return 0;

    return error_set(error, -EKEYREJECTED,
                     "its certificate is for %s, and not for this host; use one of those names as "
                     "spec.source.host, or set spec.source.tls to VerifyCA",
                     hosts);
}

/* The chain must end at a root, as mysqld demands when it replicates. */
static int check_peer(SSL *tls, void *userdata, Error *error) {
    _cleanup_(X509_STORE_CTX_freep) X509_STORE_CTX *context = alloc_check(X509_STORE_CTX_new());
    X509 *certificate = SSL_get0_peer_certificate(tls);
    PeerCheck *check = userdata;

    if (!check->authorities)
        return 0;
    if (!certificate)
        return error_set(error, -EKEYREJECTED, "it shows no certificate");

    if (!X509_STORE_CTX_init(context, check->authorities, certificate, SSL_get_peer_cert_chain(tls)) ||
        !X509_STORE_CTX_set_default(context, "ssl_server") || X509_verify_cert(context) <= 0) {
        _cleanup_free_ char *issuer = common_name(X509_get_issuer_name(certificate));
        int code = X509_STORE_CTX_get_error(context);

        return error_set(error, -EKEYREJECTED, "its certificate, issued by \"%s\", does not pass (%s); %s",
                         issuer, X509_verify_cert_error_string(code),
                         code == X509_V_ERR_CERT_HAS_EXPIRED
                             ? "renew it"
                             : "ca.crt in spec.source.caSecret must hold the root of its chain, which for a "
                               "certificate that MySQL has generated is ca.pem in the data directory");
    }

    return check->upstream->tls == UPSTREAM_TLS_VERIFY ? check_names(check, certificate, error) : 0;
}

static int explain(int r, unsigned number, Error *error) {
    static const struct {
        unsigned number;
        int r;
        const char *advice;
    } causes[] = {
        {ER_ACCESS_DENIED_ERROR, -EACCES,
         "check spec.source.credentialsSecret, the hosts that the account may come from, and its REQUIRE clause"},
        {ER_HOST_NOT_PRIVILEGED, -EACCES, "create the account for the addresses that the pods come from"},
        {ER_HOST_IS_BLOCKED, -EACCES, "run TRUNCATE performance_schema.host_cache there"},
        {MYSQL_ER_PLUGIN_NOT_LOADED, -EACCES, "give the account caching_sha2_password"},
        {CR_AUTH_PLUGIN_CANNOT_LOAD, -EACCES, "give the account caching_sha2_password"},
        {MYSQL_ER_PASSWORD_EXPIRED, -EACCES, "give the account a new password"},
        {MYSQL_ER_ACCOUNT_LOCKED, -EACCES, "unlock the account"},
        {MYSQL_ER_SECURE_TRANSPORT_REQUIRED, -EACCES, "spec.source.tls cannot be Disabled for this server"},
        {CR_UNKNOWN_HOST, -EIO, "check spec.source.host"},
        {CR_CONNECTION_ERROR, -EIO, "check spec.source.host and port, and any firewall on the way"},
    };

    if (r == -ENOPROTOOPT)
        return error_set(error, -EKEYREJECTED,
                         "it offers no TLS; turn TLS on there, or set spec.source.tls to Disabled");

    ARRAY_FOREACH (cause, causes, ELEMENTSOF(causes))
        if (cause->number == number) {
            _cleanup_free_ char *message = text_printable(error ? error_message(error, r) : "");

            return error_set(error, cause->r, "%s; %s", message, cause->advice);
        }
    return r;
}

/* This comes before any trouble with TLS, which such servers often have, and which it would be no use to
 * mend. */
static int check_version(const char *greeting, Error *error) {
    _cleanup_free_ char *version = text_printable(greeting);

    if (strstr(version, "MariaDB") || strtoul(version, NULL, 10) < 8)
        return error_set(
            error, -EPROTONOSUPPORT,
            "it runs version %.80s, and only MySQL 8.0 or later can be followed; move a dump in with mysqlopctl import, or upgrade an older MySQL",
            version);
    return 0;
}

int upstream_connect(const Upstream *upstream, const char *ca_path, usec_t timeout, Sql **ret,
                     bool *ret_names_host, Error *error) {
    _cleanup_(X509_STORE_freep) X509_STORE *authorities = NULL;
    _cleanup_(sql_freep) Sql *sql = NULL;
    unsigned number;

    if (upstream->tls == UPSTREAM_TLS_VERIFY || upstream->tls == UPSTREAM_TLS_VERIFY_CA) {
        authorities = alloc_check(X509_STORE_new());
        if (!ca_path || !X509_STORE_load_file(authorities, ca_path)) {
            ERR_clear_error();
            return error_set(error, -EKEYREJECTED,
                             "ca.crt of spec.source.caSecret is missing, or is not a PEM certificate");
        }
    }

    PeerCheck check = {.upstream = upstream, .authorities = authorities};
    const SqlRemote remote = {
        .host = upstream->host,
        .port = (unsigned) upstream->port,
        .user = upstream->user,
        .password = upstream->password,
        .timeout = timeout,
        .check_peer = upstream->tls == UPSTREAM_TLS_DISABLED ? NULL : check_peer,
        .userdata = &check,
        .check_version = check_version,
    };

    int r = sql_connect_remote(&remote, &sql, &number, error);
    ERR_clear_error();
    r = r < 0 ? explain(r, number, error) : sql_run(sql, error, SQL_SESSION);
    if (r < 0)
        return error_wrap(error, r, "cannot use the source %s:%u", upstream->host, remote.port);

    if (ret_names_host)
        *ret_names_host = check.names_host;
    *ret = TAKE_PTR(sql);
    return 0;
}

static int read_credential(const char *directory, const char *key, char **value, Error *error) {
    _cleanup_free_ char *path = xasprintf("%s/%s", directory, key), *data = NULL;
    size_t size;

    int r = file_read(path, CREDENTIAL_MAX, &data, &size);
    if (r < 0)
        return error_set(error, r, "cannot read %s: %s", key, strerror(-r));

    free(TAKE_PTR(*value));
    return upstream_credential_parse(key, data, size, value, error);
}

int upstream_read_credentials(Upstream *upstream, const char *directory, Error *error) {
    int r = read_credential(directory, "username", &upstream->user, error);
    if (r >= 0)
        r = read_credential(directory, "password", &upstream->password, error);
    return r < 0 ? error_wrap(error, r, "spec.source.credentialsSecret") : 0;
}
