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
        ("member/role.c", "if (!stays_primary && access_allows_commits(server->access))",
         "if (!stays_primary && access_allows_commits(server->access) && !is_stopping(member))"),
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
]
