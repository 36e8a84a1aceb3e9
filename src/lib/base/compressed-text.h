/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Text that is kept in little memory, by compressing it against a model: a text that it resembles. */

typedef struct Squeezed Squeezed;

/* Without a model it is merely copied. The model must outlive the result, which goes by free(). */
Squeezed *squeezed_new(const char *text, const char *model);

/* The text, which belongs to the caller. NULL for NULL. */
char *squeezed_text(const Squeezed *squeezed);
