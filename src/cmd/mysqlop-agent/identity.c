/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/identity.h"

#include "cmd/mysqlop-agent/dns.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "mysql/server/paths.h"
#include "protocol/agent.h"

int identity_read(Identity *identity, Error *error) {
    const char *name = getenv(AGENT_ENV_MEMBER), *domain = getenv(AGENT_ENV_PEER_DOMAIN);
    const char *dash = name ? strrchr(name, '-') : NULL;
    uint64_t ordinal;

    if (!dash || text_to_u64(dash + 1, &ordinal) < 0 || ordinal >= MEMBERS_MAX || isempty(domain))
        return error_set(error, -EINVAL,
                         AGENT_ENV_MEMBER " and " AGENT_ENV_PEER_DOMAIN " do not name a member");

    identity->ordinal = (int) ordinal;
    identity->cluster = xstrndup(name, (size_t) (dash - name));
    identity->peer_domain = xstrdup(domain);
    identity->dns_domain = dns_read_cluster_domain(domain);

    int r = dns_resolve(strempty(getenv(AGENT_ENV_ADDRESS)), identity->address, error);
    if (r < 0)
        return r;

    r = file_read(PATH_REPLICATION_KEY, AGENT_MESSAGE_MAX, &identity->replication_key, NULL);
    if (r < 0)
        return error_wrap(error, r, "cannot read " PATH_REPLICATION_KEY);
    return 0;
}

void identity_done(Identity *identity) {
    free(identity->cluster);
    free(identity->peer_domain);
    free(identity->dns_domain);
    free(identity->replication_key);
    *identity = (Identity){};
}

char *identity_peer_name(const Identity *identity, int member) {
    return xasprintf("%s-%d.%s", identity->cluster, member, identity->peer_domain);
}
