"""A whole competition, in order. Each team uses its own credentials."""

import json
import time
from types import SimpleNamespace

import pytest

from tests.cluster import faults
from tests.cluster.contests import Contest
from tests.cluster.driving import Run, eventually, get, kubectl, proctor, together, unique
from tests.cluster.provider import MODEL
from tests.cluster.submissions import OBEDIENT, orders, write_submission
from tests.tasks import COLLECT, passes_if, write_task

MARKER, LANGUAGE = unique("marker"), unique("cobol")
# A submission solves the tasks up to its skill, and asks for a host that is not listed.
ATTEMPT = ["if SKILL >= {}:", '    await environment.exec("touch made; curl -s http://unlisted.test")']


@pytest.fixture(scope="module")
def play(new_team, push, tmp_path_factory):
    def dataset(stage, visibility, language="go"):
        root = tmp_path_factory.mktemp(stage)
        for level in (1, 2):
            name = f"{MARKER * (visibility == '--hidden')}{stage}-{level}"
            files = orders(f"# {name}", *(line.format(level) for line in ATTEMPT))
            test, toml = f"echo {name}; {passes_if('[ -e made ]')}", f'[metadata]\nlanguage = "{language}"{COLLECT}'
            write_task(root, name, solve="touch made", test=test, toml=toml, files=files)
        return push(root, visibility)

    def submit(team, skill):
        folder = write_submission(tmp_path_factory.mktemp("own") / "entry", f"{OBEDIENT}\nSKILL = {skill}\n")
        return team.submit(folder, "--competition", contest.name)

    teams, terms = [new_team() for _ in range(3)], {"gpus": 2}
    stages = {
        "stage-1": {"dataset": dataset("one", "--public")},
        "stage-2": terms | {"dataset": dataset("two", "--hidden")},
        "stage-3": terms | {"dataset": dataset("three", "--hidden", LANGUAGE), "languages": [LANGUAGE]},
    }
    final = terms | {"dataset": dataset("final", "--hidden")}
    contest = Contest([team.name for team in teams], stages, final)
    yield SimpleNamespace(contest=contest, teams=teams, stages=stages, submit=submit, runs=[])
    kubectl("delete", "competition", contest.name)
    kubectl("delete", "evaluationruns", "-n", "proctor", f"--field-selector=spec.competition={contest.name}")


def board(play, stage, reader=None):
    found = json.loads((reader.proctor if reader else proctor)("leaderboard", play.contest.name, "--json"))
    (wanted,) = (each for each in found["boards"] if each["stage"] == stage)
    names = {team.name: letter for letter, team in zip("abc", play.teams, strict=True)}
    return [(row["rank"], names[row["team"]], row["passAt1"]) for row in wanted["rows"]]


def all_that_a_team_reads(play, team, folder):
    said = [team.kubectl("get", "evaluationruns,events", "--output=yaml")]
    said += [team.kubectl("get", what, "--all-namespaces", ok=False) for what in ("datasets", "competitions", "pods")]
    asked = [("leaderboard", play.contest.name, form) for form in ("--json", "--html")]
    for run in [run.name for run in play.runs if run.namespace == team.name][-1:]:
        asked += [("watch", run, "--json"), ("logs", run), ("logs", run, "x"), ("export", run), ("fetch", run, folder)]
    return "".join(said + together(lambda words: team.proctor(*words, ok=None), asked))


def test_a_hidden_dataset_is_reported_until_it_has_passed_its_check(play):
    def message():
        return play.contest.status.get("conditions", [{}])[0].get("message", "")

    eventually(lambda: "stage-2: `proctor dataset check" in message())
    proctor("dataset", "check", play.stages["stage-2"]["dataset"])
    eventually(lambda: "stage-2" not in message())
    assert "stage-3: `proctor dataset check" in message()


def test_stage_one_takes_a_zip_and_grades_it_anew(play, tmp_path):
    a, dataset = play.teams[0], play.stages["stage-1"]["dataset"]
    trials = a.proctor("run", "-d", dataset, "-o", tmp_path, "--job-name", "own", "--json")
    assert json.loads(trials)["score"]["passAt1"] == 1
    a.proctor("pack", tmp_path / "own", "-o", tmp_path / "own.zip")
    assert a.submit(tmp_path / "own.zip", "--competition", play.contest.name).ended()["score"]["passAt1"] == 1
    assert board(play, "stage-1", play.teams[1]) == [(1, "a", 1)]


def test_kubectl_apply_says_why_a_run_is_refused(play, new_team):
    a, stranger, contest = play.teams[0], new_team(), play.contest
    assert "NotATeam" in stranger.kubectl(
        "apply", "-f-", stdin=contest.entry(stranger.name, agent={"name": "nop"}), ok=False
    )
    own_limits = contest.entry(a.name, agent={"name": "nop"}, concurrency=50)
    assert "stage-1 fixes concurrency" in a.kubectl("apply", "-f-", stdin=own_limits, ok=False)


def test_stage_two_scores_submissions_and_finishes_those_that_came_in_time(play):
    play.contest.advance()
    a, b, c = play.teams
    play.runs += [play.submit(a, 1), play.submit(b, 2), play.submit(c, 1)]
    assert LANGUAGE not in a.proctor("leaderboard", play.contest.name, "--json")
    digest = get(*play.runs[0].reference)["spec"]["submission"]
    with faults.operator_away():
        late = a.kubectl("create", "-f-", "-o", "name", stdin=play.contest.entry(a.name, submission=digest))
        play.contest.advance()
    play.runs.append(Run(late.strip().partition("/")[2], a.name, None))
    assert [(run.ended()["stage"], run.status["score"]["solved"]) for run in play.runs] == [
        ("stage-2", solved) for solved in (1, 2, 1, 1)
    ]
    assert board(play, "stage-2", c) == [(1, "b", 1), (2, "a", 0.5), (3, "c", 0.5)]


def test_the_marker_that_agent_and_model_print_reaches_only_organizers(play, tmp_path):
    assert play.runs[1].fetch().files_with(MARKER)
    said = all_that_a_team_reads(play, play.teams[1], tmp_path / "job")
    assert "Solved 2 of 2" in said
    assert "only organizers" in said
    assert MARKER not in said
    assert MARKER not in kubectl("logs", "-n", "proctor", "--selector=app.kubernetes.io/name=proctor", "--tail=-1")


def test_organizers_see_languages_and_refused_hosts(play):
    found = json.loads(proctor("leaderboard", play.contest.name, "--json"))
    assert found["boards"][1]["rows"][0]["byLanguage"] == {"go": 1}
    assert {"team": play.teams[1].name, "host": "unlisted.test", "count": 2} in found["review"]["refusals"]


def test_a_baseline_is_shown_without_a_rank(play, start):
    run = start(play.stages["stage-1"]["dataset"], "nop")
    run.ended()
    proctor("baseline", play.contest.name, run.name, "-n", run.namespace, "--stage=stage-1", "--name=Idle")
    rows = json.loads(play.teams[1].proctor("leaderboard", play.contest.name, "--json"))["boards"][0]["rows"]
    assert [(row["rank"], row["team"], row["passAt1"]) for row in rows[1:]] == [(None, "Idle", 0)]


def test_final_scoring_starts_by_itself_and_is_sealed_until_the_reveal(play, tmp_path):
    a, b, c = play.teams
    play.runs.append(better := play.submit(c, 2))
    assert better.ended()["stage"] == "stage-3"
    a.proctor("choose", play.runs[0].name)
    play.contest.advance()
    assert "the choice is made" in c.proctor("choose", better.name, ok=False)
    assert "StageClosed" in b.kubectl("apply", "-f-", stdin=play.contest.entry(b.name, agent={"name": "nop"}), ok=False)
    chosen = f"--field-selector=spec.competition={play.contest.name}"
    eventually(lambda: kubectl("get", "evaluationruns", "-n", "proctor", chosen).count("Succeeded") == 3)
    ranking = [(1, "b", 1), (2, "c", 1), (3, "a", 0.5)]
    assert (board(play, "final"), board(play, "final", a)) == (ranking, [])
    assert MARKER not in all_that_a_team_reads(play, c, tmp_path / "job")
    play.contest.advance()
    eventually(lambda: board(play, "final", a) == ranking)


def test_decisions_change_the_standings_on_record(play):
    name, (a, b, _) = play.contest.name, play.teams
    assert "forbidden" in a.proctor("disqualify", name, b.name, "--reason", "A rival.", ok=False)
    proctor("disqualify", name, b.name, "--reason", "It copied.")
    proctor("withdraw", name, f"{MARKER}final-2", "--reason", "Its tests are wrong.")
    assert board(play, "final", a) == [(1, "a", 1), (2, "c", 1)]
    assert "It copied." in proctor("leaderboard", name)


@pytest.mark.slow
def test_a_run_waits_for_its_stages_languages_and_then_for_its_packages(allow, push, provider, namespace, tmp_path):
    write_task(tmp_path, "task", solve="touch made", test=passes_if("[ -e made ]"), toml='[metadata]\nlanguage = "go"')
    allow({"registry": {"kind": "Go", "url": "https://registry.test"}})
    terms = {"dataset": push(tmp_path, "--hidden"), "providerModels": True, "languages": ["goo"]}
    contest = Contest([namespace], {"only": terms})
    try:
        entry = contest.entry(namespace, agent={"name": "nop"}, model=MODEL)
        kubectl("create", "-f-", stdin=entry)
        run = Run(json.loads(entry)["metadata"]["name"], namespace, None)
        eventually(lambda: 'no task is in "goo"' in json.dumps(contest.status).replace("\\", ""))
        terms["languages"] = ["go"]
        contest.apply()
        eventually(lambda: "proctor dataset check" in json.dumps(contest.status))
        time.sleep(6)  # a waiting run is decided anew every 5 s
        assert "must mend" in run.status["message"]
        proctor("dataset", "check", terms["dataset"])
        assert run.ended()["phase"] == "Succeeded"
    finally:
        kubectl("delete", "competition", contest.name)
