/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/members/link.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "controllers/redis/members/slots.h"
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"

#define ANSWERS_SIZE_MAX (8 * MIB)
#define REPLIES_MAX ((size_t) 4 * SLOTS_TOTAL)
#define REFUSAL_LENGTH_MAX 200
#define CLOSED "it has closed the connection"

/* The most that a TLS record holds, so a read leaves nothing in OpenSSL for which epoll would not wake us. */
#define CHUNK_SIZE 16384

#if HIREDIS_MAJOR >= 1
typedef size_t ElementCount;
#else
typedef int ElementCount;
#endif

struct RedisLink {
    sd_event *event;
    redisContext *context;
    redisReplyObjectFunctions functions;
    void *(*create_array)(const redisReadTask *, ElementCount);
    sd_event_source *io;
    sd_event_source *timer;
    char *error;

    /* hiredis has TLS only from 1.0 on, so it just connects, formats and parses, and the I/O is done here. */
    SSL *tls;
    Buffer output;
    size_t n_sent;
    uint32_t events; /* that the last attempt to read or write is waiting for */

    size_t n_queued;
    redisReply **replies;
    size_t n_replies;
    size_t n_bytes;
    size_t n_elements;
    RedisAnswered on_answered;
    void *userdata;
};

/* hiredis allocates an array as soon as it has read how long the peer says that it is. */
static void *create_array(const redisReadTask *task, ElementCount count) {
    RedisLink *link = task->privdata;

    if ((size_t) count > REPLIES_MAX - link->n_elements)
        return NULL;
    link->n_elements += (size_t) count;
    return link->create_array(task, count);
}

static void link_break(RedisLink *link, const char *error) {
    if (!link->error)
        link->error = xstrdup(error);
    link->io = sd_event_source_disable_unref(link->io);
}

static void replies_free(redisReply **replies, size_t count) {
    ARRAY_FOREACH (reply, replies, count)
        freeReplyObject(*reply);
    free(replies);
}

static void link_answer(RedisLink *link) {
    _cleanup_free_ char *error = xstrdup(link->error);
    redisReply **replies = TAKE_PTR(link->replies);
    size_t count = link->n_replies;

    link->n_queued = link->n_replies = link->n_bytes = link->n_elements = 0;
    sd_event_source_set_enabled(link->timer, SD_EVENT_OFF);
    if (link->io)
        sd_event_source_set_enabled(link->io, SD_EVENT_OFF);

    link->on_answered(&(RedisAnswers){error, replies, error ? 0 : count}, link->userdata);
    replies_free(replies, count);
}

/* After a call of OpenSSL that has moved no data. The error queue is emptied, since libcurl shares it. */
static void link_tls_stalled(RedisLink *link, int result) {
    int saved_errno = errno, code = SSL_get_error(link->tls, result);
    const char *reason = ERR_reason_error_string(ERR_peek_error());

    ERR_clear_error();
    if (code == SSL_ERROR_WANT_READ)
        return;
    if (code == SSL_ERROR_WANT_WRITE) {
        link->events |= EPOLLOUT;
        return;
    }

    _cleanup_free_ char *message = NULL;
    if (redis_link_is_unverified(link))
        message = xasprintf("another server answers there, or one without the cluster's certificate (%s)",
                            X509_verify_cert_error_string(SSL_get_verify_result(link->tls)));
    else if (code == SSL_ERROR_SSL)
        message = xasprintf("TLS fails: %s", reason ?: "no reason given");
    else
        message = xstrdup(code == SSL_ERROR_SYSCALL && saved_errno != 0 ? strerror(saved_errno) : CLOSED);
    link_break(link, message);
}

/* These two return how many bytes they have moved. With 0, the link has to wait or is broken. */
static size_t link_transmit(RedisLink *link, const char *data, size_t size) {
    if (link->tls) {
        ERR_clear_error();
        errno = 0;
        int sent = SSL_write(link->tls, data, (int) MIN(size, (size_t) CHUNK_SIZE));
        if (sent <= 0)
            link_tls_stalled(link, sent);
        return (size_t) MAX(sent, 0);
    }

    ssize_t sent = send(link->context->fd, data, size, MSG_NOSIGNAL);
    if (sent < 0 && (errno == EAGAIN || errno == EINTR))
        link->events |= EPOLLOUT;
    else if (sent < 0)
        link_break(link, strerror(errno));
    return sent < 0 ? 0 : (size_t) sent;
}

static size_t link_receive(RedisLink *link, char data[CHUNK_SIZE]) {
    if (link->tls) {
        ERR_clear_error();
        errno = 0;
        int size = SSL_read(link->tls, data, CHUNK_SIZE);
        if (size <= 0)
            link_tls_stalled(link, size);
        return (size_t) MAX(size, 0);
    }

    ssize_t size = read(link->context->fd, data, CHUNK_SIZE);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
        link_break(link, size < 0 ? strerror(errno) : CLOSED);
    return size < 0 ? 0 : (size_t) size;
}

static void link_write(RedisLink *link) {
    while (link->n_sent < link->output.size) {
        size_t sent = link_transmit(link, link->output.data + link->n_sent, link->output.size - link->n_sent);
        if (sent == 0)
            return;
        link->n_sent += sent;
    }

    buffer_done(&link->output);
    link->n_sent = 0;
}

static bool link_is_established(RedisLink *link) {
    if (!link->tls || SSL_is_init_finished(link->tls))
        return true;

    ERR_clear_error();
    errno = 0;
    int result = SSL_connect(link->tls);
    if (result <= 0)
        link_tls_stalled(link, result);
    return result > 0;
}

static void link_read(RedisLink *link) {
    redisReader *reader = link->context->reader;
    char data[CHUNK_SIZE];

    size_t size = link_receive(link, data);
    if (size == 0)
        return;

    link->n_bytes += size;
    if (link->n_bytes > ANSWERS_SIZE_MAX || redisReaderFeed(reader, data, size) != REDIS_OK)
        return link_break(link, "its answer is too long");

    while (link->n_replies < link->n_queued) {
        void *reply = NULL;

        if (redisReaderGetReply(reader, &reply) != REDIS_OK)
            return link_break(link, "its answer cannot be read");
        if (!reply)
            return;
        link->replies[link->n_replies++] = reply;
    }
}

static int on_io(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    RedisLink *link = userdata;

    link->events = EPOLLIN;
    if (link_is_established(link)) {
        link_write(link);
        if (!link->error)
            link_read(link);
    }
    if (!link->error)
        sd_event_source_set_io_events(source, link->events);

    if (link->error || link->n_replies == link->n_queued)
        link_answer(link);
    return 0;
}

static int on_timeout(sd_event_source *source, usec_t time, void *userdata) {
    link_break(userdata, "it does not answer in time");
    link_answer(userdata);
    return 0;
}

static void link_connect(RedisLink *link, const char *address, int port) {
    struct in6_addr parsed;

    /* hiredis would look a name up, and block. */
    if (inet_pton(AF_INET, address, &parsed) != 1 && inet_pton(AF_INET6, address, &parsed) != 1)
        return link_break(link, "that is no address");

    link->context = alloc_check(redisConnectNonBlock(address, port));
    if (link->context->err)
        return link_break(link, link->context->errstr);
    fcntl(link->context->fd, F_SETFD, FD_CLOEXEC);

    redisReader *reader = link->context->reader;
    link->functions = *reader->fn;
    link->create_array = link->functions.createArray;
    link->functions.createArray = create_array;
    reader->fn = &link->functions;
    reader->privdata = link;

    int r = sd_event_add_io(link->event, &link->io, link->context->fd, 0, on_io, link);
    if (r < 0)
        return link_break(link, strerror(-r));
    sd_event_source_set_enabled(link->io, SD_EVENT_OFF);
}

RedisLink *redis_link_new(sd_event *event, const char *address, int port) {
    RedisLink *link = new0(RedisLink, 1);

    link->event = event;
    link_connect(link, address, port);
    return link;
}

void redis_link_free(RedisLink *link) {
    if (!link)
        return;

    sd_event_source_disable_unref(link->io);
    sd_event_source_disable_unref(link->timer);
    if (link->tls && !link->error && SSL_is_init_finished(link->tls) && SSL_shutdown(link->tls) < 0)
        ERR_clear_error();
    SSL_free(link->tls);
    buffer_done(&link->output);
    if (link->context)
        redisFree(link->context);
    replies_free(link->replies, link->n_replies);
    free(link->error);
    free(link);
}

void redis_link_use_tls(RedisLink *link, SSL_CTX *context) {
    if (link->error)
        return;

    link->tls = alloc_check(SSL_new(context));
    SSL_set_options(link->tls, SSL_OP_IGNORE_UNEXPECTED_EOF);
    if (!SSL_set_fd(link->tls, link->context->fd))
        link_break(link, "TLS cannot be set up");
}

bool redis_link_is_unverified(const RedisLink *link) {
    return link->tls && SSL_get_verify_result(link->tls) != X509_V_OK;
}

bool redis_link_certificates_differ(const RedisLink *link) {
    const X509 *theirs = link->tls ? SSL_get0_peer_certificate(link->tls) : NULL;

    return theirs && X509_cmp(theirs, SSL_get_certificate(link->tls)) != 0;
}

void redis_link_add_binary(RedisLink *link, size_t count, const char **words, const size_t *lengths) {
    char *command = NULL;

    long long size = redisFormatCommandArgv(&command, (int) count, words, lengths);
    if (size < 0)
        link_break(link, "the command is too long");
    else
        buffer_append(&link->output, command, (size_t) size);
    redisFreeCommand(command);
    link->n_queued++;
}

void redis_link_add(RedisLink *link, const char *const *command) {
    redis_link_add_binary(link, strv_length((char *const *) command), (const char **) command, NULL);
}

void redis_link_send(RedisLink *link, usec_t timeout, RedisAnswered on_answered, void *userdata) {
    assert(link->n_queued > 0 && !link->replies);

    link->replies = new0(redisReply *, link->n_queued);
    link->on_answered = on_answered;
    link->userdata = userdata;

    if (link->io && (sd_event_source_set_io_events(link->io, EPOLLIN | EPOLLOUT) < 0 ||
                     sd_event_source_set_enabled(link->io, SD_EVENT_ON) < 0))
        link_break(link, "the connection cannot be watched");
    timer_arm(link->event, &link->timer, link->error ? 0 : timeout, on_timeout, link);

    /* On a daemon that has fallen behind, an answer that is waiting to be read is not late. */
    sd_event_source_set_priority(link->timer, SD_EVENT_PRIORITY_NORMAL + 1);
}

char *redis_answers_refusal(const RedisAnswers *answers) {
    for (size_t i = 0; i < answers->count; i++)
        if (answers->replies[i]->type == REDIS_REPLY_ERROR) {
            const char *text = answers->replies[i]->str;

            /* What follows would repeat the command's arguments. */
            const char *echo = strstr(text, ", with args");
            _cleanup_free_ char *start =
                xstrndup(text, MIN(echo ? (size_t) (echo - text) : strlen(text), REFUSAL_LENGTH_MAX));

            return text_printable(start);
        }
    return xstrdup(answers->error);
}
