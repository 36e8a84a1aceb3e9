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

char *token_text(const Tokens *tokens, size_t index) {
    Buffer text = {};

    if (index >= tokens->count)
        return NULL;

    const Token *token = &tokens->items[index];
    if (token->kind != SQL_TOKEN_STRING && token->kind != SQL_TOKEN_QUOTED_NAME)
        return xstrndup(token->start, token->size);

    char quote = *token->start;
    bool backslash_escapes = token->kind == SQL_TOKEN_STRING && !tokens->no_backslash_escapes;
    for (const char *p = token->start + 1; p < token->start + token->size - 1; p++) {
        if (*p == quote || (*p == '\\' && backslash_escapes))
            p++;
        buffer_append(&text, p, 1);
    }
    return buffer_steal(&text);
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
