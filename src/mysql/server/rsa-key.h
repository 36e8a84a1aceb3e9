/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The RSA key pair with which a client that has no TLS encrypts its password.
 *
 * Every member of a cluster must have the same pair, since a client cannot know which member it will reach.
 * Each derives the pair from the cluster's replication key, which never changes. So there is no further
 * secret to store or mount, and a member needs no daemon to get it. Clients keep the public key, so the
 * derivation must never change. */

#include "lib/base/error.h"

/* Returns both keys in PEM. It searches for primes, which takes about a tenth of a second. */
int rsa_key_derive(const char *secret, char **ret_private, char **ret_public, Error *error);

/* Writes the pair to where mysqld's options expect it, unless this pod already has it. */
int rsa_key_provide(Error *error);
