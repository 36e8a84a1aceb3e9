/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/store/s3-bucket.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <openssl/sha.h>

#include "cmd/mysqlop-backup/config.h"
#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/store/xml.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/net/url.h"

#define REGION_DEFAULT "us-east-1"
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-."
#define STATUS_PAST_END 416

typedef struct Credentials {
    const char *signature;
    char *id, *secret, *token, *ca_path;
} Credentials;

static void credentials_done(Credentials *credentials) {
    free(credentials->id);
    free(credentials->secret);
    free(credentials->token);
    free(credentials->ca_path);
}

static bool host_is_address(const char *host) {
    struct in_addr address;

    return strchr(host, ':') || inet_pton(AF_INET, host, &address) > 0;
}

static int make_url(Json *settings, const char *region, char **ret, Error *error) {
    const char *name = json_get_string(settings, "bucket"), *endpoint = json_get_string(settings, "endpoint");
    _cleanup_free_ char *amazon = xasprintf("https://s3.%s.amazonaws.com", region);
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
    const char *scheme = url.tls ? "https" : "http";

    *ret = path_style ? xasprintf("%s://%s%s/%s", scheme, authority, url.path, escaped)
                      : xasprintf("%s://%s.%s%s", scheme, name, authority, url.path);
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

int bucket_init(Bucket *bucket, Json *settings, unsigned attempts, Error *error) {
    const char *region = json_get_string(settings, "region");

    if (isempty(region))
        region = REGION_DEFAULT;
    if (region[strspn(region, HOST_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")])
        return error_set(error, FAILURE_INVALID, "'%s' is not the name of a region", region);

    *bucket = (Bucket){
        .channel.attempts = attempts,
        .signature = xasprintf("aws:amz:%s:s3", region),
        .secrets = config_path(BACKUP_S3_DIR),
    };

    int r = make_url(settings, region, &bucket->url, error);
    if (r < 0)
        return r;

    return make_prefix(json_get_string(settings, "prefix"), &bucket->prefix, error);
}

void bucket_done(Bucket *bucket) {
    http_channel_done(&bucket->channel);
    free(bucket->url);
    free(bucket->prefix);
    free(bucket->signature);
    free(bucket->secrets);
}

static int read_credential(const Bucket *bucket, const char *key, bool optional, char **ret, Error *error) {
    _cleanup_free_ char *text = NULL;

    int r = secret_read(bucket->secrets, key, &text, NULL, NULL);
    if (r == -ENOENT && optional)
        return 0;
    if (r < 0)
        return error_set(error, FAILURE_STORE, "cannot read %s of the S3 credentials: %s", key, strerror(-r));

    const char *value = text_strip(text);
    for (const char *p = value; *p; p++)
        if (iscntrl((unsigned char) *p))
            return error_set(error, FAILURE_STORE, "%s of the S3 credentials has a control character", key);
    *ret = xstrdup(value);
    return 0;
}

/* The Secret can be changed while the pod runs, so the credentials are read again for each request. */
static int credentials_read(const Bucket *bucket, Credentials *credentials, Error *error) {
    _cleanup_free_ char *own_ca = xasprintf("%s/" BACKUP_S3_KEY_CA, bucket->secrets);

    credentials->signature = bucket->signature;
    credentials->ca_path = path_exists(own_ca) ? TAKE_PTR(own_ca) : NULL;

    int r = read_credential(bucket, BACKUP_S3_KEY_ID, false, &credentials->id, error);
    if (r < 0)
        return r;

    r = read_credential(bucket, BACKUP_S3_KEY_SECRET, false, &credentials->secret, error);
    if (r < 0)
        return r;

    return read_credential(bucket, BACKUP_S3_KEY_TOKEN, true, &credentials->token, error);
}

static void set_credentials(CURL *easy, const void *userdata) {
    const Credentials *credentials = userdata;
    _cleanup_free_ char *bundled_ca = bundled_file_path("ca-certificates.crt");

    curl_easy_setopt(easy, CURLOPT_AWS_SIGV4, credentials->signature);
    curl_easy_setopt(easy, CURLOPT_USERNAME, credentials->id);
    curl_easy_setopt(easy, CURLOPT_PASSWORD, credentials->secret);

    /* The program also runs in MySQL images, which keep their CA certificates at differing paths. So the
     * public CAs are bundled with the program. A private CA takes their place. */
    if (credentials->ca_path || bundled_ca) {
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
        curl_easy_setopt(easy, CURLOPT_CAINFO, credentials->ca_path ?: bundled_ca);
    }
}

static char *request_url(const Bucket *bucket, const char *key, const char *query) {
    _cleanup_free_ char *path = key ? xasprintf("%s%s", bucket->prefix, key) : NULL;
    _cleanup_strv_ char **parts = strv_split(strempty(path), "/");
    Buffer url = {};

    buffer_puts(&url, bucket->url);
    STRV_FOREACH (part, parts) {
        _cleanup_free_ char *escaped = url_escape(*part);

        buffer_printf(&url, "/%s", escaped);
    }
    buffer_printf(&url, "%s%s%s", key ? "" : "/", query ? "?" : "", strempty(query));
    return buffer_steal(&url);
}

/* The <Error> element of the response, or NULL. CompleteMultipartUpload, a POST, can report an error in the
 * body after it has sent status 200. */
static Json *answer_error(const Transfer *transfer) {
    if (transfer->status / 100 == 2 && !streq(transfer->method, "POST"))
        return NULL;

    _cleanup_json_ Json *document = xml_parse(transfer->answer.data, transfer->answer.size);
    return json_ref(xml_child(document, "Error"));
}

static bool is_transient(const Transfer *transfer) {
    _cleanup_json_ Json *s3_error = answer_error(transfer);

    return strv_contains(STRV("InternalError", "RequestTimeout", "SlowDown"),
                         strempty(xml_text(s3_error, "Code")));
}

static int check_answer(const Bucket *bucket, const char *key, Transfer *transfer, Error *error) {
    _cleanup_json_ Json *s3_error = answer_error(transfer);
    const char *code = xml_text(s3_error, "Code"), *message = xml_text(s3_error, "Message");

    if (transfer->status / 100 == 2 && !s3_error)
        return 0;
    if (transfer->status == STATUS_PAST_END) {
        buffer_done(&transfer->answer);
        return 0;
    }
    if (key && (streq(code, "NoSuchKey") || streq(code, "NoSuchUpload")))
        return error_set(error, -ENOENT, "%s is missing", key);
    return error_set(error, FAILURE_STORE, "%s answers %ld%s%s%s%s", bucket->url, transfer->status,
                     code ? " " : "", strempty(code), message ? ": " : "", strempty(message));
}

int bucket_request(Bucket *bucket, const char *key, const char *query, Transfer *transfer, Error *error) {
    _cleanup_(credentials_done) Credentials credentials = {};
    _cleanup_strv_ char **headers = NULL;
    uint8_t digest[SHA256_DIGEST_LENGTH];

    int r = credentials_read(bucket, &credentials, error);
    if (r < 0)
        return r;

    /* This is the only checksum header that every S3 server accepts. The signature covers it, so the server
     * refuses a body that was altered on the way. */
    alloc_check(SHA256(transfer->body ?: "", transfer->size, digest));
    _cleanup_free_ char *hex = text_hex(digest, sizeof(digest)), *url = request_url(bucket, key, query);
    strv_take(&headers, xasprintf("x-amz-content-sha256: %s", hex));
    if (!isempty(credentials.token))
        strv_take(&headers, xasprintf("x-amz-security-token: %s", credentials.token));
    if (strv_contains(STRV("PUT", "POST"), transfer->method))
        strv_append(&headers, "Content-Type: application/octet-stream");

    transfer->url = url;
    transfer->headers = (const char *const *) headers;
    transfer->prepare = set_credentials;
    transfer->userdata = &credentials;
    transfer->is_transient = is_transient;

    r = transfer_run(&bucket->channel, transfer, error);
    transfer->userdata = NULL;
    if (r < 0)
        return error_wrap(error, r, "cannot reach %s", bucket->url);

    return check_answer(bucket, key, transfer, error);
}

int bucket_query(Bucket *bucket, const char *key, const char *query, Transfer *transfer, const char *root,
                 Json **ret, Error *error) {
    int r = bucket_request(bucket, key, query, transfer, error);
    if (r < 0)
        return r == -ENOENT ? FAILURE_STORE : r;

    _cleanup_json_ Json *document = xml_parse(transfer->answer.data, transfer->answer.size);
    if (!xml_child(document, root))
        return error_set(error, FAILURE_STORE, "%s does not answer with S3's %s", bucket->url, root);

    *ret = json_ref(xml_child(document, root));
    return 0;
}
