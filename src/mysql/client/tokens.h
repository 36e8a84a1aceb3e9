/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The words of one SQL statement, to look at and to replace. Comments are skipped, but for what is inside
 * those that have a version. */

#include "lib/base/buffer.h"

typedef struct Token {
    const char *start;
    size_t size;
    char *replacement;
} Token;

typedef struct Tokens {
    const Buffer *text; /* must outlive them */
    Token *items;
    size_t count;
    bool plain_backslash;
} Tokens;

/* Reads at most so many. */
Tokens tokens_read(const Buffer *text, bool plain_backslash, size_t limit);
void tokens_done(Tokens *tokens);
#define _cleanup_tokens_ _cleanup_(tokens_done)

/* All of these take an index beyond the end. Words are compared without case, and never match quoted text. */
bool token_is(const Tokens *tokens, size_t index, const char *word);
bool token_is_any(const Tokens *tokens, size_t index, const char *const *words);
bool token_is_string(const Tokens *tokens, size_t index);

/* A copy without the quotes, or NULL. */
char *token_text(const Tokens *tokens, size_t index);

/* Puts the text in the place of the first, and nothing in that of the others up to the last. */
void tokens_replace(Tokens *tokens, size_t first, size_t last, const char *text);

/* The statement with its replacements. */
void tokens_write(const Tokens *tokens, Buffer *out);
