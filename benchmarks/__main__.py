"""`python -m benchmarks [topic ...] [--quick]` prints Markdown tables."""

import argparse
import importlib

from benchmarks.harness import machine
from scorecard_db.errors import suggest

TOPICS = ("fit", "accuracy", "selection", "scoring", "validation", "editing", "boosting", "scale", "features")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "topics",
        nargs="*",
        metavar="topic",
        help=f"{', '.join(TOPICS)}, or one part, such as scale.postgres; all by default",
    )
    parser.add_argument("--quick", action="store_true", help="small inputs, to see that it runs")
    arguments = parser.parse_args()
    runs = []
    for name in arguments.topics or TOPICS:
        topic, _, part = name.partition(".")
        if topic not in TOPICS:
            parser.error(f"there is no topic {topic!r}. {suggest(topic, TOPICS)}")
        module = importlib.import_module(f"benchmarks.{topic}")
        parts = getattr(module, "PARTS", {})
        if part and part not in parts:
            parser.error(f"{topic} has no part {part!r}. {suggest(part, parts) if parts else 'It runs whole.'}")
        runs.append((name, parts[part] if part else module.run))
    print(machine())
    for name, run in runs:
        print(f"\n## {name.capitalize()}", flush=True)
        run(quick=arguments.quick)


if __name__ == "__main__":
    main()
