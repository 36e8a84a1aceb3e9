/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Shows the text in the user's pager, and returns when that ends. Fails if there is no pager to start. */
int pager_show(const char *text);
