# SPDX-License-Identifier: Apache-2.0
"""The benchmarks behind docs/performance.md. `tests/bench/run` is the command, and __main__.py lists the scenarios.

With real MySQL pods in the lab:

    faults.py          the faults
    gaps.py            how long each fault stops writes, for default clients and for clients with short time-outs
    pools/             the same for real connection pools
    sites.py           the same where the control plane fails too
    group.py           the same for Group Replication, for comparison
    bulk.py            "calm": heavy load must not cause a failover
    backup.py          backup, restore, and the lag of the binlog archive
    footprint.py       memory and CPU of the daemon and the agents, with one cluster
    throughput.py      "sysbench": what mysqlop costs in transactions a second
    router_cost.py     the router's memory, its throughput against HAProxy's, and its connections; it uses echo.py

One machine cannot run thousands of mysqld, so the scenarios with many clusters use a fleet. That is a set of
MySQLClusters on an API server of their own, whose pods exist only as API objects and whose agents are stand-ins:

    control_plane.py   that API server
    standin.py         the stand-in agents
    fleet.py           the clusters, and the part that Kubernetes' controllers would play
    scale.py           the daemon's memory, CPU, latency and API writes with a fleet
    soak.py            whether the daemon leaks while a fleet keeps changing
    crowd.py           whether a fleet slows down a real cluster's failover; it uses api_proxy.py

rounds.py repeats a scenario, and node.py puts its clients on a node. results.py and usage.py compare the measurements
with their targets, and print the tables. `fetch` gets the programs that are not the lab's own.
"""
