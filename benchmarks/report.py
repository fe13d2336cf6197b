"""python -m benchmarks.report planted|scale|picture: what `worker report` finds in real reviews, and what it costs."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import redirect_stderr
from dataclasses import replace
from datetime import date
from io import StringIO
from pathlib import Path

import click
import numpy as np
import pyarrow as pa
import pyarrow.csv as pa_csv
import pyarrow.parquet as pq
from PIL import Image

from benchmarks.harness import isolated
from benchmarks.reviews import stream
from sentiq_db.columns.breakdown import Wanted
from sentiq_db.files import open_reviews
from sentiq_worker.core.models import open_scorer
from sentiq_worker.report.build import analyze
from sentiq_worker.report.reading.collect import collect
from sentiq_worker.report.reading.sources import file_source
from sentiq_worker.report.reading.spool import Spool
from sentiq_worker.report.reviews import score_reviews

FIRST_DAY, RISE_DAY, DAYS = date(2025, 1, 1), date(2025, 10, 1), 365
PRODUCTS, BAD_PRODUCT = 20, "product 7"
# For each set: the word that the report must find, and the ways in which the new complaint is written.
COMPLAINTS = {
    "apps-android": ("widget", ["The widget freezes.", "Now my widget freezes all day", "widget freezes, no fix yet"]),
    "reviews/en-officeapps-googleplay": ("fingerprint", ["Fingerprint unlock fails.", "The fingerprint is ignored."]),
    "reviews/en-fastfood-googlemaps": ("wasp", ["Wasps all over the terrace.", "There was a wasp in my drink."]),
    "amazon-products": ("hinge", ["The hinge snapped.", "One hinge snapped off in a day.", "Its hinges are loose."]),
    "reviews/es-hotels-cuba": ("andamio", ["Un andamio tapaba la ventana.", "Había andamios por todas partes."]),
    "reviews/tr-products-eticaret": ("menteşe", ["Menteşe kırıldı.", "İlk gün menteşe koptu.", "Menteşe gevşek."]),
    "zh-hotels": ("门禁", ["门禁卡老是失灵。", "半夜门禁卡又失灵了。", "门禁卡刷不开。"]),
}

data_option = click.option("--data", type=click.Path(exists=True, path_type=Path), default="../shared/data")


def plant(data: Path, name: str, rows: int, seed: int) -> pa.Table:
    """Real reviews with made-up dates and products. People's own labels say which reviews are negative.

    A quarter are negative. The last three months add 12 points to that, and one product adds 25. The new complaint is
    added to one in seven of the last three months' negative reviews, which is about 1.4% of all reviews.
    """
    rng, table = np.random.default_rng(seed), pq.read_table(data / f"{name}.parquet", columns=["text", "label"])
    days, products = (
        rng.integers(DAYS, size=rows),
        np.char.add("product ", rng.integers(PRODUCTS, size=rows).astype(str)),
    )
    late = days >= (RISE_DAY - FIRST_DAY).days
    negative = rng.random(rows) < 0.25 + 0.12 * late + 0.25 * (products == BAD_PRODUCT)
    is_negative = np.char.startswith(np.array(table["label"], str), "neg")
    picks = np.zeros(rows, int)
    for side in (True, False):  # a review is used twice only if the set has too few
        picks[negative == side] = np.resize(
            rng.permutation(np.flatnonzero(is_negative == side)), (negative == side).sum()
        )
    texts = table["text"].take(picks).to_pylist()
    for row in np.flatnonzero(negative & late & (rng.random(rows) < 1 / 7)):
        texts[row] += " " + rng.choice(COMPLAINTS[name][1])
    return pa.table({"date": np.datetime64(FIRST_DAY) + days, "product": products, "text": texts})


def found(report, word: str) -> dict[str, bool]:
    change, group, phrase = next(iter(report.trend.changes), None), report.groups[0], report.phrases[0]
    return {
        "rise": bool(change and change.direction == "rise" and abs((change.since - RISE_DAY).days) <= 31),
        "product": group.name == BAD_PRODUCT and group.verdict == "worse",
        "complaint": word in phrase.phrase.lower(),
        "marked as rising": word in phrase.phrase.lower() and phrase.rise is not None,
    }


def claims(report) -> bool:
    rises = [each.rise for each in [*report.phrases, *(report.topics or [])]]
    return any([*report.trend.changes, *(group.verdict for group in report.groups), *rises])


def usual_test_claims(report) -> bool:
    """The peer: a period or a group is reported if its 95% interval leaves out the overall share."""
    overall = report.labels["negative"].share
    return any(
        not each.negative.low <= overall <= each.negative.high for each in [*report.trend.periods, *report.groups]
    )


@click.group()
def main() -> None:
    pass


@main.command()
@data_option
@click.option("--rows", default=5000)
@click.option("--seeds", default=5)
@click.option("--shuffles", default=6, help="For each seed.")
@click.option("--set", "names", multiple=True, type=click.Choice(list(COMPLAINTS)), default=list(COMPLAINTS))
def planted(data: Path, rows: int, seeds: int, shuffles: int, names: tuple[str, ...]) -> None:
    """How often each planted finding comes first, and how often shuffled dates and groups give a claim."""
    scorer = open_scorer("transformer", "none", None, None, topics=True)[0]
    click.echo("| Reviews | Rise | Product | Complaint | Marked as rising | False claims | With plain 95% intervals |")
    click.echo("|---|--:|--:|--:|--:|--:|--:|")
    for name in names:
        hits, false = Counter(), Counter(ours=0, peer=0)
        for seed in range(seeds):
            with (
                tempfile.TemporaryDirectory() as scratch,
                tempfile.TemporaryFile() as file,
                redirect_stderr(StringIO()),
            ):
                pq.write_table(plant(data, name, rows, seed), path := Path(scratch) / "planted.parquet")
                collected = collect([file_source(open_reviews(path), Wanted())], spool := Spool(file), Wanted(), None)
                reviews, rng = score_reviews(scorer, collected, spool), np.random.default_rng(seed)
                hits.update(
                    {
                        key: int(hit)
                        for key, hit in found(analyze(reviews, collected, [], ""), COMPLAINTS[name][0]).items()
                    }
                )
                for _ in range(shuffles):
                    shuffled = reviews.rows.copy()
                    for column in ("day", "group"):
                        shuffled[column] = rng.permutation(shuffled[column])
                    report = analyze(replace(reviews, rows=shuffled), collected, [], "")
                    false.update(ours=int(claims(report)), peer=int(usual_test_claims(report)))
        cells = [f"{count} of {seeds}" for count in hits.values()]
        cells += [f"{count} of {seeds * shuffles}" for count in false.values()]
        click.echo(f"| {Path(name).name} | {' | '.join(cells)} |")


def run_command(*arguments: object) -> tuple[float, float, str]:
    """Seconds from start to exit, peak megabytes and the output."""
    start, command = time.perf_counter(), [sys.executable, "-m", "sentiq_worker", *map(str, arguments)]
    output = subprocess.run(command, capture_output=True, check=True, text=True).stdout
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024, output


@main.command()
@data_option
@click.option("--rows", "sizes", multiple=True, type=int, default=(100_000, 1_000_000))
@click.option("--length", "lengths", multiple=True, type=click.Choice(["short", "long"]), default=("short", "long"))
def scale(data: Path, sizes: tuple[int, ...], lengths: tuple[str, ...]) -> None:
    """The whole command's time and memory, beside `worker score` on the same file."""
    click.echo("| Reviews | `worker report` | `worker score --topics` | Ratio of times |\n|---|--:|--:|--:|")
    for length, rows in ((length, rows) for length in lengths for rows in sizes):
        with tempfile.TemporaryDirectory() as scratch:
            rng, folder = np.random.default_rng(0), Path(scratch)
            columns = {
                "review_id": np.arange(rows),
                "date": (np.datetime64(FIRST_DAY, "s") + rng.integers(DAYS * 86400, size=rows)).astype(str),
                "product": np.char.add("product ", rng.integers(1000, size=rows).astype(str)),
                "stars": rng.integers(1, 6, size=rows),
                "text": pa.array(stream(data, length, rows), pa.large_string()),
            }
            pa_csv.write_csv(pa.table(columns), path := folder / "reviews.csv")
            del columns
            ours = isolated(run_command, "report", path, "--json", "--out", folder / "report.html")
            peer = isolated(run_command, "score", path, "--topics", "--db", f"sqlite:///{folder}/labels.db")
        assert json.loads(ours[2])["counts"]["read"] == rows
        costs = " | ".join(f"{seconds:.1f} s, {megabytes:,.0f} MB" for seconds, megabytes, _ in (ours, peer))
        click.echo(f"| {rows:,} {length} | {costs} | {ours[0] / peer[0]:.2f} |")


@main.command()
def picture() -> None:
    """Takes docs/report.png from the example file."""
    root, width, height = Path(__file__).parents[1], 1180, 1400
    with tempfile.TemporaryDirectory() as scratch:
        run_command("report", root / "examples/shop-reviews.csv", "--out", page := Path(scratch) / "report.html")
        browser = ["chromium", "--headless", "--hide-scrollbars", f"--user-data-dir={scratch}"]
        browser += ["--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
        if os.geteuid() == 0:  # Chromium does not start as root with its sandbox
            browser.append("--no-sandbox")
        window = [f"--window-size={width},{height}", "--force-device-scale-factor=1.5"]
        subprocess.run(
            [*browser, *window, f"--screenshot={scratch}/page.png", page.as_uri()], capture_output=True, check=True
        )
        with Image.open(f"{scratch}/page.png") as image:
            pixels = np.array(image.convert("RGB"))
            # It ends in the first gap between two cards that is below the chart.
            gaps = np.flatnonzero((pixels[1300:, 100] == pixels[0, 0]).all(axis=1))
            top = Image.fromarray(pixels[: 1300 + gaps[0] + 20])
            top.quantize(256, Image.Quantize.MAXCOVERAGE).save(root / "docs/report.png", optimize=True)


if __name__ == "__main__":
    main()
