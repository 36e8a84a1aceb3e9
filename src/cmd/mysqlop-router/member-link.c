/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-router/member-link.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdio.h>

#include "cmd/mysqlop-router/stream-parser.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/net/tcp.h"
#include "protocol/agent.h"

#define CONNECT_TIMEOUT (2 * USEC_PER_SEC)
#define FIRST_ANNOUNCEMENT_TIMEOUT (10 * USEC_PER_SEC)
#define DEAD_PEER_TIMEOUT (4 * USEC_PER_SEC)

/* A refused connection costs next to nothing, and a failed handshake much more. */
#define RETRY_DELAY (100 * USEC_PER_MSEC)
#define RETRY_DELAY_AFTER_HANDSHAKE USEC_PER_SEC

#define REQUEST "GET " ANNOUNCEMENT_PATH " HTTP/1.0\r\nHost: " AGENT_TLS_NAME "\r\n\r\n"

DEFINE_CLEANUP(SSL_CTX *, SSL_CTX_free)

typedef enum LinkState {
    LINK_IDLE,
    LINK_CONNECTING,
    LINK_REQUESTING, /* the handshake, and sending the request */
    LINK_READING,
} LinkState;

struct MemberLink {
    sd_event *event;
    const char *ca_file;
    Notifier notifier;
    MemberObservation observation;

    LinkState state;
    sd_event_source *timer;
    sd_event_source *io; /* owns the socket */
    SSL *ssl;
    StreamParser parser;
    usec_t connected_at;
    char *logged; /* the last failure, so that one that repeats is logged once */
};

static int on_timer(sd_event_source *source, uint64_t now, void *userdata);

static int link_arm(MemberLink *link, usec_t delay) {
    return timer_arm(link->event, &link->timer, delay, on_timer, link);
}

static void link_disconnect(MemberLink *link) {
    SSL_free(TAKE_PTR(link->ssl));
    link->io = sd_event_source_disable_unref(link->io);
    stream_parser_done(&link->parser);
    link->state = LINK_IDLE;
}

static void link_fail(MemberLink *link, const char *message) {
    bool changed = link->observation.contact != CONTACT_LOST;
    usec_t since_handshake = time_since(clock_monotonic(), link->connected_at);

    if (text_replace(&link->logged, message))
        log_warning("Cannot hear the member at %s: %s", link->observation.address, message);

    link_disconnect(link);
    link_arm(link, MAX(RETRY_DELAY, time_since(RETRY_DELAY_AFTER_HANDSHAKE, since_handshake)));
    link->observation.contact = CONTACT_LOST;
    if (changed)
        notifier_call(&link->notifier);
}

static int link_start_tls(MemberLink *link, int fd, Error *error) {
    int r = tcp_connect_result(fd);
    if (r < 0)
        return r;
    link->connected_at = clock_monotonic();

    _cleanup_(SSL_CTX_freep) SSL_CTX *context = alloc_check(SSL_CTX_new(TLS_client_method()));
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    if (SSL_CTX_load_verify_file(context, link->ca_file) != 1)
        return error_set(error, -EINVAL, "cannot read a CA certificate from %s", link->ca_file);

    link->ssl = alloc_check(SSL_new(context));
    if (SSL_set1_host(link->ssl, AGENT_TLS_NAME) != 1 ||
        SSL_set_tlsext_host_name(link->ssl, AGENT_TLS_NAME) != 1 || SSL_set_fd(link->ssl, fd) != 1)
        return error_set(error, -EIO, "cannot set up TLS");
    SSL_set_connect_state(link->ssl);

    link->state = LINK_REQUESTING;
    return link_arm(link, FIRST_ANNOUNCEMENT_TIMEOUT);
}

/* Waits for what OpenSSL needs after a call that returned `result`, or says why that call has failed. */
static int link_await_tls(MemberLink *link, int result, Error *error) {
    int cause = errno_negative();

    switch (SSL_get_error(link->ssl, result)) {
    case SSL_ERROR_WANT_READ:
        return sd_event_source_set_io_events(link->io, EPOLLIN);
    case SSL_ERROR_WANT_WRITE:
        return sd_event_source_set_io_events(link->io, EPOLLOUT);
    case SSL_ERROR_ZERO_RETURN:
        return error_set(error, -ECONNRESET, "it has closed the connection");
    case SSL_ERROR_SYSCALL:
        return cause;
    default:
        if (SSL_get_verify_result(link->ssl) != X509_V_OK)
            return error_set(error, -EKEYREJECTED, "its certificate is not accepted: %s",
                             X509_verify_cert_error_string(SSL_get_verify_result(link->ssl)));
        return error_set(error, -EPROTO, "TLS has failed: %s",
                         strempty(ERR_reason_error_string(ERR_peek_error())));
    }
}

static void link_take(MemberLink *link, Announcement *announcement) {
    MemberObservation *observation = &link->observation;

    if (observation->contact != CONTACT_LIVE) {
        log_info("Hearing member %d at %s.", announcement->member, observation->address);
        free(TAKE_PTR(link->logged));
        sd_event_source_set_enabled(link->timer, SD_EVENT_OFF);
    }

    announcement_done(&observation->announcement);
    observation->announcement = TAKE_STRUCT(*announcement);
    observation->contact = CONTACT_LIVE;
    notifier_call(&link->notifier);
}

/* Reads one TLS record, so that a member that never stops sending cannot hold up the loop. */
static int link_read(MemberLink *link, Error *error) {
    _cleanup_announcement_ Announcement announcement = {};
    char data[SSL3_RT_MAX_PLAIN_LENGTH];
    int r;

    int size = SSL_read(link->ssl, data, sizeof(data));
    if (size <= 0)
        return link_await_tls(link, size, error);

    stream_parser_feed(&link->parser, data, (size_t) size);
    while ((r = stream_parser_next(&link->parser, &announcement, error)) > 0)
        link_take(link, &announcement);
    return r < 0 ? r : sd_event_source_set_io_events(link->io, EPOLLIN);
}

static int link_advance(MemberLink *link, int fd, Error *error) {
    ERR_clear_error();

    if (link->state == LINK_CONNECTING) {
        int r = link_start_tls(link, fd, error);
        if (r < 0)
            return r;
    }

    if (link->state == LINK_REQUESTING) {
        int size = SSL_write(link->ssl, REQUEST, sizeof(REQUEST) - 1);
        if (size <= 0)
            return link_await_tls(link, size, error);
        link->state = LINK_READING;
    }
    return link_read(link, error);
}

static int on_io(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    _cleanup_error_ Error error = {};

    int r = link_advance(userdata, fd, &error);
    if (r < 0)
        link_fail(userdata, error_message(&error, r));
    return 0;
}

static int link_connect(MemberLink *link) {
    _cleanup_close_ int fd = tcp_connect(link->observation.address, ANNOUNCEMENT_PORT);
    if (fd < 0)
        return fd;
    tcp_set_dead_peer_timeout(fd, DEAD_PEER_TIMEOUT);

    int r = sd_event_add_io(link->event, &link->io, fd, EPOLLOUT, on_io, link);
    if (r < 0)
        return r;
    sd_event_source_set_io_fd_own(link->io, true);
    (void) TAKE_FD(fd);

    link->state = LINK_CONNECTING;
    return link_arm(link, CONNECT_TIMEOUT);
}

static int on_timer(sd_event_source *source, uint64_t now, void *userdata) {
    MemberLink *link = userdata;

    int r = link->state == LINK_IDLE ? link_connect(link) : -ETIMEDOUT;
    if (r < 0)
        link_fail(link, error_message(NULL, r));
    return 0;
}

int member_link_new(sd_event *event, const char *address, const char *ca_file, Notifier notifier,
                    MemberLink **ret) {
    MemberLink *link = new0(MemberLink, 1);

    *link = (MemberLink){.event = event, .ca_file = ca_file, .notifier = notifier};
    snprintf(link->observation.address, sizeof(link->observation.address), "%s", address);

    int r = link_arm(link, 0);
    if (r < 0) {
        member_link_free(link);
        return r;
    }

    *ret = link;
    return 0;
}

void member_link_free(MemberLink *link) {
    if (!link)
        return;

    link_disconnect(link);
    sd_event_source_disable_unref(link->timer);
    announcement_done(&link->observation.announcement);
    free(link->logged);
    free(link);
}

const MemberObservation *member_link_observation(const MemberLink *link) {
    return &link->observation;
}
