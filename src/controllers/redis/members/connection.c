/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/members/connection.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "controllers/redis/members/slots.h"
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "protocol/redis.h"

#define RESPONSE_SIZE_MAX (8 * MIB)
#define REPLIES_MAX ((size_t) 4 * SLOTS_TOTAL)
#define ERROR_LENGTH_MAX 200
#define CLOSED "it has closed the connection"

/* The most that a TLS record holds. A smaller read could leave data inside OpenSSL, for which epoll would not
 * wake us. */
#define CHUNK_SIZE 16384

#if HIREDIS_MAJOR >= 1
typedef size_t ElementCount;
#else
typedef int ElementCount;
#endif

/* A pipeline is sent in batches of whole commands, and each batch only once the one before is answered.
 * Valkey 9 stops reading a pipeline for good if one of its reads ends in the middle of a command while an
 * earlier command blocks, as CLUSTER SETSLOT does there. A batch of this size is one TLS record, which the
 * server reads whole. */
#define BATCH_SIZE_MAX ((size_t) 8 * 1024)
static_assert(BATCH_SIZE_MAX <= CHUNK_SIZE, "a batch is written at once");

struct RedisConnection {
    sd_event *event;
    redisContext *context;
    redisReplyObjectFunctions functions;
    void *(*create_array)(const redisReadTask *, ElementCount);
    sd_event_source *io;
    sd_event_source *timer;
    char *error;

    /* hiredis has TLS only from version 1.0 on. So hiredis only connects, formats commands and parses
     * replies, and this module reads and writes the socket. */
    SSL *tls;
    Buffer output;
    size_t n_sent;
    uint32_t events; /* the epoll events that the last read or write is waiting for */

    size_t n_queued;
    size_t *command_ends; /* for each queued command, the offset in `output` at which it ends */
    size_t n_released;    /* how many of them are in the current batch or an earlier one */
    redisReply **replies;
    size_t n_replies;
    size_t n_bytes;
    size_t n_elements;
    RedisResponseHandler on_response;
    void *userdata;
};

/* hiredis allocates an array as soon as it has read the length that the server claims. This wrapper refuses
 * lengths that would exhaust our memory. */
static void *create_array(const redisReadTask *task, ElementCount count) {
    RedisConnection *connection = task->privdata;

    if ((size_t) count > REPLIES_MAX - connection->n_elements)
        return NULL;
    connection->n_elements += (size_t) count;
    return connection->create_array(task, count);
}

static void connection_fail(RedisConnection *connection, const char *error) {
    if (!connection->error)
        connection->error = xstrdup(error);
    connection->io = sd_event_source_disable_unref(connection->io);
}

static void replies_free(redisReply **replies, size_t count) {
    ARRAY_FOREACH (reply, replies, count)
        freeReplyObject(*reply);
    free(replies);
}

/* The handler may free the connection, so nothing of the connection is touched after the call. */
static void connection_respond(RedisConnection *connection) {
    _cleanup_free_ char *error = xstrdup(connection->error);
    redisReply **replies = TAKE_PTR(connection->replies);
    size_t count = connection->n_replies;

    buffer_done(&connection->output);
    connection->n_sent = connection->n_released = 0;
    connection->n_queued = connection->n_replies = connection->n_bytes = connection->n_elements = 0;
    sd_event_source_set_enabled(connection->timer, SD_EVENT_OFF);
    if (connection->io)
        sd_event_source_set_enabled(connection->io, SD_EVENT_OFF);

    connection->on_response(&(RedisResponse){error, replies, error ? 0 : count}, connection->userdata);
    replies_free(replies, count);
}

/* Called after an OpenSSL function has moved no data. Either waits for the socket, or fails the connection.
 * It empties OpenSSL's error queue, which libcurl shares. */
static void connection_check_tls_error(RedisConnection *connection, int result) {
    int saved_errno = errno, code = SSL_get_error(connection->tls, result);
    const char *reason = ERR_reason_error_string(ERR_peek_error());

    ERR_clear_error();
    if (code == SSL_ERROR_WANT_READ)
        return;
    if (code == SSL_ERROR_WANT_WRITE) {
        connection->events |= EPOLLOUT;
        return;
    }

    _cleanup_free_ char *message = NULL;
    if (redis_connection_certificate_rejected(connection))
        message = xasprintf("another server answers there, or one without the cluster's certificate (%s)",
                            X509_verify_cert_error_string(SSL_get_verify_result(connection->tls)));
    else if (code == SSL_ERROR_SSL)
        message = xasprintf("TLS fails: %s", reason ?: "no reason given");
    else
        message = xstrdup(code == SSL_ERROR_SYSCALL && saved_errno != 0 ? strerror(saved_errno) : CLOSED);
    connection_fail(connection, message);
}

/* This function and the next return how many bytes they have moved. After 0, the connection either has to
 * wait for the socket or has failed. */
static size_t connection_transmit(RedisConnection *connection, const char *data, size_t size) {
    if (connection->tls) {
        ERR_clear_error();
        errno = 0;
        int sent = SSL_write(connection->tls, data, (int) MIN(size, (size_t) CHUNK_SIZE));
        if (sent <= 0)
            connection_check_tls_error(connection, sent);
        return (size_t) MAX(sent, 0);
    }

    ssize_t sent = send(connection->context->fd, data, size, MSG_NOSIGNAL);
    if (sent < 0 && (errno == EAGAIN || errno == EINTR))
        connection->events |= EPOLLOUT;
    else if (sent < 0)
        connection_fail(connection, strerror(errno));
    return sent < 0 ? 0 : (size_t) sent;
}

static size_t connection_receive(RedisConnection *connection, char data[CHUNK_SIZE]) {
    if (connection->tls) {
        ERR_clear_error();
        errno = 0;
        int size = SSL_read(connection->tls, data, CHUNK_SIZE);
        if (size <= 0)
            connection_check_tls_error(connection, size);
        return (size_t) MAX(size, 0);
    }

    ssize_t size = read(connection->context->fd, data, CHUNK_SIZE);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
        connection_fail(connection, size < 0 ? strerror(errno) : CLOSED);
    return size < 0 ? 0 : (size_t) size;
}

static bool connection_batch_is_due(const RedisConnection *connection) {
    return connection->n_replies >= connection->n_released && connection->n_released < connection->n_queued;
}

/* A command that is larger than a batch goes alone. */
static void connection_release_batch(RedisConnection *connection) {
    size_t limit = connection->n_sent + BATCH_SIZE_MAX;

    connection->n_released++;
    while (connection->n_released < connection->n_queued &&
           connection->command_ends[connection->n_released] <= limit)
        connection->n_released++;
}

static void connection_write(RedisConnection *connection) {
    if (connection_batch_is_due(connection))
        connection_release_batch(connection);

    size_t end = connection->command_ends[connection->n_released - 1];
    while (connection->n_sent < end) {
        size_t sent = connection_transmit(connection, connection->output.data + connection->n_sent,
                                          end - connection->n_sent);
        if (sent == 0)
            return;
        connection->n_sent += sent;
    }
}

/* Returns whether commands can be sent. */
static bool connection_handshake(RedisConnection *connection) {
    if (!connection->tls || SSL_is_init_finished(connection->tls))
        return true;

    ERR_clear_error();
    errno = 0;
    int result = SSL_connect(connection->tls);
    if (result <= 0)
        connection_check_tls_error(connection, result);
    return result > 0;
}

static void connection_read(RedisConnection *connection) {
    redisReader *reader = connection->context->reader;
    char data[CHUNK_SIZE];

    size_t size = connection_receive(connection, data);
    if (size == 0)
        return;

    connection->n_bytes += size;
    if (connection->n_bytes > RESPONSE_SIZE_MAX || redisReaderFeed(reader, data, size) != REDIS_OK)
        return connection_fail(connection, "its answer is too long");

    while (connection->n_replies < connection->n_queued) {
        void *reply = NULL;

        if (redisReaderGetReply(reader, &reply) != REDIS_OK)
            return connection_fail(connection, "its answer cannot be read");
        if (!reply)
            return;
        connection->replies[connection->n_replies++] = reply;
    }
}

static int on_io(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    RedisConnection *connection = userdata;

    connection->events = EPOLLIN;
    if (connection_handshake(connection)) {
        connection_write(connection);
        if (!connection->error)
            connection_read(connection);
        if (connection_batch_is_due(connection))
            connection->events |= EPOLLOUT;
    }
    if (!connection->error)
        sd_event_source_set_io_events(source, connection->events);

    if (connection->error || connection->n_replies == connection->n_queued)
        connection_respond(connection);
    return 0;
}

static int on_timeout(sd_event_source *source, usec_t time, void *userdata) {
    connection_fail(userdata, "it does not answer in time");
    connection_respond(userdata);
    return 0;
}

static void connection_open(RedisConnection *connection, const char *address, int port) {
    struct in6_addr parsed;

    /* Given a host name, hiredis would resolve it, and block the loop. */
    if (inet_pton(AF_INET, address, &parsed) != 1 && inet_pton(AF_INET6, address, &parsed) != 1)
        return connection_fail(connection, "that is not an IP address");

    connection->context = alloc_check(redisConnectNonBlock(address, port));
    if (connection->context->err)
        return connection_fail(connection, connection->context->errstr);
    fcntl(connection->context->fd, F_SETFD, FD_CLOEXEC);

    redisReader *reader = connection->context->reader;
    connection->functions = *reader->fn;
    connection->create_array = connection->functions.createArray;
    connection->functions.createArray = create_array;
    reader->fn = &connection->functions;
    reader->privdata = connection;

    int r =
        sd_event_add_io(connection->event, &connection->io, connection->context->fd, 0, on_io, connection);
    if (r < 0)
        return connection_fail(connection, strerror(-r));
    sd_event_source_set_enabled(connection->io, SD_EVENT_OFF);
}

RedisConnection *redis_connection_new(sd_event *event, const char *address, int port) {
    RedisConnection *connection = new0(RedisConnection, 1);

    connection->event = event;
    connection_open(connection, address, port);
    return connection;
}

void redis_connection_free(RedisConnection *connection) {
    if (!connection)
        return;

    sd_event_source_disable_unref(connection->io);
    sd_event_source_disable_unref(connection->timer);
    if (connection->tls && !connection->error && SSL_is_init_finished(connection->tls) &&
        SSL_shutdown(connection->tls) < 0)
        ERR_clear_error();
    SSL_free(connection->tls);
    buffer_done(&connection->output);
    free(connection->command_ends);
    if (connection->context)
        redisFree(connection->context);
    replies_free(connection->replies, connection->n_replies);
    free(connection->error);
    free(connection);
}

void redis_connection_use_tls(RedisConnection *connection, SSL_CTX *context) {
    if (connection->error)
        return;

    connection->tls = alloc_check(SSL_new(context));
    SSL_set_options(connection->tls, SSL_OP_IGNORE_UNEXPECTED_EOF);
    if (!SSL_set_fd(connection->tls, connection->context->fd))
        connection_fail(connection, "TLS cannot be set up");
}

bool redis_connection_certificate_rejected(const RedisConnection *connection) {
    return connection->tls && SSL_get_verify_result(connection->tls) != X509_V_OK;
}

bool redis_connection_certificates_differ(const RedisConnection *connection) {
    const X509 *theirs = connection->tls ? SSL_get0_peer_certificate(connection->tls) : NULL;

    return theirs && X509_cmp(theirs, SSL_get_certificate(connection->tls)) != 0;
}

void redis_connection_add_binary(RedisConnection *connection, size_t count, const char **words,
                                 const size_t *lengths) {
    char *command = NULL;

    long long size = redisFormatCommandArgv(&command, (int) count, words, lengths);
    if (size < 0)
        connection_fail(connection, "the command is too long");
    else
        buffer_append(&connection->output, command, (size_t) size);
    redisFreeCommand(command);

    connection->command_ends =
        xreallocarray(connection->command_ends, connection->n_queued + 1, sizeof(size_t));
    connection->command_ends[connection->n_queued++] = connection->output.size;
}

void redis_connection_add(RedisConnection *connection, const char *const *command) {
    redis_connection_add_binary(connection, strv_length((char *const *) command), (const char **) command,
                                NULL);
}

void redis_connection_send(RedisConnection *connection, usec_t timeout, RedisResponseHandler on_response,
                           void *userdata) {
    assert(connection->n_queued > 0 && !connection->replies);

    connection->replies = new0(redisReply *, connection->n_queued);
    connection->on_response = on_response;
    connection->userdata = userdata;

    if (connection->io && (sd_event_source_set_io_events(connection->io, EPOLLIN | EPOLLOUT) < 0 ||
                           sd_event_source_set_enabled(connection->io, SD_EVENT_ON) < 0))
        connection_fail(connection, "the connection cannot be watched");
    timer_arm(connection->event, &connection->timer, connection->error ? 0 : timeout, on_timeout, connection);

    /* If the daemon has fallen behind, a reply may be waiting when the timer expires. The lower priority lets
     * the reply be read first. */
    sd_event_source_set_priority(connection->timer, SD_EVENT_PRIORITY_NORMAL + 1);
}

char *redis_response_error(const RedisResponse *response) {
    for (size_t i = 0; i < response->count; i++)
        if (response->replies[i]->type == REDIS_REPLY_ERROR) {
            const char *text = response->replies[i]->str;

            /* The rest of such a message repeats the command's arguments, which may include the token. */
            const char *echo = strstr(text, ", with args");
            _cleanup_free_ char *start =
                xstrndup(text, MIN(echo ? (size_t) (echo - text) : strlen(text), ERROR_LENGTH_MAX));

            return text_printable(start);
        }
    return xstrdup(response->error);
}
