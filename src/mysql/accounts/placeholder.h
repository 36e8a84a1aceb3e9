/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A placeholder is an account that `mysqlopctl import` creates for the DEFINER of a view, routine, trigger or
 * event, because the dump does not bring the account along. It is locked, and has privileges on the imported
 * databases only. When a MySQLUser of the same name is applied later, the agent takes the placeholder over.
 *
 * The accounts that a dump does bring have only the second attribute, while they wait for a password.
 *
 * The import (cmd/mysqlopctl/import/definers.h) and the agent (desired.h) recognise a placeholder by the two
 * user attributes below, which CREATE USER ... ATTRIBUTE stores in mysql.user. */

#include <stdbool.h>

/* The account is a placeholder. A MySQLUser that names its exact user and host removes this attribute. */
#define ATTRIBUTE_PLACEHOLDER "mysqlopDefiner"

/* The import has locked the account, or the agent has (retire.h). A MySQLUser of that name removes this
 * attribute and the lock. */
#define ATTRIBUTE_PLACEHOLDER_LOCK "mysqlopLocked"

/* Whether MySQL could pick an account with this host part for a TCP connection. Members do not resolve host
 * names, so only IP addresses and patterns of them can match. */
bool host_matches_addresses(const char *host);
