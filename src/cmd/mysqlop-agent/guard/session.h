/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the guard asks mysqld about a session. In a stored program, the privileges are those that it runs
 * with. */

#include "cmd/mysqlop-agent/guard/mysqld.h"

typedef struct SecurityService SecurityService;
typedef struct RegistryService RegistryService;

/* mysqld looks these two up by name, checks the version in them, and replaces it by the service. */
extern const SecurityService *security_context_service;
extern const RegistryService *plugin_registry_service;

int session_services_acquire(void);
void session_services_release(void);

/* Whether it has SUPER, as the agent and mysqld's own threads do and no client can. */
bool session_is_trusted(Session *session);

/* The account whose privileges it has. The texts are borrowed. */
void session_account(Session *session, const char **ret_user, const char **ret_host);

/* Whether it is another member's, or a backup pod's. */
bool session_is_member(Session *session);

/* Returns whether its current database is `mysql`, or -EOPNOTSUPP if this mysqld does not say. */
int session_uses_system_database(Session *session);

/* Whether MySQL would let it manage accounts only because it may write to all databases, `mysql` among them,
 * and not because it has CREATE USER. */
bool session_manages_accounts_by_writing(Session *session);

/* Sends the client this error in place of the result. Returns what an audit handler returns for that. */
int session_refuse(unsigned number, const char *message);
