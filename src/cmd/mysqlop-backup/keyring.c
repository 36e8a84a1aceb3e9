/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/keyring.h"

#include <ctype.h>
#include <sodium.h>

#include "cmd/mysqlop-backup/failure.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define FILE_SIZE_MAX 4096
#define DISTINCT_MIN 8
#define ADVICE "; make a key with 'openssl rand -base64 32'"

/* The arguments of libsodium's key derivation. They are part of the stored format. */
#define DERIVATION_CONTEXT "mysqlop1"
enum {
    SUBKEY_ID = 1,
    SUBKEY_SECRET = 2
};

/* What has been read from one file. If it is not a key, `problem` says why. */
typedef struct Entry {
    char *name;
    Key key;
    Error problem;
} Entry;

typedef struct Entries {
    Entry *items;
    size_t count;
} Entries;

struct Keyring {
    char *origin;
    char **paths;
    Entries frozen; /* empty unless keyring_freeze() has read the files */
    char approved[KEY_ID_SIZE];
};

void key_done(Key *key) {
    sodium_memzero(key, sizeof(*key));
}

static int key_derive(const void *material, size_t size, Key *ret, Error *error) {
    uint8_t master[crypto_kdf_KEYBYTES], id[crypto_kdf_BYTES_MIN];
    bool seen[UINT8_MAX + 1] = {};
    size_t distinct = 0;

    for (size_t i = 0; i < size; i++) {
        uint8_t byte = ((const uint8_t *) material)[i];

        distinct += !seen[byte];
        seen[byte] = true;
    }
    if (distinct < DISTINCT_MIN)
        return error_set(error, FAILURE_KEY, "is too repetitive to be random" ADVICE);

    crypto_generichash(master, sizeof(master), material, size, NULL, 0);
    crypto_kdf_derive_from_key(id, sizeof(id), SUBKEY_ID, DERIVATION_CONTEXT, master);
    crypto_kdf_derive_from_key(ret->secret, KEY_SIZE, SUBKEY_SECRET, DERIVATION_CONTEXT, master);
    sodium_bin2hex(ret->id, KEY_ID_SIZE, id, KEY_ID_SIZE / 2);
    sodium_memzero(master, sizeof(master));
    return 0;
}

static bool decode_key(const char *text, uint8_t ret[static KEY_SIZE]) {
    static const int variants[] = {sodium_base64_VARIANT_ORIGINAL, sodium_base64_VARIANT_ORIGINAL_NO_PADDING,
                                   sodium_base64_VARIANT_URLSAFE, sodium_base64_VARIANT_URLSAFE_NO_PADDING};
    size_t size;

    if (sodium_hex2bin(ret, KEY_SIZE, text, strlen(text), NULL, &size, NULL) == 0 && size == KEY_SIZE)
        return true;
    ARRAY_FOREACH (variant, variants, ELEMENTSOF(variants))
        if (sodium_base642bin(ret, KEY_SIZE, text, strlen(text), NULL, &size, NULL, *variant) == 0 &&
            size == KEY_SIZE)
            return true;
    return false;
}

/* Nothing stretches a key, so a passphrase would be open to guessing by whoever has the store. */
static int key_from_line(const char *line, Key *ret, Error *error) {
    uint8_t decoded[KEY_SIZE];

    if (isempty(line))
        return error_set(error, FAILURE_KEY, "is empty" ADVICE);
    if (strlen(line) < KEY_SIZE)
        return error_set(error, FAILURE_KEY, "is shorter than %d characters" ADVICE, KEY_SIZE);
    if (strpbrk(line, " \t") || !strpbrk(line, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
        return error_set(error, FAILURE_KEY, "looks like words, and not like random characters" ADVICE);

    int r = decode_key(line, decoded) ? key_derive(decoded, KEY_SIZE, ret, error)
                                      : key_derive(line, strlen(line), ret, error);
    sodium_memzero(decoded, sizeof(decoded));
    return r;
}

/* Line breaks count nowhere, since openssl and base64 wrap their output. */
static int key_from_text(const char *text, size_t size, Key *ret, Error *error) {
    _cleanup_free_ char *line = new0(char, size + 1);
    size_t length = 0;

    for (size_t i = 0; i < size; i++)
        if (text[i] != '\r' && text[i] != '\n')
            line[length++] = text[i];

    int r = key_from_line(text_strip(line), ret, error);
    sodium_memzero(line, size);
    return r;
}

static bool is_ascii_text(const char *text, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (!isprint((unsigned char) text[i]) && !isspace((unsigned char) text[i]))
            return false;
    return true;
}

int key_parse(const void *data, size_t size, Key *ret, Error *error) {
    const char *text = data;
    size_t skip =
        size >= strlen(BYTE_ORDER_MARK) && memcmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0
            ? strlen(BYTE_ORDER_MARK)
            : 0;

    if (sodium_init() < 0)
        return error_set(error, FAILURE_KEY, "cannot be used, since libsodium does not start");

    /* The chance that 32 random bytes are all text is below one in 10^12. */
    if (is_ascii_text(text + skip, size - skip))
        return key_from_text(text + skip, size - skip, ret, error);

    if (size == KEY_SIZE || (size == KEY_SIZE + 1 && text[KEY_SIZE] == '\n') ||
        (size == KEY_SIZE + 2 && memcmp(text + KEY_SIZE, "\r\n", 2) == 0))
        return key_derive(data, KEY_SIZE, ret, error);

    if (size >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0))
        return error_set(error, FAILURE_KEY, "is in UTF-16; save it as ASCII or UTF-8");
    return error_set(error, FAILURE_KEY, "has %zu bytes, and is neither %d raw bytes nor ASCII text" ADVICE,
                     size, KEY_SIZE);
}

static void entries_done(Entries *entries) {
    ARRAY_FOREACH (entry, entries->items, entries->count) {
        free(entry->name);
        key_done(&entry->key);
        error_done(&entry->problem);
    }
    free(TAKE_STRUCT(*entries).items);
}

Keyring *keyring_new(const char *origin, const char *const *paths) {
    Keyring *keyring = new0(Keyring, 1);

    keyring->origin = xstrdup(origin);
    STRV_FOREACH (path, paths)
        strv_append(&keyring->paths, *path);
    return keyring;
}

void keyring_free(Keyring *keyring) {
    if (!keyring)
        return;
    free(keyring->origin);
    strv_free(keyring->paths);
    entries_done(&keyring->frozen);
    free(keyring);
}

const char *keyring_origin(const Keyring *keyring) {
    return keyring->origin;
}

bool keyring_is_encrypted_only(const Keyring *keyring) {
    STRV_FOREACH (path, keyring->paths) {
        _cleanup_free_ char *entry = xasprintf("%s/" KEYRING_ENCRYPTED_ONLY, *path);

        if (path_exists(entry))
            return true;
    }
    return false;
}

static void entries_add_file(Entries *entries, const char *name, const char *path) {
    _cleanup_free_ char *data = NULL;
    size_t size;

    entries->items = xreallocarray(entries->items, entries->count + 1, sizeof(Entry));
    Entry *entry = &entries->items[entries->count++];
    *entry = (Entry){xstrdup(name)};

    int r = file_read(path, FILE_SIZE_MAX, &data, &size);
    if (r < 0) {
        (void) error_set(&entry->problem, r, "cannot be read: %s", strerror(-r));
        return;
    }

    (void) key_parse(data, size, &entry->key, &entry->problem);
    sodium_memzero(data, size);
}

static void entries_add_path(Entries *entries, const char *path) {
    _cleanup_(closedirp) DIR *directory = opendir(path);

    if (!directory && errno != ENOENT)
        entries_add_file(entries, path, path);

    for (const struct dirent *file; directory && (file = readdir(directory));) {
        _cleanup_free_ char *file_path = xasprintf("%s/%s", path, file->d_name);

        if (!streq(file->d_name, ".") && !text_skip_prefix(file->d_name, "..") &&
            !streq(file->d_name, KEYRING_ENCRYPTED_ONLY))
            entries_add_file(entries, file->d_name, file_path);
    }
}

/* The kubelet keeps each version of a Secret in a folder of its own, and switches the link "..data" to the
 * next. The links to the single entries follow later, so only that folder has a consistent set of keys. */
static char *current_version(const char *path) {
    _cleanup_free_ char *link = xasprintf("%s/..data", path);

    return realpath(link, NULL) ?: xstrdup(path);
}

static Entries keyring_read(const Keyring *keyring) {
    for (;;) {
        _cleanup_(entries_done) Entries entries = {};
        bool changed = false;

        STRV_FOREACH (path, keyring->paths) {
            _cleanup_free_ char *before = current_version(*path);
            entries_add_path(&entries, before);

            _cleanup_free_ char *after = current_version(*path);
            changed = changed || !streq(before, after);
        }
        if (!changed)
            return TAKE_STRUCT(entries);
    }
}

int keyring_freeze(Keyring *keyring, Error *error) {
    keyring->frozen = keyring_read(keyring);

    ARRAY_FOREACH (entry, keyring->frozen.items, keyring->frozen.count)
        if (entry->problem.message && strv_contains((const char *const *) keyring->paths, entry->name))
            return error_set(error, FAILURE_KEY, "%s %s", entry->name, entry->problem.message);
    return 0;
}

int keyring_current(const Keyring *keyring, Key *ret, Error *error) {
    _cleanup_(entries_done) Entries entries = keyring_read(keyring);

    ARRAY_FOREACH (entry, entries.items, entries.count) {
        if (!streq(entry->name, KEYRING_CURRENT))
            continue;
        if (entry->problem.message)
            return error_set(error, FAILURE_KEY, "cannot encrypt: the entry '" KEYRING_CURRENT "' of %s %s",
                             keyring->origin, entry->problem.message);

        *ret = entry->key;
        return 0;
    }
    return error_set(error, FAILURE_KEY, "cannot encrypt: %s %s", keyring->origin,
                     entries.count > 0 ? "has no entry '" KEYRING_CURRENT "'" : "is missing or empty");
}

int keyring_find(const Keyring *keyring, const char *id, const char *object, Key *ret, char **ret_entry,
                 Error *error) {
    _cleanup_strv_ char **others = NULL;

    if (!keyring)
        return error_set(error, FAILURE_KEY,
                         "%s is encrypted with key %s, and no Secret with keys is named. Name it in "
                         "encryption.secretName. To back up without encryption, choose another store",
                         object, id);

    _cleanup_(entries_done) Entries fresh = keyring->frozen.count > 0 ? (Entries){} : keyring_read(keyring);
    const Entries *entries = keyring->frozen.count > 0 ? &keyring->frozen : &fresh;
    ARRAY_FOREACH (entry, entries->items, entries->count) {
        if (streq(entry->key.id, id)) {
            *ret = entry->key;
            if (ret_entry)
                *ret_entry = xstrdup(entry->name);
            return 0;
        }
        strv_take(&others, entry->problem.message ? xasprintf("'%s' %s", entry->name, entry->problem.message)
                                                  : xasprintf("'%s' is key %s", entry->name, entry->key.id));
    }

    if (!others)
        return error_set(error, FAILURE_KEY, "%s is encrypted with key %s, and %s is missing or empty",
                         object, id, keyring->origin);

    _cleanup_free_ char *list = strv_join(others, "; ");
    return error_set(error, FAILURE_KEY,
                     "%s is encrypted with key %s, which is not in %s (%s). Add that key under any name",
                     object, id, keyring->origin, list);
}

void keyring_approve(Keyring *keyring, const Key *key) {
    memcpy(keyring->approved, key->id, KEY_ID_SIZE);
}

bool keyring_has_approved(const Keyring *keyring, const Key *key) {
    return streq(keyring->approved, key->id);
}
