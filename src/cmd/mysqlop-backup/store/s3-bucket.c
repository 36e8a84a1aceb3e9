/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/store/s3-bucket.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <openssl/evp.h>

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/store/s3-signature.h"
#include "cmd/mysqlop-backup/store/xml.h"
#include "lib/base/alloc.h"
#include "lib/base/base64.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/net/url.h"

#define REGION_DEFAULT "us-east-1"
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-."
#define STATUS_PARTIAL 206
#define STATUS_NOT_FOUND 404
#define STATUS_PROXY_LOGIN 407
#define STATUS_PAST_END 416

typedef struct Credentials {
    const Proxy *proxy;
    char *id, *secret, *token, *ca_path;
    struct curl_slist *proxy_login;
} Credentials;

/* What stays the same from one attempt at a request to the next. */
typedef struct Request {
    const char *key, *query;
    const char *root; /* the element that a response in XML must have, or NULL */
    char *path, *url;
    char body_hash[SIGNATURE_HASH_SIZE];
    char *body_md5; /* NULL unless the method is PUT */
} Request;

/* The codes of S3's errors after which the same request can succeed. OperationAborted means that an earlier
 * attempt is still at work. An expired token may be about to be replaced in the Secret. A request that was
 * held up on the way can arrive with a time that is too old. */
static const char *const transient_codes[] = {
    "InternalError", "RequestTimeout",       "SlowDown", "IncompleteBody", "OperationAborted",
    "ExpiredToken",  "RequestTimeTooSkewed", NULL,
};

static void request_done(Request *request) {
    free(request->path);
    free(request->url);
    free(request->body_md5);
}

static void credentials_done(Credentials *credentials) {
    free(credentials->id);
    free(credentials->secret);
    free(credentials->token);
    free(credentials->ca_path);
    curl_slist_free_all(credentials->proxy_login);
}

static bool host_is_address(const char *host) {
    struct in_addr address;

    return strchr(host, ':') || inet_pton(AF_INET, host, &address) > 0;
}

static int set_address(Bucket *bucket, Json *settings, Error *error) {
    const char *name = json_get_string(settings, "bucket"), *endpoint = json_get_string(settings, "endpoint");
    _cleanup_free_ char *amazon = xasprintf("https://s3.%s.amazonaws.com", bucket->region);
    _cleanup_url_ Url url = {};

    if (isempty(name) || *name == '.' || strchr(name, '/'))
        return error_set(error, FAILURE_INVALID, "'%s' is not the name of a bucket", strempty(name));
    if (url_parse(isempty(endpoint) ? amazon : endpoint, &url, error) < 0)
        return error_wrap(error, FAILURE_INVALID, "the S3 endpoint");

    /* Virtual-hosted style puts the bucket's name in front of the host. That does not work with an IP
     * address, with a name that is not valid in DNS, or with a dotted name under a wildcard certificate. */
    bool path_style = json_get_bool(settings, "pathStyle") || host_is_address(url.host) ||
                      name[strspn(name, HOST_CHARACTERS)] || (url.tls && strchr(name, '.'));
    _cleanup_free_ char *authority = url_authority(url.host, url.port), *escaped = url_escape(name);

    bucket->tls = url.tls;
    bucket->host = path_style ? TAKE_PTR(authority) : xasprintf("%s.%s", name, authority);
    bucket->path = path_style ? xasprintf("%s/%s", url.path, escaped) : xstrdup(url.path);
    bucket->url = xasprintf("%s://%s%s", url.tls ? "https" : "http", bucket->host, bucket->path);

    /* The host is signed, and a proxy may rewrite it in lower case and without the default port. */
    for (char *p = bucket->host; *p; p++)
        *p = (char) tolower((unsigned char) *p);
    if (url.port == (url.tls ? 443 : 80))
        *strrchr(bucket->host, ':') = '\0';
    return 0;
}

static int make_prefix(const char *text, char **ret, Error *error) {
    _cleanup_strv_ char **parts = strv_split(strempty(text), "/");
    _cleanup_buffer_ Buffer prefix = {};

    STRV_FOREACH (part, parts) {
        _cleanup_free_ char *printable = text_printable(*part);

        if (streq(*part, ".") || streq(*part, "..") || !streq(*part, printable))
            return error_set(error, FAILURE_INVALID, "the S3 prefix cannot have the part '%s'", printable);
        buffer_printf(&prefix, "%s/", *part);
    }
    *ret = buffer_steal(&prefix);
    return 0;
}

int bucket_init(Bucket *bucket, Json *settings, const Config *config, Error *error) {
    const char *region = json_get_string(settings, "region");

    if (isempty(region))
        region = REGION_DEFAULT;
    if (region[strspn(region, HOST_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")])
        return error_set(error, FAILURE_INVALID, "'%s' is not the name of a region", region);

    *bucket = (Bucket){
        .channel.throttle = config->throttle,
        .retries = {config->attempts, config->patience},
        .region = xstrdup(region),
        .secrets = xstrdup(config->s3_secrets),
    };

    int r = set_address(bucket, settings, error);
    if (r < 0)
        return r;

    r = proxy_init(&bucket->proxy, settings, bucket->tls, error);
    if (r < 0)
        return r;

    return make_prefix(json_get_string(settings, "prefix"), &bucket->prefix, error);
}

void bucket_done(Bucket *bucket) {
    http_channel_done(&bucket->channel);
    proxy_done(&bucket->proxy);
    free(bucket->host);
    free(bucket->path);
    free(bucket->url);
    free(bucket->prefix);
    free(bucket->region);
    free(bucket->secrets);
}

static int read_credential(const Bucket *bucket, const char *key, bool optional, char **ret, Error *error) {
    _cleanup_free_ char *text = NULL;
    int r;

    if (bucket->secrets) {
        r = secret_read(bucket->secrets, key, &text, NULL, NULL);
    } else {
        text = xstrdup(config_variable(key));
        if (!text && !optional)
            return error_set(error, FAILURE_INVALID, "%s is not set, and there is no --credentials", key);
        r = text ? 0 : -ENOENT;
    }
    if (r == -ENOENT && optional)
        return 0;
    if (r < 0)
        return error_set(error, FAILURE_STORE, "cannot read %s of the S3 credentials: %s", key, strerror(-r));

    char *value = text_strip(text + (text_skip_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0));
    for (const char *p = value; *p; p++)
        if (iscntrl((unsigned char) *p))
            return error_set(error, FAILURE_STORE, "%s of the S3 credentials has a control character", key);
    *ret = xstrdup(value);
    return 0;
}

static int read_proxy_login(const Bucket *bucket, struct curl_slist **ret, Error *error) {
    _cleanup_free_ char *user = NULL, *password = NULL;

    int r = read_credential(bucket, BACKUP_S3_KEY_PROXY_USER, true, &user, error);
    if (r < 0)
        return r;

    r = read_credential(bucket, BACKUP_S3_KEY_PROXY_PASSWORD, true, &password, error);
    if (r < 0)
        return r;
    if (isempty(user) && !isempty(password))
        return error_set(error, FAILURE_STORE,
                         "the S3 credentials have " BACKUP_S3_KEY_PROXY_PASSWORD
                         " without " BACKUP_S3_KEY_PROXY_USER);

    *ret = proxy_login(user, password);
    return 0;
}

/* The Secret can be changed while the pod runs, so the credentials are read again for each attempt. */
static int credentials_read(const Bucket *bucket, Credentials *credentials, Error *error) {
    _cleanup_free_ char *own_ca = bucket->secrets ? xasprintf("%s/" BACKUP_S3_KEY_CA, bucket->secrets) : NULL;

    credentials->proxy = &bucket->proxy;
    credentials->ca_path = own_ca && path_exists(own_ca) ? TAKE_PTR(own_ca) : NULL;

    int r = read_credential(bucket, BACKUP_S3_KEY_ID, false, &credentials->id, error);
    if (r < 0)
        return r;

    r = read_credential(bucket, BACKUP_S3_KEY_SECRET, false, &credentials->secret, error);
    if (r < 0)
        return r;

    r = read_credential(bucket, BACKUP_S3_KEY_TOKEN, true, &credentials->token, error);
    if (r < 0)
        return r;

    return bucket->proxy.url ? read_proxy_login(bucket, &credentials->proxy_login, error) : 0;
}

static void set_connect_options(CURL *easy, const void *userdata) {
    const Credentials *credentials = userdata;
    _cleanup_free_ char *bundled_ca = bundled_file_path("ca-certificates.crt");

    proxy_apply(credentials->proxy, credentials->proxy_login, easy);

    /* The program also runs in MySQL images, which keep their CA certificates at differing paths. So the
     * public CAs are bundled with the program. A private CA takes their place. */
    if (credentials->ca_path || bundled_ca) {
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
        curl_easy_setopt(easy, CURLOPT_CAINFO, credentials->ca_path ?: bundled_ca);
        curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, NULL);
        curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, credentials->ca_path ?: bundled_ca);
    }
}

static char *request_path(const Bucket *bucket, const char *key) {
    _cleanup_free_ char *name = key ? xasprintf("%s%s", bucket->prefix, key) : NULL;
    _cleanup_strv_ char **parts = strv_split(strempty(name), "/");
    Buffer path = {};

    buffer_puts(&path, bucket->path);
    STRV_FOREACH (part, parts) {
        _cleanup_free_ char *escaped = url_escape(*part);

        buffer_printf(&path, "/%s", escaped);
    }
    if (!key)
        buffer_puts(&path, "/");
    return buffer_steal(&path);
}

/* The signature covers the body's SHA-256, so the server refuses a body that was altered on the way. A bucket
 * with Object Lock also demands a checksum of its own with each object and part, and Content-MD5 is the only
 * one that every server knows. Nothing relies on MD5 for security, so a host's FIPS mode need not forbid it.
 */
static int request_init(Request *request, const Bucket *bucket, const Transfer *transfer, Error *error) {
    uint8_t md5[EVP_MAX_MD_SIZE];
    size_t size = 0;

    request->path = request_path(bucket, request->key);
    request->url = xasprintf("%s://%s%s%s%s", bucket->tls ? "https" : "http", bucket->host, request->path,
                             request->query ? "?" : "", strempty(request->query));
    signature_hash(transfer->body, transfer->size, request->body_hash);
    if (!streq(transfer->method, "PUT"))
        return 0;

    if (!EVP_Q_digest(NULL, "MD5", "-fips", transfer->body ?: "", transfer->size, md5, &size))
        return error_set(error, -EOPNOTSUPP, "OpenSSL has no MD5, which an upload to S3 needs");
    request->body_md5 = base64_encode(md5, size);
    return 0;
}

/* Range is not signed, since a caching proxy may change it. */
static char **request_sign(const Request *request, const Bucket *bucket, const char *method,
                           const Credentials *credentials) {
    _cleanup_strv_ char **headers = NULL;

    strv_take(&headers, xasprintf("host: %s", bucket->host));
    if (strv_contains(STRV("PUT", "POST"), method))
        strv_append(&headers, "content-type: application/octet-stream");
    if (request->body_md5)
        strv_take(&headers, xasprintf("content-md5: %s", request->body_md5));
    if (!isempty(credentials->token))
        strv_take(&headers, xasprintf("x-amz-security-token: %s", credentials->token));

    return signature_headers(&(SignatureRequest){
        .method = method,
        .path = request->path,
        .query = request->query,
        .body_hash = request->body_hash,
        .headers = (const char *const *) headers,
        .region = bucket->region,
        .key_id = credentials->id,
        .secret = credentials->secret,
        .time = clock_realtime(),
    });
}

/* The <Error> element of the response, or NULL. CompleteMultipartUpload, a POST, can report an error in the
 * body after it has sent status 200. */
static Json *answer_error(const Transfer *transfer) {
    if (transfer->status / 100 == 2 && !streq(transfer->method, "POST"))
        return NULL;

    _cleanup_json_ Json *document = xml_parse(transfer->answer.data, transfer->answer.size);
    return json_ref(xml_child(document, "Error"));
}

/* Whether a response that tells of success is S3's own, and not some gateway's page for a login or for
 * maintenance. Believing such a page would take an object for stored, or for damaged. */
static bool success_is_genuine(const Request *request, const Transfer *transfer) {
    if (request->root) {
        _cleanup_json_ Json *document = xml_parse(transfer->answer.data, transfer->answer.size);

        return xml_child(document, request->root);
    }
    if (streq(transfer->method, "DELETE"))
        return transfer->answer.size == 0;
    return transfer->etag || transfer->status == STATUS_PARTIAL || streq(transfer->method, "POST");
}

static int check_answer(const Bucket *bucket, const Request *request, Transfer *transfer, Error *error) {
    const char *key = request->key;
    _cleanup_json_ Json *s3_error = answer_error(transfer);
    const char *code = xml_text(s3_error, "Code"), *message = xml_text(s3_error, "Message");

    if (transfer->status / 100 == 2 && !s3_error) {
        transfer->transient = !success_is_genuine(request, transfer);
        if (!transfer->transient)
            return 0;
        return error_set(error, FAILURE_STORE, "%s answers %ld, but not as S3 does", bucket->url,
                         transfer->status);
    }
    if (transfer->status == STATUS_PAST_END) {
        buffer_done(&transfer->answer);
        return 0;
    }
    if (key && (streq(code, "NoSuchKey") || streq(code, "NoSuchUpload")))
        return error_set(error, -ENOENT, "%s is missing", key);

    /* A 404 or a redirection that is not S3's own comes from a gateway that has no route to the store at the
     * moment. */
    if (code ? strv_contains(transient_codes, code)
             : transfer->status == STATUS_NOT_FOUND || transfer->status / 100 == 3)
        transfer->transient = true;

    _cleanup_free_ char *route = proxy_describe(&bucket->proxy);
    if (transfer->status == STATUS_PROXY_LOGIN)
        return error_set(error, FAILURE_STORE, "cannot reach %s%s: the proxy answers %ld", bucket->url, route,
                         transfer->status);
    return error_set(error, FAILURE_STORE, "%s%s answers %ld%s%s%s%s", bucket->url, code ? "" : route,
                     transfer->status, code ? " " : "", strempty(code), message ? ": " : "",
                     strempty(message));
}

/* Each attempt is signed anew, since an outage can outlast both the signature and the credentials. */
static int request_once(Bucket *bucket, const Request *request, Transfer *transfer, Error *error) {
    _cleanup_(credentials_done) Credentials credentials = {};

    transfer->transient = false;
    int r = credentials_read(bucket, &credentials, error);
    if (r < 0)
        return r;

    _cleanup_strv_ char **headers = request_sign(request, bucket, transfer->method, &credentials);
    transfer->url = request->url;
    transfer->headers = (const char *const *) headers;
    transfer->prepare = set_connect_options;
    transfer->userdata = &credentials;
    transfer->server_known = retry_policy_waits(&bucket->retries);

    r = transfer_run(&bucket->channel, transfer, error);
    transfer->userdata = NULL;
    if (r < 0) {
        _cleanup_free_ char *route = proxy_describe(&bucket->proxy);

        return error_wrap(error, r, "cannot reach %s%s", bucket->url, route);
    }
    return check_answer(bucket, request, transfer, error);
}

static int request_run(Bucket *bucket, const char *key, const char *query, const char *root,
                       Transfer *transfer, Error *error) {
    _cleanup_(request_done) Request request = {key, query, root};
    Retry retry = {&bucket->retries, clock_monotonic()};

    int r = request_init(&request, bucket, transfer, error);
    if (r < 0)
        return r;

    do
        r = request_once(bucket, &request, transfer, error);
    while (retry_again(&retry, r, transfer->transient, error));
    bucket->refuses = r == FAILURE_STORE && !transfer->transient;
    return r;
}

int bucket_request(Bucket *bucket, const char *key, const char *query, Transfer *transfer, Error *error) {
    return request_run(bucket, key, query, NULL, transfer, error);
}

int bucket_query(Bucket *bucket, const char *key, const char *query, Transfer *transfer, const char *root,
                 Json **ret, Error *error) {
    int r = request_run(bucket, key, query, root, transfer, error);
    if (r < 0)
        return r == -ENOENT ? FAILURE_STORE : r;

    _cleanup_json_ Json *document = xml_parse(transfer->answer.data, transfer->answer.size);
    *ret = json_ref(xml_child(document, root));
    return 0;
}
