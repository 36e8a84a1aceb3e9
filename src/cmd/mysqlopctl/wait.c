/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/wait.h"

#include <ctype.h>
#include <signal.h>

#include "cmd/mysqlopctl/output/output.h"
#include "lib/base/alloc.h"
#include "lib/base/duration.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define POLL_MIN_USEC (50 * USEC_PER_MSEC)
#define POLL_MAX_USEC USEC_PER_SEC

/* How long polls may keep failing: long enough for the daemon or the API server to restart. */
#define OUTAGE_MAX_USEC USEC_PER_MINUTE

static char *interrupt_message;

/* Raises the signal again, since a shell stops the calling script only if its child was killed by SIGINT, and
 * not if the child has exited with a status. SA_RESETHAND has restored the default action. */
static void on_interrupt(int number) {
    (void) fd_write_all(STDERR_FILENO, interrupt_message, strlen(interrupt_message));
    (void) raise(number);
}

static void handle_interrupt(void (*handler)(int)) {
    struct sigaction before;

    if (sigaction(SIGINT, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        (void) sigaction(SIGINT, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESETHAND}, NULL);
}

Wait wait_begin_attached(const Options *options, const char *what) {
    usec_t now = clock_monotonic();

    return (Wait){.what = what,
                  .timeout = options->timeout,
                  .poll_max = POLL_MAX_USEC,
                  .started = now,
                  .last_success = now};
}

Wait wait_begin_advising(const Options *options, const char *what, const char *advice) {
    _cleanup_free_ char *printable = text_printable(what), *more = text_printable(strempty(advice));
    Wait wait = wait_begin_attached(options, what);

    interrupt_message = xasprintf("%sStopped waiting; %s goes on.\n%s%s", output_is_live() ? ERASE_LINE : "",
                                  printable, more, advice ? "\n" : "");
    handle_interrupt(on_interrupt);
    wait.goes_on = true;
    return wait;
}

Wait wait_begin(const Options *options, const char *what) {
    return wait_begin_advising(options, what, NULL);
}

void wait_done(Wait *wait) {
    if (wait->goes_on)
        handle_interrupt(SIG_DFL);
    free(TAKE_PTR(interrupt_message));
    output_transient(NULL);
    free(wait->printed);
    free(wait->note);
}

static const char *skip_number(const char *s, const char *start) {
    return (s == start || s[-1] == ' ') && isdigit((unsigned char) *s) ? s + strspn(s, "0123456789.") : s;
}

/* True for "cloning, 10%" and "cloning, 11%", but not for "restarting db-0" and "restarting db-1". On a
 * terminal, a note that differs only so updates the status line, and does not get a line of its own. */
static bool differ_only_in_numbers(const char *a, const char *b) {
    for (const char *p = a, *q = b;; p++, q++) {
        p = skip_number(p, a);
        q = skip_number(q, b);
        if (*p != *q || !*p)
            return *p == *q;
    }
}

void wait_note(Wait *wait, const char *note) {
    if (isempty(note) || !text_replace(&wait->note, note))
        return;
    if (output_is_live() && wait->printed && differ_only_in_numbers(wait->printed, note))
        return;

    text_replace(&wait->printed, note);
    output_note("%s", note);
}

static const char *wait_sequel(const Wait *wait) {
    return wait->goes_on ? "goes on" : "is given up";
}

static void show_time(const Wait *wait, usec_t elapsed) {
    _cleanup_free_ char *time = duration_format(elapsed / USEC_PER_SEC * USEC_PER_SEC);
    _cleanup_free_ char *line =
        streq(wait->note, wait->printed)
            ? xasprintf("[%s] Waiting; after Ctrl-C %s %s.", time, wait->what, wait_sequel(wait))
            : xasprintf("[%s] %s", time, wait->note);

    output_transient(line);
}

int wait_pause(Wait *wait, int result, Error *error) {
    usec_t now = clock_monotonic(), elapsed = now - wait->started;

    if (result >= 0)
        wait->last_success = now;
    else if (result == -ENOENT)
        return result;
    else if (result == -EPERM || now - wait->last_success > OUTAGE_MAX_USEC)
        return error_wrap(error, result, "cannot get the progress of %s, which %s", wait->what,
                          wait_sequel(wait));
    else
        wait_note(wait, error_message(error, result));

    if (elapsed >= wait->timeout) {
        _cleanup_free_ char *timeout = duration_format(wait->timeout);
        return error_set(error, -ETIMEDOUT, "stopped waiting after %s; %s %s", timeout, wait->what,
                         wait_sequel(wait));
    }
    if (elapsed >= USEC_PER_SEC)
        show_time(wait, elapsed);

    /* The interval grows with the wait: a switchover ends within a second, but a clone may take hours. */
    (void) usleep((useconds_t) MIN(MAX(elapsed / 10, POLL_MIN_USEC), wait->poll_max));
    return 0;
}
