/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/store/s3.h"

#include <inttypes.h>

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/store/s3-bucket.h"
#include "cmd/mysqlop-backup/store/xml.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/net/url.h"

#define STATUS_WHOLE 200 /* the whole object; the response to a request with a range is 206 */

typedef struct S3 {
    Store store;
    Bucket bucket;
} S3;

static Bucket *bucket_of(Store *store) {
    return &((S3 *) store)->bucket;
}

static void query_add(Buffer *query, const char *name, const char *value) {
    _cleanup_free_ char *escaped = url_escape(value);

    buffer_printf(query, "%s%s=%s", query->size > 0 ? "&" : "", name, escaped);
}

static int s3_put(Store *store, const char *key, const void *data, size_t size, Error *error) {
    _cleanup_transfer_ Transfer transfer = {"PUT", .body = data, .size = size};

    return bucket_request(bucket_of(store), key, NULL, &transfer, error);
}

static int s3_read(Store *store, const char *key, uint64_t offset, size_t size, Buffer *ret, Error *error) {
    _cleanup_free_ char *range = xasprintf("%" PRIu64 "-%" PRIu64, offset, offset + size - 1);
    _cleanup_transfer_ Transfer transfer = {"GET", .range = range, .answer_max = size};

    buffer_done(ret);
    int r = bucket_request(bucket_of(store), key, NULL, &transfer, error);
    if (r < 0)
        return r;
    if (transfer.answer.size > size || (transfer.status == STATUS_WHOLE && offset > 0))
        return error_set(error, FAILURE_STORE, "%s ignores the range of a request", bucket_of(store)->url);

    *ret = TAKE_STRUCT(transfer.answer);
    return 0;
}

static int visit_page(Json *page, const char *prefix, bool shallow, StoreVisitor visit, void *userdata,
                      Error *error) {
    JSON_ARRAY_FOREACH (item, json_get(page, shallow ? "CommonPrefixes" : "Contents")) {
        const char *key = strempty(xml_text(item, shallow ? "Prefix" : "Key"));
        _cleanup_free_ char *name = xstrdup(text_skip_prefix(key, prefix));
        StoreEntry entry = {name};

        if (shallow && name && text_has_suffix(name, "/"))
            name[strlen(name) - 1] = '\0';
        if (!key_is_valid(name))
            continue;
        if (!shallow && (text_to_u64(xml_text(item, "Size"), &entry.size) < 0 ||
                         timestamp_parse(xml_text(item, "LastModified"), &entry.modified) < 0))
            return error_set(error, FAILURE_STORE, "the store lists %s without a size or a time", key);

        int r = visit(&entry, userdata, error);
        if (r < 0)
            return r;
    }
    return 0;
}

static int s3_list(Store *store, const char *folder, bool shallow, StoreVisitor visit, void *userdata,
                   Error *error) {
    Bucket *bucket = bucket_of(store);
    _cleanup_free_ char *prefix = xasprintf("%s%s", bucket->prefix, folder), *token = NULL;

    for (;;) {
        _cleanup_transfer_ Transfer transfer = {"GET"};
        _cleanup_buffer_ Buffer query = {};
        _cleanup_json_ Json *page = NULL;

        if (token)
            query_add(&query, "continuation-token", token);
        if (shallow)
            query_add(&query, "delimiter", "/");
        query_add(&query, "list-type", "2");
        query_add(&query, "prefix", prefix);

        int r = bucket_query(bucket, NULL, query.data, &transfer, "ListBucketResult", &page, error);
        if (r < 0)
            return r;

        r = visit_page(page, prefix, shallow, visit, userdata, error);
        if (r < 0)
            return r;

        if (!streq(xml_text(page, "IsTruncated"), "true"))
            return 0;
        if (!text_replace(&token, xml_text(page, "NextContinuationToken")) || isempty(token))
            return error_set(error, FAILURE_STORE,
                             "%s returned a truncated listing without a new continuation token", bucket->url);
    }
}

static int send_delete(Store *store, const char *key, const char *query, Error *error) {
    _cleanup_transfer_ Transfer transfer = {"DELETE"};

    int r = bucket_request(bucket_of(store), key, query, &transfer, error);
    return r == -ENOENT ? 0 : r;
}

static int s3_remove(Store *store, const char *key, Error *error) {
    return send_delete(store, key, NULL, error);
}

static int begin_upload(Bucket *bucket, Upload *upload, Error *error) {
    _cleanup_transfer_ Transfer transfer = {"POST"};
    _cleanup_json_ Json *answer = NULL;

    int r = bucket_query(bucket, upload->key, "uploads=", &transfer, "InitiateMultipartUploadResult", &answer,
                         error);
    if (r < 0)
        return r;

    upload->id = xstrdup(xml_text(answer, "UploadId"));
    if (isempty(upload->id))
        return error_set(error, FAILURE_STORE, "%s returned no ID for a multipart upload", bucket->url);
    return 0;
}

static int s3_add_part(Store *store, Upload *upload, const void *data, size_t size, Error *error) {
    _cleanup_transfer_ Transfer transfer = {"PUT", .body = data, .size = size};
    _cleanup_buffer_ Buffer query = {};

    int r = upload->id ? 0 : begin_upload(bucket_of(store), upload, error);
    if (r < 0)
        return r;

    buffer_printf(&query, "partNumber=%u", upload->parts + 1);
    query_add(&query, "uploadId", upload->id);
    r = bucket_request(bucket_of(store), upload->key, query.data, &transfer, error);
    if (r == -ENOENT)
        return error_set(error, FAILURE_STORE, "the store has lost a multipart upload");
    if (r < 0)
        return r;

    _cleanup_free_ char *etag = xml_escape(strempty(transfer.etag));
    buffer_printf(&upload->part_list, "<Part><PartNumber>%u</PartNumber><ETag>%s</ETag></Part>",
                  upload->parts + 1, etag);
    return 0;
}

static int s3_complete(Store *store, Upload *upload, Error *error) {
    _cleanup_free_ char *body =
        xasprintf("<CompleteMultipartUpload>%s</CompleteMultipartUpload>", upload->part_list.data);
    _cleanup_transfer_ Transfer transfer = {"POST", .body = body, .size = strlen(body)};
    _cleanup_buffer_ Buffer query = {}, end = {};

    query_add(&query, "uploadId", upload->id);
    int r = bucket_request(bucket_of(store), upload->key, query.data, &transfer, error);
    if (r < 0 && r != -ENOENT)
        return r;

    /* S3 says NoSuchUpload both if it has lost the upload, and if an earlier attempt at this request has
     * completed the upload. Reading the object's last byte tells the two apart. */
    r = s3_read(store, upload->key, upload->size - 1, 2, &end, error);
    if (r == -ENOENT || (r >= 0 && end.size != 1))
        return error_set(error, FAILURE_STORE, "the store has lost a multipart upload");
    return r;
}

/* Reads only the first page of the listing, since a folder never has more than a few unfinished uploads. */
static int s3_cancel_uploads(Store *store, const char *folder, Error *error) {
    Bucket *bucket = bucket_of(store);
    _cleanup_free_ char *prefix = xasprintf("%s%s", bucket->prefix, folder);
    _cleanup_transfer_ Transfer transfer = {"GET"};
    _cleanup_buffer_ Buffer query = {};
    _cleanup_json_ Json *page = NULL;

    query_add(&query, "prefix", prefix);
    query_add(&query, "uploads", "");
    int r = bucket_query(bucket, NULL, query.data, &transfer, "ListMultipartUploadsResult", &page, error);

    /* Many policies do not grant s3:ListBucketMultipartUploads, and rely on a lifecycle rule instead. */
    if (transfer.status == 403 || transfer.status == 501)
        return 0;
    if (r < 0)
        return r;

    JSON_ARRAY_FOREACH (upload, json_get(page, "Upload")) {
        const char *key = strempty(xml_text(upload, "Key")), *id = xml_text(upload, "UploadId");
        _cleanup_buffer_ Buffer which = {};

        if (isempty(id) || !key_is_valid(text_skip_prefix(key, prefix)))
            continue;
        query_add(&which, "uploadId", id);
        r = send_delete(store, key + strlen(bucket->prefix), which.data, error);
        if (r < 0)
            return r;
    }
    return 0;
}

static bool s3_refuses(Store *store) {
    return bucket_of(store)->refuses;
}

static void s3_free(Store *store) {
    bucket_done(bucket_of(store));
    free(store);
}

int store_s3_new(Json *settings, const Config *config, Store **ret, Error *error) {
    static const StoreOperations operations = {
        .put = s3_put,
        .read = s3_read,
        .list = s3_list,
        .remove = s3_remove,
        .add_part = s3_add_part,
        .complete_upload = s3_complete,
        .cancel_uploads = s3_cancel_uploads,
        .refuses = s3_refuses,
        .free = s3_free,
    };
    _cleanup_store_ Store *store = &new0(S3, 1)->store;

    store->operations = &operations;
    int r = bucket_init(bucket_of(store), settings, config, error);
    if (r < 0)
        return r;

    *ret = TAKE_PTR(store);
    return 0;
}
