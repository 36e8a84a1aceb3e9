# SPDX-License-Identifier: Apache-2.0
"""The times of the scenarios with a real cluster, their targets, and the table that shows both."""

from statistics import median

# For each scenario: the title of its row, and the target for its median in seconds.
ROWS = {
    "create": ("three members Ready after apply", 30),
    "power-off": ("primary's node powered off", 3),
    "kill": ("mysqld killed", 1.5),
    "switchover": ("switchover", 1),
    "drain": ("primary's node drained", 1),
    "power-off-leader": ("node powered off together with the leading daemon", 8),
    "rejoin": ("old primary's container started, until it is a voter again, with no clone", 10),
    "group-replication": ("Group Replication: primary's node powered off", None),
}


class Results:
    def __init__(self) -> None:
        self._rounds: dict[str, list[float]] = {}
        self._calm: list[tuple[str, bool]] = []

    def add(self, name: str, seconds: float) -> None:
        rounds = self._rounds.setdefault(name, [])
        rounds.append(seconds)
        print(f"{name:<18} round {len(rounds):2}: {seconds:6.2f} s")

    def add_calm(self, load: str, calm: bool) -> None:
        """Records a load of the scenario "calm". `calm` is true if the load caused no failover."""
        self._calm.append((load, calm))
        print(f"{'calm':<18} {load}: {'no failover' if calm else 'A NEEDLESS FAILOVER'}")

    def _met(self, name: str) -> bool:
        target = ROWS[name][1]
        return target is None or median(self._rounds[name]) <= target

    @property
    def met(self) -> bool:
        return all(map(self._met, self._rounds)) and all(calm for _, calm in self._calm)

    def __str__(self) -> str:
        lines = []
        if self._rounds:
            lines += ["", "| Scenario | Rounds | Median | Worst | Median at most | Met |", "|---|--:|--:|--:|--:|---|"]
        for name, (title, target) in ROWS.items():
            if rounds := self._rounds.get(name):
                verdict = f"{target} s | {'yes' if self._met(name) else 'NO'}" if target else "|"
                lines.append(f"| {title} | {len(rounds)} | {median(rounds):.2f} s | {max(rounds):.2f} s | {verdict} |")
        if self._calm:
            lines += ["", "| Load | Needless failover |", "|---|---|"]
            lines += [f"| {load} | {'none' if calm else 'YES'} |" for load, calm in self._calm]
        return "\n".join(lines)
