/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/client/tokens.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

Tokens tokens_read(const Buffer *text, bool no_backslash_escapes, size_t limit) {
    Tokens tokens = {.text = text, .no_backslash_escapes = no_backslash_escapes};
    SqlScanner scanner = {.no_backslash_escapes = no_backslash_escapes};
    const char *p = strempty(text->data), *end = p + text->size;

    while (p < end && tokens.count < limit) {
        const char *start = p;

        SqlTokenKind kind = sql_scan(&scanner, &p, end);
        if (sql_token_is_blank(kind))
            continue;

        /* The array is full whenever the count is 0 or a power of two. */
        if ((tokens.count & (tokens.count - 1)) == 0)
            tokens.items = xreallocarray(tokens.items, MAX(2 * tokens.count, 1), sizeof(Token));
        tokens.items[tokens.count++] = (Token){.kind = kind, .start = start, .size = (size_t) (p - start)};
    }
    return tokens;
}

void tokens_done(Tokens *tokens) {
    ARRAY_FOREACH (token, tokens->items, tokens->count)
        free(token->replacement);
    free(tokens->items);
    *tokens = (Tokens){};
}

bool token_is(const Tokens *tokens, size_t index, const char *word) {
    return index < tokens->count && tokens->items[index].size == strlen(word) &&
           strncasecmp(tokens->items[index].start, word, strlen(word)) == 0;
}

bool token_is_any(const Tokens *tokens, size_t index, const char *const *words) {
    STRV_FOREACH (word, words)
        if (token_is(tokens, index, *word))
            return true;
    return false;
}

bool token_is_string(const Tokens *tokens, size_t index) {
    return index < tokens->count && *tokens->items[index].start == '\'';
}

size_t tokens_skip(const Tokens *tokens, size_t index) {
    size_t depth = 0;

    do {
        if (token_is(tokens, index, "("))
            depth++;
        else if (token_is(tokens, index, ")") && depth > 0)
            depth--;
        index++;
    } while (depth > 0 && index < tokens->count);
    return index;
}

char sql_unescape(char c) {
    static const char letters[] = "0bnrtZ", bytes[] = "\0\b\n\r\t\032";
    const char *letter = c ? strchr(letters, c) : NULL;

    if (!letter)
        return c;
    return bytes[letter - letters];
}

void token_append_text(const Tokens *tokens, size_t index, Buffer *out) {
    if (index >= tokens->count)
        return;

    const Token *token = &tokens->items[index];
    if (token->kind != SQL_TOKEN_STRING && token->kind != SQL_TOKEN_QUOTED_NAME) {
        buffer_append(out, token->start, token->size);
        return;
    }

    char quote = *token->start;
    bool backslash_escapes = token->kind == SQL_TOKEN_STRING && !tokens->no_backslash_escapes;
    for (const char *p = token->start + 1; p < token->start + token->size - 1; p++) {
        char byte = *p;

        /* Before the wildcards of a pattern, the backslash stays. */
        if (*p == '\\' && backslash_escapes && p[1] != '%' && p[1] != '_')
            byte = sql_unescape(*++p);
        else if (*p == quote)
            p++;
        buffer_append(out, &byte, 1);
    }
}

char *token_text(const Tokens *tokens, size_t index) {
    Buffer text = {};

    if (index >= tokens->count)
        return NULL;

    token_append_text(tokens, index, &text);
    return buffer_steal(&text);
}

static bool append_hex(const char *digits, size_t count, Buffer *out) {
    if (count % 2 != 0 || strspn(digits, "0123456789abcdefABCDEF") < count)
        return false;

    for (size_t i = 0; i < count; i += 2) {
        char byte = (char) strtoul((const char[]){digits[i], digits[i + 1], '\0'}, NULL, 16);

        buffer_append(out, &byte, 1);
    }
    return true;
}

bool tokens_read_bytes(const Tokens *tokens, size_t *index, Buffer *out) {
    size_t i = *index;

    if (i < tokens->count && *tokens->items[i].start == '_')
        i++;
    bool quoted_hex = token_is(tokens, i, "X");
    i += quoted_hex;
    if (i >= tokens->count)
        return false;

    const Token *token = &tokens->items[i];
    if (token->kind == SQL_TOKEN_STRING && !quoted_hex)
        token_append_text(tokens, i, out);
    else if (token->kind == SQL_TOKEN_STRING && token->size >= 2) {
        if (!append_hex(token->start + 1, token->size - 2, out))
            return false;
    } else if (!text_skip_prefix(token->start, "0x") || !append_hex(token->start + 2, token->size - 2, out))
        return false;

    *index = i + 1;
    return true;
}

char *tokens_read_host(const Tokens *tokens, size_t *index) {
    Buffer host = {};

    token_append_text(tokens, *index, &host);
    while (token_is(tokens, *index + 1, ".") && *index + 2 < tokens->count) {
        *index += 2;
        buffer_puts(&host, ".");
        token_append_text(tokens, *index, &host);
    }
    return buffer_steal(&host);
}

void tokens_replace(Tokens *tokens, size_t first, size_t last, const char *text) {
    for (size_t i = first; i <= last && i < tokens->count; i++)
        text_replace(&tokens->items[i].replacement, i == first ? text : "");
}

void tokens_write(const Tokens *tokens, Buffer *out) {
    const char *p = strempty(tokens->text->data), *end = p + tokens->text->size;

    ARRAY_FOREACH (token, tokens->items, tokens->count)
        if (token->replacement) {
            buffer_append(out, p, (size_t) (token->start - p));
            buffer_puts(out, token->replacement);
            p = token->start + token->size;
        }
    buffer_append(out, p, (size_t) (end - p));
}
