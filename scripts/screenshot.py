"""Takes docs/leaderboard.png: made-up teams and scores, on the timeline of examples/swe-mera.yaml."""

import random
import shutil
from datetime import UTC, datetime
from pathlib import Path

import yaml
from playwright.sync_api import sync_playwright

from proctor.api.competition import Attempt, Attempts, Competition, Entry, Rulebook, Standing
from proctor.api.leaderboard import Leaderboard
from proctor.formats.page import leaderboard_page
from proctor.rules.leaderboard import boards
from proctor.rules.timeline import Timeline

ROOT = Path(__file__).parents[1]
NOW, TASKS = datetime(2026, 11, 9, 15, 30, tzinfo=UTC), 200
TEAMS = [f"team-{number:02}" for number in range(1, 41)]
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def attempt(team: str, stage: str, created: datetime, rate: float) -> Attempt:
    entry = Entry(competition="swe-mera", team=team, number=0, stage=stage, day=created.date())
    known = {"uid": "", "run": "", "dataset": f"sha256:{'0' * 64}", "standing": Standing.SPENT, "over": True}
    return Attempt(**known, created=created, entry=entry, solved=round(rate * TASKS), total=TASKS)


def made_up(now: datetime = NOW) -> Leaderboard:
    spec = Competition.model_validate(yaml.safe_load((ROOT / "examples/swe-mera.yaml").read_text())).spec
    line, chance, attempts, baselines = Timeline(spec), random.Random(7), [], []
    for stage in (stage for stage in line.stages if line.at(stage.opens) < now):
        opens, end = line.at(stage.opens), min(line.at(stage.closes), now)
        baselines.append(attempt("mini-swe-agent", stage.name, opens, 0.31))
        for team in TEAMS:
            skill = 0.1 + 0.4 * chance.betavariate(1.4, 2.6)
            for elapsed in (chance.random() for _ in range(chance.randint(6, 40))):
                rate = skill * (0.45 + 0.55 * elapsed**0.6) + chance.uniform(-0.02, 0.02)
                attempts.append(attempt(team, stage.name, opens + (end - opens) * elapsed, rate))
    book = Rulebook(name="swe-mera", created=now, spec=spec, teams=TEAMS, public=["swe-mera-public"])
    past = Attempts(attempts=attempts, withdrawn={}, disqualified=[], chosen={})
    found = boards(book, past, baselines, now, organizer=False)
    return Leaderboard(competition=book.name, time_zone=spec.time_zone, time=now, boards=found)


if __name__ == "__main__":
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": 1120, "height": 1005})
        page.set_content(leaderboard_page(made_up()))
        page.screenshot(path=ROOT / "docs/leaderboard.png")
