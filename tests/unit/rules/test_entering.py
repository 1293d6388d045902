"""Who may enter and how often, what goes to final scoring, and when a competition is ready."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given as for_all
from hypothesis import strategies as st

from proctor.api.competition import Check, Competition
from proctor.api.dataset import DatasetStatus
from proctor.api.resource import Cause
from proctor.rules.competition import enter, enter_final, finalists, frozen_at
from proctor.rules.readiness import awaits_vetting, competition_status, is_checked
from proctor.rules.timeline import Timeline
from tests.unit import given
from tests.unit.given import attempt, digest, later, past, stage

SUBMITTED = {"submission": digest("mine")}
PUBLIC = {"dataset": "swe-mera"}
TWO = stage("two", "2026-11-01T00:00", "2026-11-05T00:00")
BOOK = given.book(given.competition_spec(TWO, stage(), final=given.final()))
FINAL_START = datetime(2026, 12, 1, tzinfo=UTC)


def verdict(spec=SUBMITTED, before=(), created=given.NOW, team="team-a", **terms):
    book = given.book(given.competition_spec(stage(**terms), TWO))
    return enter(book, past(*before), team, given.run_spec(**spec), created)


class TestEntering:
    @for_all(st.lists(st.integers(0, 3 * 48), min_size=8, max_size=30))
    def test_three_get_in_each_local_day_in_any_order_across_a_change_of_clocks(self, half_hours):
        book, entered = given.book(given.competition_spec(zone="Europe/Berlin")), []
        moments = [datetime(2026, 10, 23, 22, tzinfo=UTC) + timedelta(minutes=30 * each) for each in half_hours]
        for created in moments:
            found = enter(book, past(*entered), "team-a", given.run_spec(**SUBMITTED), created)
            entered += [] if isinstance(found, Cause) else [attempt(entry=found[0])]
        asked = Counter(map(Timeline(book.spec).day_of, moments))
        assert Counter(each.entry.day for each in entered) == {day: min(count, 3) for day, count in asked.items()}
        assert [each.entry.number for each in entered] == list(range(len(entered)))

    @pytest.mark.parametrize(
        ("day", "said"),
        [
            (12, "More at 2026-10-13 00:00:00 UTC."),
            (31, "one has no further day. two opens at 2026-11-01 00:00:00 UTC."),
        ],
    )
    def test_a_refusal_says_when_that_changes(self, day, said):
        created = given.NOW.replace(day=day)
        assert verdict(before=[attempt(created=created)] * 3, created=created).message.endswith(said)

    def test_a_public_stage_has_no_limit_and_other_teams_use_none_of_ones_own(self):
        assert verdict(before=[attempt()] * 50, **PUBLIC)[0].number == 50
        assert verdict(before=[attempt("team-b")] * 3)[0].number == 0

    def test_an_unlisted_team_is_refused(self):
        assert verdict(team="stranger").reason == "NotATeam"

    @pytest.mark.parametrize(
        ("spec", "terms", "said"),
        [
            (SUBMITTED | {"tasks": {"limit": 1}}, {}, "fixes tasks"),
            (SUBMITTED | {"concurrency": 1}, {}, "fixes concurrency"),
            (SUBMITTED | {"timeoutMultipliers": {"agent": 2}}, {}, "fixes timeoutMultipliers"),
            (SUBMITTED | {"attemptsPerTask": 2}, PUBLIC, "fixes attemptsPerTask"),
            (SUBMITTED | {"verifiedAttempts": 2}, PUBLIC, "fixes verifiedAttempts"),
            (SUBMITTED | {"team": "team-b"}, {}, "fixes team"),
            ({"model": {"name": "m", "serve": {"image": "m", "gpus": 8}}}, PUBLIC, "fixes model.serve.gpus"),
            ({"agent": {"name": "oracle"}}, PUBLIC, "cannot compete"),
            ({"patches": digest("a Stage I run")}, {}, "only a Stage II submission"),
            (given.PROVIDED, {}, "no model outside"),
            (given.PROVIDED, PUBLIC | {"providerModels": False}, "no model outside"),
            ({"agent": {"name": "shell"}}, {}, "only a Stage II submission"),
        ],
    )
    def test_a_team_cannot_override_its_stage(self, spec, terms, said):
        assert said in getattr(verdict(spec, **terms), "message", "Admitted.")

    @pytest.mark.parametrize(
        ("spec", "terms"),
        [
            (given.PROVIDED, PUBLIC),
            ({"patches": digest("a Stage I run")}, PUBLIC),
            (given.PROVIDED, {"providerModels": True}),
            (SUBMITTED | {"tasks": {"include": []}, "timeoutMultipliers": {}, "cancel": False}, {}),
        ],
    )
    def test_what_the_stage_allows_gets_in(self, spec, terms):
        assert verdict(spec, **terms)[0].stage == "one"

    def test_a_competition_that_is_made_late_freezes_the_list_as_it_stood_then(self):
        book = given.book(given.competition_spec(stage(freezeAllowList=True)), created=given.NOW)
        assert frozen_at(book, book.spec.stages[0], book.spec.stages[0].opens) == given.NOW


class TestFinalists:
    @pytest.mark.parametrize(
        ("others", "fields", "expected"),
        [
            ([attempt(solved=6, number=1)], {}, 1),
            ([attempt(solved=5, number=1, created=later(1))], {}, 0),
            ([attempt(solved=0, number=1, stage="two")], {}, 1),
            ([attempt(solved=9, number=1, stage="two")], {"chosen": {"team-a": "team-a-0"}}, 0),
            ([attempt(solved=9, number=1, standing="Returned")], {"chosen": {"team-a": "team-a-1"}}, 0),
            ([attempt(solved=None, total=None, number=1, stage="two")], {}, 0),
            ([attempt(solved=9, number=1, submission=None)], {}, 0),
            ([attempt(number=1, over=False)], {}, None),
            ([attempt(number=1, stage="final")], {}, None),
            ([], {"disqualified": ["team-a"]}, None),
        ],
        ids=["best", "tie", "last stage", "choice", "refunded", "unscored", "no upload", "waits", "once", "banned"],
    )
    def test_each_is_the_teams_choice_or_its_best_in_its_last_stage(self, others, fields, expected):
        found = finalists(BOOK, past(*others, attempt(solved=5), **fields))
        assert found == ({} if expected is None else {"team-a": digest(f"team-a-{expected}")})

    def test_only_that_submission_enters_and_only_from_the_start(self):
        def entering(name, created):
            return enter_final(BOOK, past(attempt()), given.run_spec(team="team-a", submission=digest(name)), created)

        assert entering("team-a-0", FINAL_START - timedelta(seconds=1)).reason == "StageClosed"
        assert entering("another", FINAL_START).reason == "AgainstRules"
        entry, terms = entering("team-a-0", FINAL_START)
        assert (entry.stage, entry.number, terms.dataset) == ("final", 1, "hidden-final")


class TestReadiness:
    @pytest.mark.parametrize(
        ("oracle", "expected"),
        [
            ({}, True),
            ({"allow_list": [given.rule("listed.test")]}, True),
            ({"allow_list": [given.rule("since-removed.test")]}, False),
            ({"failed": ["withdrawn"]}, True),
            ({"failed": ["broken"]}, False),
            ({"agent": "nop"}, False),
            ({"dataset": given.dataset_spec("Hidden", "AsDeclared")}, False),
            ({"dataset": given.dataset_spec("Public")}, False),
        ],
    )
    def test_a_check_counts_only_under_the_stages_own_rules(self, oracle, expected):
        dataset = given.dataset(visibility="Hidden")
        passed = {"dataset": dataset.spec, "failed": [], "allow_list": []}
        checks = [Check(agent="nop", **passed), Check(**passed | {"agent": "oracle"} | oracle)]
        assert is_checked(dataset, checks, [given.rule("listed.test")], ["withdrawn"]) == expected

    @pytest.mark.parametrize(
        ("kind", "agents", "waits"),
        [("Go", [], True), ("Packagist", ["nop"], True), ("Go", ["oracle"], False), ("PyPI", [], False)],
    )
    def test_runs_wait_for_the_oracle_only_where_it_vets_packages(self, kind, agents, waits):
        checks = [Check(agent=agent, dataset=given.dataset_spec(), failed=["one"], allow_list=[]) for agent in agents]
        assert awaits_vetting(checks, [given.rule(registry={"kind": kind, "url": "https://registry.test"})]) == waits

    @pytest.mark.parametrize(
        ("zone", "last", "unchecked", "reason"),
        [
            ("UTC", ("Hidden", "Ready"), [], "Valid"),
            ("Mars", ("Hidden", "Ready"), [], "InvalidTimeline"),
            ("UTC", ("Hidden", "Building"), [], "DatasetNotFound"),
            ("UTC", ("Public", "Ready"), [], "AgainstRules"),
            ("UTC", ("Hidden", "Ready"), ["one"], "DatasetNotChecked"),
        ],
    )
    def test_what_is_amiss_is_on_the_competition(self, zone, last, unchecked, reason):
        spec = given.competition_spec(zone=zone, final=given.final())
        datasets = {
            name: given.dataset(name, visibility).model_copy(update={"status": DatasetStatus(phase=phase)})
            for name, (visibility, phase) in {"hidden": ("Hidden", "Ready"), "hidden-final": last}.items()
        }
        competition = Competition(metadata={"name": "cup"}, spec=spec)
        flaws = dict.fromkeys(unchecked, given.cause("DatasetNotChecked"))
        status = competition_status(competition, given.book(spec), datasets, flaws, given.NOW)
        assert (status.conditions[0].reason, status.conditions[0].status) == (reason, str(reason == "Valid"))
        assert (status.stage, status.teams) == ("one" if zone == "UTC" else None, 3)
