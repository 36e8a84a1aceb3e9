/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Keeps mysqld's settings (its options, as a JSON object), so that a bad setting never takes a member down.
 *
 * The first settings come with the pod's environment, and later ones with the daemon's desired state. Each
 * set moves through three stages:
 *
 *   wanted    It has arrived.
 *   accepted  mysqld has validated it. It is stored on the volume, and used for the next start.
 *   proven    mysqld has run with it: it has started with it, or has had it applied with SET GLOBAL.
 *
 * If mysqld refuses the wanted settings, or does not start with them, the member goes on with the proven
 * ones, and reports the refusal. The accepted and the proven settings are kept in mysqlop/settings.json. */

#include "cmd/mysqlop-agent/identity.h"
#include "lib/base/worker.h"
#include "protocol/desired-state.h"
#include "topology/member/member.h"

typedef struct ConfigManager ConfigManager;

/* What has come of the settings that were last worked on, for the member's report. */
typedef struct SettingsStatus {
    SettingsState state;
    char *digest;  /* the daemon's name for those settings; NULL if they are the pod's own */
    char *refusal; /* why mysqld does not accept them, or NULL */
} SettingsStatus;

int config_manager_new(WorkerGroup *workers, const Identity *identity, ConfigManager **ret, Error *error);
void config_manager_free(ConfigManager *manager);

/* Takes the settings out of a desired state, if they are new and meant for this pod. */
void config_manager_offer(ConfigManager *manager, const DesiredState *desired);

/* mysqld is being started with config_manager_settings(). */
void config_manager_note_start(ConfigManager *manager);

/* `failure` is NULL if mysqld has come up, or else the error with which it has exited. */
void config_manager_note_start_result(ConfigManager *manager, const char *failure);

/* Starts to check, store and apply the settings, if anything has changed or a retry is due. */
void config_manager_update(ConfigManager *manager, usec_t now, const Member *member, const char *password);

/* The settings for the next start, or NULL while mysqld has accepted none. They stay the manager's. */
Json *config_manager_settings(const ConfigManager *manager);

/* Whether there are such settings, and no work is pending that could change them. */
bool config_manager_allows_start(const ConfigManager *manager);

/* Why there are no settings to start mysqld with. NULL if there are, or if the first check has not ended. */
const char *config_manager_fault(const ConfigManager *manager);

const SettingsStatus *config_manager_status(const ConfigManager *manager);
