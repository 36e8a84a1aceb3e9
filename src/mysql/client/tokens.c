/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/client/tokens.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

static bool is_quote(char c) {
    return c == '\'' || c == '"' || c == '`';
}

static bool is_in_word(char c) {
    return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '$' ||
           (unsigned char) c >= 0x80;
}

static const char *skip_past(const char *p, const char *end, const char *mark) {
    const char *found = memmem(p, (size_t) (end - p), mark, strlen(mark));

    return found ? found + strlen(mark) : end;
}

static const char *skip_blank(const char *p, const char *end) {
    while (p < end)
        if ((unsigned char) *p <= ' ')
            p++;
        else if (text_skip_prefix(p, "/*!"))
            p += 3 + strspn(p + 3, "0123456789");
        else if (text_skip_prefix(p, "/*"))
            p = skip_past(p + 2, end, "*/");
        else if (text_skip_prefix(p, "*/"))
            p += 2;
        else if (*p == '#' || (text_skip_prefix(p, "--") && (unsigned char) p[2] <= ' '))
            p = skip_past(p, end, "\n");
        else
            break;
    return p;
}

static const char *skip_token(const char *p, const char *end, bool plain_backslash) {
    char first = *p++;

    while (is_in_word(first) && p < end && is_in_word(*p))
        p++;
    while (is_quote(first) && p < end) {
        if (*p == first && p[1] != first)
            return p + 1;
        p += *p == first || (*p == '\\' && first != '`' && !plain_backslash) ? 2 : 1;
    }
    return MIN(p, end);
}

Tokens tokens_read(const Buffer *text, bool plain_backslash, size_t limit) {
    Tokens tokens = {.text = text, .plain_backslash = plain_backslash};
    const char *p = strempty(text->data), *end = p + text->size;

    while ((p = skip_blank(p, end)) < end && tokens.count < limit) {
        const char *next = skip_token(p, end, plain_backslash);

        if ((tokens.count & (tokens.count - 1)) == 0)
            tokens.items = xreallocarray(tokens.items, MAX(2 * tokens.count, 1), sizeof(Token));
        tokens.items[tokens.count++] = (Token){p, (size_t) (next - p)};
        p = next;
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
    char quote = *token->start;
    if (!is_quote(quote))
        return xstrndup(token->start, token->size);

    for (const char *p = token->start + 1; p < token->start + token->size - 1; p++) {
        p += *p == quote || (*p == '\\' && quote != '`' && !tokens->plain_backslash);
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
