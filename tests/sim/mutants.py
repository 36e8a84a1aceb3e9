# SPDX-License-Identifier: Apache-2.0
"""Flaws that the simulator has to find. Each is a few substitutions on a copy of src/topology."""

from typing import NamedTuple


class Mutant(NamedTuple):
    name: str
    edits: list[tuple[str, str, str]]  # the file, text that it has exactly once, and what replaces that
    promises: str = "125"  # of which it has to break one; by default those that cost data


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
        ("member/role.c", "if (!leads && gate_commits(server->gate))",
         "if (!leads && gate_commits(server->gate) && !is_stopping(member))"),
    ]),
    # Rule 2: a report names the epoch that its agent has finished acting on...
    Mutant("answer-early", [
        ("member/member.c", "member->acted == memory->record.epoch ? member->acted : 0", "memory->record.epoch"),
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
        ("member/member.c", "streq(record->seats[member->ordinal].volume, member->memory.volume)",
         "record->seats[member->ordinal].standing != STANDING_NONE"),
    ]),
    # Rule 5: the candidate executes the target, and not just what it now holds.
    Mutant("no-target", [
        ("election/election.c", "gtid_set_contains(&survey_report(survey, member)->executed, &survey->record->target)",
         "true"),
        ("election/election.c", "!survey_holders(survey, candidate, &record->target)", "false"),
    ]),
    # Rule 6: a primary restarts when its commits and a clone wait for each other.
    Mutant("clone-deadlock", [
        ("member/role.c", "member->deadlocked && gate_commits(server->gate)", "false"),
    ], promises="3"),
]
