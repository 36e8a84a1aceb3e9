# SPDX-License-Identifier: Apache-2.0
"""Hits a cluster of three with random faults while clients write, and checks that it loses nothing and heals.

At the end it restores the cluster's backups to the latest point and to three random times, and compares each with the
clients' log. It powers nodes off, so nothing else should use the lab meanwhile. Where the lab has its control
plane on nodes, a daemon runs on each of those, and a fault of a node takes both along.
"""

import argparse
import random

from harness import lab

from .campaign import Campaign, Summary
from .inspection import kept_on_failure
from .kinds import FAULTS, FAULTS_WITH_ROUTER, one_of_each, schedule


def main() -> int:
    names = list(FAULTS_WITH_ROUTER)
    parser = argparse.ArgumentParser(prog="tests/chaos/run", description=__doc__)
    parser.add_argument("--faults", type=int, default=200, metavar="COUNT", help="how many (default: 200)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6),
                        help="chooses the faults, but cannot repeat their timing (default: random)")
    parser.add_argument("--only", action="append", choices=names, metavar="KIND",
                        help=f"only this kind; may be repeated: {', '.join(names)}")
    parser.add_argument("--each", action="store_true",
                        help="in place of random faults, inject each kind once, in order, and let the cluster heal")
    parser.add_argument("--router", action="store_true",
                        help="give the cluster routers, and add the faults that hit those")
    options = parser.parse_args()
    if options.faults < 1:
        parser.error("--faults must be at least 1")

    possible = names if options.router else list(FAULTS)
    kinds = options.only or possible
    if impossible := [kind for kind in kinds if kind not in possible]:
        parser.error(f"--only {impossible[0]} needs --router")
    if options.each:
        injections = one_of_each(options.seed, kinds)
    else:
        injections = schedule(options.seed, options.faults, kinds)
    print(f"{len(injections)} faults from seed {options.seed}, with the control plane on {lab.SITE}"
          f"{', and with routers' if options.router else ''}")
    summary = Summary()
    try:
        with kept_on_failure("chaos") as namespace:
            Campaign(namespace, summary, options.router).run(injections, options.seed)
    except AssertionError as error:
        print(f"\n{summary}\n\nFAILED with seed {options.seed}: {error}")
        return 1
    except Exception:
        print(f"\n{summary}\n\nFAILED with seed {options.seed}:")
        raise
    print(f"\n{summary}\n\nEvery acknowledged write is there, the members hold the same data, all is Healthy, "
          "and each restore matches the log.")
    return 0


raise SystemExit(main())
