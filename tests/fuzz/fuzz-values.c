/* SPDX-License-Identifier: Apache-2.0 */
/* Reads the input as each kind of value that fits in a line: an amount, a duration, a time, a schedule, a
 * version, a name, an address and base64. */

#include <inttypes.h>

#include "api/image.h"
#include "api/mysql/cron.h"
#include "api/mysql/version.h"
#include "api/names.h"
#include "fuzz.h"
#include "lib/base/alloc.h"
#include "lib/base/base64.h"
#include "lib/base/duration.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "lib/net/url.h"

static void check_amount(const char *text) {
    uint64_t whole, milli, again;

    if (quantity_parse_milli(text, &milli) >= 0)
        assert(quantity_parse(text, &whole) >= 0 && whole == (milli + 999) / 1000);
    if (quantity_parse(text, &whole) >= 0) {
        _cleanup_free_ char *plain = xasprintf("%" PRIu64, whole);

        assert(quantity_parse(plain, &again) >= 0 && again == whole);
    }
    if (mysql_size_parse(text, &whole) >= 0)
        assert(whole <= INT64_MAX);
}

static void check_time(const char *text) {
    usec_t value, again;

    if (duration_parse(text, &value) >= 0) {
        _cleanup_free_ char *rounded = duration_format(value);

        assert(duration_parse(rounded, &again) >= 0 && again <= value &&
               value - again <= MAX(value / 10, USEC_PER_MSEC));
    }
    if (timestamp_parse(text, &value) >= 0) {
        _cleanup_free_ char *written = timestamp_format(value, true);

        assert(timestamp_parse(written, &again) >= 0 && again == value);
    }
}

static void check_schedule(const char *text) {
    const usec_t now = 1900000000 * USEC_PER_SEC;
    _cleanup_error_ Error error = {};
    Cron cron;

    if (!fuzz_accepted(cron_parse(text, &cron, &error), &error))
        return;

    usec_t next = cron_next(&cron, now);
    assert(next > now && next % USEC_PER_MINUTE == 0 && cron_next(&cron, next - 1) == next);
}

static void check_names(const char *text) {
    _cleanup_error_ Error error = {};
    _cleanup_free_ char *cluster = NULL;
    unsigned ordinal;
    Version version;

    if (fuzz_accepted(version_parse(text, &version, &error), &error))
        assert(version_check_upgrade(text, text, NULL) >= 0);
    (void) version_of_server(text, &version);
    if (fuzz_accepted(image_check(text, &error), &error) || time_zone_is_plausible(text))
        assert(!strpbrk(text, " \n\"'"));
    if (member_name_parse(text, &cluster, &ordinal) >= 0) {
        _cleanup_free_ char *name = member_name(cluster, ordinal);

        assert(streq(name, text));
    }
}

static void check_address(const char *text) {
    _cleanup_url_ Url url = {}, again = {};
    _cleanup_error_ Error error = {};
    _cleanup_free_ char *host = NULL;
    uint16_t port;

    if (fuzz_accepted(listen_address_parse(text, &host, &port, &error), &error))
        assert(port > 0 && (!host || *host));
    if (!fuzz_accepted(url_parse(text, &url, &error), &error))
        return;

    /* The URL as the HTTP client assembles it again must lead to the same server. */
    _cleanup_free_ char *authority = url_authority(url.host, url.port);
    _cleanup_free_ char *whole = xasprintf("%s://%s%s", url.tls ? "https" : "http", authority, url.path);
    assert(!strpbrk(whole, " \r\n"));
    if (url_parse(whole, &again, NULL) >= 0)
        assert(streq(url.host, again.host) && url.port == again.port && url.tls == again.tls);
}

static void check_encodings(const char *text, const uint8_t *data, size_t size) {
    _cleanup_free_ char *encoded = base64_encode(data, size), *decoded = NULL, *other = NULL;
    _cleanup_free_ char *printable = text_printable(text), *twice = text_printable(printable);
    size_t decoded_size;

    assert(base64_decode(encoded, &decoded, &decoded_size) >= 0 && decoded_size == size &&
           memcmp(decoded, data, size) == 0);
    if (base64_decode(text, &other, &decoded_size) >= 0)
        assert(decoded_size <= size);
    assert(!strpbrk(printable, "\r\n\033") && streq(printable, twice));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    _cleanup_free_ char *text = fuzz_text(data, size);

    check_amount(text);
    check_time(text);
    check_schedule(text);
    check_names(text);
    check_address(text);
    check_encodings(text, data, size);
    return 0;
}
