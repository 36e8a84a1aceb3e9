/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* One SQL statement as an array of tokens, for code that recognises statements by their words and rewrites
 * some of those. Whitespace and comments yield no tokens, but the SQL inside an executable comment does
 * (scanner.h). Replacing a token leaves the rest of the text, comments included, byte for byte as it was. */

#include "lib/base/buffer.h"
#include "mysql/client/scanner.h"

typedef struct Token {
    SqlTokenKind kind;
    const char *start; /* in the statement's text */
    size_t size;
    char *replacement; /* NULL to keep the token */
} Token;

typedef struct Tokens {
    const Buffer *text; /* borrowed, and must outlive the tokens */
    Token *items;
    size_t count;
    bool no_backslash_escapes;
} Tokens;

/* Reads the first `limit` tokens of the statement, or all if it has fewer. */
Tokens tokens_read(const Buffer *text, bool no_backslash_escapes, size_t limit);
void tokens_done(Tokens *tokens);
#define _cleanup_tokens_ _cleanup_(tokens_done)

/* All three return false for an index beyond the end. A word is compared without regard to case, and never
 * matches quoted text. Only single quotes count as a string, since ANSI_QUOTES makes "text" a name. */
bool token_is(const Tokens *tokens, size_t index, const char *word);
bool token_is_any(const Tokens *tokens, size_t index, const char *const *words);
bool token_is_string(const Tokens *tokens, size_t index);

/* Returns the index behind the token, or behind its closing parenthesis if the token opens one. */
size_t tokens_skip(const Tokens *tokens, size_t index);

/* A copy of the token without its quotes and escapes, or NULL for an index beyond the end. */
char *token_text(const Tokens *tokens, size_t index);

/* Appends the same to `out`, for a string that may contain NULs. */
void token_append_text(const Tokens *tokens, size_t index, Buffer *out);

/* Appends the bytes of the literal at *index, and moves that behind it: a string, perhaps with a character
 * set in front as in _binary 'a', or 0x61 or X'61'. Returns false for anything else. */
bool tokens_read_bytes(const Tokens *tokens, size_t *index, Buffer *out);

/* Reads the host of an account. Without quotes, a host such as 10.0.0.1 is several tokens, and *index is left
 * at the last of them. */
char *tokens_read_host(const Tokens *tokens, size_t *index);

/* The byte that `c` stands for behind a backslash. */
char sql_unescape(char c);

/* Replaces the tokens from `first` to `last`, inclusive, by the text. What lies between them stays. */
void tokens_replace(Tokens *tokens, size_t first, size_t last, const char *text);

/* Appends the statement, with its replacements, to `out`. */
void tokens_write(const Tokens *tokens, Buffer *out);
