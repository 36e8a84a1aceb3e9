/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A member of a cluster is known by the ordinal of its pod, as an int: my-db-2 is member 2. A MemberSet has
 * one bit for each ordinal, so & is an intersection, | a union, and & ~ a difference. */

#define MEMBERS_MAX 9
#define MEMBER_NONE (-1)

typedef unsigned MemberSet;

/* The set with this one member, or the empty set for MEMBER_NONE. */
#define MEMBER_BIT(member) ((member) >= 0 ? 1U << (member) : 0U)
#define MEMBERS_ALL ((1U << MEMBERS_MAX) - 1)

#define MEMBER_FOREACH(member, set)                      \
    for (int member = 0; member < MEMBERS_MAX; member++) \
        if ((set) & (1U << member))

static inline unsigned member_count(MemberSet set) {
    return (unsigned) __builtin_popcount(set);
}
