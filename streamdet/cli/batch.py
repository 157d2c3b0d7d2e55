"""`streamdet batch`."""

import sys
from collections import Counter
from contextlib import closing
from typing import Any

import click

from streamdet.cli import common


@click.command("batch")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--out", metavar="FOLDER", required=True, help="Where the event files and index.csv go.")
@click.option("--cluster", metavar="ADDRESS", help="A Dask scheduler, whose workers see the same paths.")
@click.option("--workers", type=int, metavar="N", help="Cores to use here. The default is all.")
@common.target_options
@common.scan_options
@common.span_options
@common.config_option
@common.switch("overwrite", "Search every video again, and replace files that batch did not write.")
@common.quiet_option
def command(paths: tuple[str, ...], out: str, cluster: str | None, **flags: Any) -> None:
    """Search many videos, and write an event file for each.

    A PATH is a video, or a folder with videos anywhere below it. Run it again to go on: what was finished from the same
    source with the same settings is skipped. The exit status is 1 if any video failed.
    """
    from tqdm import tqdm

    from streamdet.batch import Batch
    from streamdet.source import public_name

    settings = common.settings_from(flags)
    batch, counts = Batch(paths, out, settings), Counter[str]()
    sizes = {public_name(task.source): task.size for task in batch.todo}
    layout, searched = "{percentage:3.0f}% {bar} {remaining} left{postfix}", 0
    with common.stop_on_signal() as stop:
        with (
            tqdm(total=sum(sizes.values()), bar_format=layout, leave=False, disable=settings.quiet or None) as bar,
            closing(batch.run(cluster=cluster, stop=stop)) as outcomes,
        ):
            for outcome in outcomes:
                counts[outcome.status] += 1
                searched += outcome.source in sizes
                bar.set_postfix_str(f"{searched} of {len(sizes)} videos", refresh=False)
                bar.update(sizes.get(outcome.source, 0))
                if outcome.problem:
                    common.say(f"Error: {outcome.problem}")
                elif bar.disable and not settings.quiet:
                    common.say(f"[{searched}/{len(sizes)}] {outcome.source}")
        if not settings.quiet:
            totals = {"done": counts["done"], "skipped": len(batch.skipped), **counts, "left": len(sizes) - searched}
            common.say(", ".join(f"{n} {name}" for name, n in totals.items() if n) + f". The index is {batch.index}")
    if counts["failed"] or counts["incomplete"]:
        sys.exit(1)
