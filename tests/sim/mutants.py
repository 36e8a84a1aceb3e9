# SPDX-License-Identifier: Apache-2.0
"""Flaws that the simulator has to find, which shows that its checks can fail.

Each mutant is a few substitutions on a copy of src/topology. docs/failover.md lists the promises and the rules.
"""

from typing import NamedTuple


class Mutant(NamedTuple):
    name: str
    edits: list[tuple[str, str, str]]  # the file, text that it has exactly once, and what replaces that
    promises: str = "125"  # the numbers of the promises of which it has to break one; by default those about data


MUTANTS = [
    Mutant("small-quorum", [
        ("record.c", "- record->proven + 1;", "- record->proven;"),
    ]),
    # The voters go on receiving from the old primary while they are counted.
    Mutant("no-fence", [
        ("record.c", "record->state == RECORD_SERVING || record->election == ELECTION_SWITCHOVER", "true"),
    ]),
    # Rule 1: mysqld is stopped cleanly only after its commits have drained.
    Mutant("stop-undrained", [
        ("member/role.c", "if (!takes_writes && access_allows_commits(server->access))",
         "if (!takes_writes && access_allows_commits(server->access) && !is_stopping(member))"),
    ]),
    # Rule 2: a report names the epoch that its agent has finished acting on...
    Mutant("answer-early", [
        ("member/member.c", "member->acted == stored->record.epoch ? member->acted : 0", "stored->record.epoch"),
    ]),
    # ...and only the current epoch counts.
    Mutant("count-old-answers", [
        ("election/member-sets.c", "report->epoch == record->epoch && record_equal(&report->record, record)",
         "report->epoch > 0 && report->record.state == record->state"),
    ]),
    # Rule 3: a member takes a new server UUID whenever it rewinds or is cloned.
    Mutant("same-uuid", [
        ("member/role.c", "memcpy(next->uuid, member->spare_uuid, sizeof(next->uuid));", ""),
    ]),
    # Rule 4: an agent with no stored epoch obeys only a record that names its volume.
    Mutant("any-volume", [
        ("member/member.c", "streq(record->members[member->ordinal].volume, member->stored.volume)",
         "record->members[member->ordinal].membership != MEMBERSHIP_NONE"),
    ]),
    # Rule 5: the candidate executes the target, and not just what it now holds.
    Mutant("no-target", [
        ("election/election.c", "gtid_set_contains(&member_sets_report(sets, member)->executed, &sets->record->target)",
         "true"),
        ("election/election.c", "!member_sets_holding(sets, candidate, &record->target)", "false"),
    ]),
    # Rule 6: a primary restarts when its commits and a clone wait for each other.
    Mutant("clone-deadlock", [
        ("member/role.c", "member->failures.deadlocked && access_allows_commits(server->access)", "false"),
    ], promises="3"),
    # A lost record is recovered only over the very volumes that it names.
    Mutant("recover-any-volume", [
        ("election/decide.c", "missing = named & ~recovered->enrolled;", "missing = named & ~recovered->reporting;"),
    ]),
    # Failure detection: a replica declares a primary lost that it no longer hears.
    Mutant("never-silent", [
        ("member/failure-detector.c", "return nothing_heard && asked_in_vain;", "return false;"),
    ], promises="3"),
    # A primary reports that it lacks acknowledgements, so that writes go on if durability is Preferred.
    Mutant("never-starved", [
        ("member/failure-detector.c", ".starved = primary_is_starved(member, evidence),", ".starved = false,"),
    ], promises="3"),
    # A primary that has crashed resumes its role with no daemon, once enough voters confirm its record.
    Mutant("needs-daemon", [
        ("member/failure-detector.c", " || evidence->confirming_voters >= member->stored.record.acks", ""),
    ], promises="4"),

    # ---- A standby
    Mutant("standby-opens", [
        ("member/role.c", "    if (member_is_standby_primary(member))\n", "    if (false)\n"),
        ("member/role.c", "stays_primary && !member_is_standby_primary(member);", "stays_primary;"),
    ]),
    # A seed may have no GTIDs, so the other members get it by a clone...
    Mutant("unseeded-founders", [
        ("election/decide.c", "sets->input->has_upstream ? MEMBER_BIT(0) : sets->wanted", "sets->wanted"),
    ]),
    # ...and an empty member cannot be promoted.
    Mutant("promote-unseeded", [
        ("election/request.c", "!(with_data & bit) && sets->record->standby != STANDBY_NONE", "false"),
    ]),
    # A standby's failover: the upstream's GTIDs are no sign of divergence...
    Mutant("upstream-is-foreign", [
        ("election/member-sets.c", "!record_admits(record, report->uuid, &report->held)",
         "!record_in_lineage(record, &report->held)"),
    ], promises="3"),
    # ...a member that is ahead of the new primary waits...
    Mutant("follow-from-ahead", [
        ("member/role.c", "record->state != RECORD_SYNCING && !record_is_standby(record)",
         "record->state != RECORD_SYNCING"),
    ], promises="3"),
    # ...and is cloned once the primary has gone another way.
    Mutant("never-forked", [
        ("member/member.c", "record_is_standby(record) && has_forked_from_source(member, &held)", "false"),
    ], promises="3"),
    # Only the primary has the upstream's channel, though a clone brings it along.
    Mutant("keep-channel", [
        ("member/role.c", "member_is_leaving_upstream(member)", "false"),
    ]),
    # A former primary first applies what it has received.
    Mutant("discard-received", [
        ("member/upstream.c", "if (!record_is_standby(&member->stored.record))", "if (true)"),
    ], promises="5"),
    # The upstream need not have what the standby's own members have logged.
    Mutant("local-diverges", [
        ("member/upstream.c", "gtid_set_remove(ret, &record->local);", ""),
    ], promises="3"),
    # Nor is a member ahead for holding such a GTID of a former primary.
    Mutant("local-is-ahead", [
        ("member/role.c", "gtid_set_remove(&held, &record->local);", ""),
    ], promises="3"),
    # An upstream that fails over is followed only if it has all that the standby has...
    Mutant("follow-diverged", [
        ("member/upstream.c", "    if (set.count > 0)\n", "    if (false)\n"),
    ]),
    # ...also if it does so between the look and the receiver's start.
    Mutant("follow-unchecked", [
        ("member/upstream.c", "moved || unchecked ||", "moved ||"),
    ]),

    # ---- A cutover waits for an upstream that is read-only...
    Mutant("cut-writable", [
        ("member/upstream.c", "if (!upstream->read_only)", "if (false)"),
        ("member/upstream.c", "if (!upstream->steady)", "if (false)"),
    ]),
    # ...and not just for the moment of an election...
    Mutant("cut-unsteady", [
        ("member/upstream.c", "if (!upstream->steady)", "if (false)"),
    ]),
    # ...nor as a replica...
    Mutant("cut-from-replica", [
        ("member/upstream.c", "if (upstream->replicates)", "if (false)"),
    ]),
    # ...nor by a look from before the request...
    Mutant("cut-by-old-look", [
        ("member/upstream.c", "upstream->epoch != member->stored.record.epoch", "upstream->epoch == 0"),
    ]),
    # ...and for what it has yet to apply after a failover of its own.
    Mutant("cut-before-relay", [
        ("member/upstream.c", "!gtid_set_contains(&member->server.executed, &upstream->held)", "false"),
    ]),
    # A cutover that races a failover checks again with the next primary.
    Mutant("cut-through-failover", [
        ("election/election.c", "next->standby = STANDBY_CHECKING;", ";"),
    ], promises="1"),
    # A cutover that has been deleted does not open the cluster.
    Mutant("cut-abandoned", [
        ("election/election.c", " && streq(sets->input->request.id, record->operation))", ")"),
    ]),
    # The upstream's accounts are confined before the primary opens.
    Mutant("open-unconfined", [
        ("member/role.c", "member->confining_accounts ? STEP_IDLE : STEP_OPEN", "STEP_OPEN"),
    ]),
    # A demotion drains the primary before the cluster is a standby.
    Mutant("demote-at-once", [
        ("election/request.c", "->standby = STANDBY_ENTERING;",
         "->standby = STANDBY_FOLLOWING, decision->record.state = RECORD_SERVING;"),
    ]),
]
