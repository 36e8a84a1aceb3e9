# SPDX-License-Identifier: Apache-2.0
"""The memory and CPU that the daemon and the agents use, with one real cluster that has no clients."""

from chaos import observe
from chaos.inspection import kept_on_failure

from .usage import Figures, idle_costs

IDLE_SECONDS = 60
DAEMON_MIB = 17.5  # a guard against regression: about 1 MiB above the figure in docs/performance.md
AGENT_MIB = 16
AGENT_PERCENT = 0.5


def measure(spec: dict, figures: Figures) -> None:
    with kept_on_failure("footprint") as namespace:
        daemon = namespace.daemon()
        cluster = namespace.cluster(**spec).wait_healthy()
        observe.wait_healed(cluster)
        ours, *agents = idle_costs([daemon.pid, *(member.agent_pid for member in cluster.members)], IDLE_SECONDS)

    figures.add("one cluster: the daemon's memory", ours.memory, "MiB", DAEMON_MIB)
    figures.add("one cluster: the daemon's idle CPU", ours.cpu, "%")
    figures.add("an agent's memory, the most of three", max(agent.memory for agent in agents), "MiB", AGENT_MIB)
    figures.add("an agent's idle CPU, the most of three", max(agent.cpu for agent in agents), "%", AGENT_PERCENT)
