"""A run starts with exactly the tasks that it meant, or is told what is wrong."""

import pytest
from hypothesis import given as for_all
from hypothesis import strategies as st

from proctor.api.competition import Terms
from proctor.api.plan import Bundle, Patches
from proctor.api.resource import Reason
from proctor.rules.admission import admit
from proctor.rules.agents import kit_image
from proctor.rules.selection import listed, select, tasks_of
from tests.unit import given

DATASETS = [given.dataset("swe-mera"), given.dataset("final-round", "Hidden")]
TASKS = [
    given.task("org/go-parser", language="go"),
    given.task("org/py-cache", language="python", folder="0002"),
    given.task("org/py-router", language="python"),
]


SUBMITTED = {"agent": None, "submission": given.digest("submission")}


def verdict(bundle=None, entered=None, **run):
    return admit(given.run(**run), DATASETS, given.settings(), bundle, entered)


def entering(namespace="team-a", withdrawn=(), **terms):
    entry = given.attempt().entry.model_copy(update={"withdrawn": list(withdrawn)})
    entered = entry, Terms(**{"dataset": "final-round"} | terms)
    return verdict(given.bundle(), entered, namespace=namespace, dataset=None, competition="cup", **SUBMITTED)


class TestAdmitting:
    def test_the_dataset_and_the_time_of_creation_are_frozen(self):
        admission = verdict()
        assert (admission.uid, admission.created, admission.dataset) == (given.UID, given.NOW, DATASETS[0].spec)

    def test_a_misspelt_dataset_is_named_with_the_nearest_one(self):
        refusal = verdict(dataset="swe-mere")
        assert refusal.reason == Reason.DATASET_NOT_FOUND
        assert '"swe-mere". Did you mean "swe-mera"?' in refusal.message

    def test_a_hidden_dataset_is_never_suggested(self):
        assert "final-round" not in verdict(dataset="final-roun").message

    def test_only_the_organizer_can_run_a_hidden_dataset(self):
        assert verdict(dataset="final-round").message.startswith('There is no public dataset "final-round".')
        assert verdict(dataset="final-round", namespace=given.HOME).dataset == DATASETS[1].spec

    @pytest.mark.parametrize(
        ("name", "kwargs", "named"),
        [
            ("oracle", {"commands": []}, '"commands"'),
            ("shell", {"comands": ["ls"]}, '"comands"'),
            ("shell", {}, "kwargs.commands"),
            ("shell", {"commands": "ls"}, "a list of strings"),
            ("shell", {"commands": [1]}, "a list of strings"),
            ("custom", {}, "proctor submit"),
            ("mini-swe-agent", {"config_file": "/etc/passwd"}, '"config_file"'),
            ("mini-swe-agent", {"config": "mine.yaml"}, "not a file's name"),
        ],
    )
    def test_a_wrong_option_of_the_agent_is_named(self, name, kwargs, named):
        refusal = verdict(**given.PROVIDED | {"agent": {"name": name, "kwargs": kwargs}})
        assert refusal.reason == Reason.INVALID_AGENT
        assert named in refusal.message

    @pytest.mark.parametrize(
        ("run", "reason"),
        [
            ({"agent": {"name": "oracle", "version": "1"}}, Reason.INVALID_AGENT),
            ({"agent": {"name": "oracle", "env": {"A B": ""}}}, Reason.INVALID_AGENT),
            ({"agent": {"name": "aider"}}, Reason.INVALID_MODEL),
            ({"model": {"name": "m", "serve": {"image": "registry.test/tasks:theirs"}}}, Reason.INVALID_MODEL),
            (SUBMITTED, Reason.NOT_UPLOADED),
            ({"agent": None, "patches": given.digest("a submission"), "bundle": given.bundle()}, Reason.NOT_UPLOADED),
            ({"team": "team-b"}, Reason.AGAINST_RULES),
            ({"namespace": given.HOME, "dataset": "final-round", "attempts_per_task": 2}, Reason.AGAINST_RULES),
        ],
    )
    def test_what_cannot_run_is_refused_with_its_reason(self, run, reason):
        assert verdict(**run).reason == reason

    def test_a_digest_names_only_the_namespaces_own_tasks(self):
        assert (verdict(dataset=DATASETS[1].spec.digest).scope, verdict().scope) == ("team-a", "")

    def test_patches_are_graded_in_a_fresh_pod_with_no_agent(self):
        admission = verdict(Bundle(patches=Patches(by_task={})), agent=None, patches=given.digest("patches"))
        assert (admission.dataset.verification, admission.agent.name) == ("Clean", "nop")

    def test_no_run_asks_for_more_slots_than_there_are(self):
        assert (verdict().concurrency, verdict(concurrency=50).concurrency) == (4, 50)
        assert "at most 50" in verdict(concurrency=51).message

    def test_an_agent_is_built_once_for_each_version(self):
        usual = verdict(**given.PROVIDED)
        assert usual.kit == kit_image("mini-swe-agent", usual.agent.version) == kit_image("mini-swe-agent")
        assert usual.kit.key != kit_image("mini-swe-agent", "1.0").key


class TestAnEntry:
    def test_its_stage_fixes_its_tasks_and_limits(self):
        admission = entering(languages=["Go"], concurrency=3, gpus=2, timeout_multipliers={"agent": 0.5})
        assert (admission.dataset, admission.spec.tasks.languages) == (DATASETS[1].spec, ["Go"])
        assert (admission.concurrency, admission.serving.gpus, admission.spec.timeout_multipliers.agent) == (3, 2, 0.5)

    def test_only_a_teams_run_on_hidden_tasks_is_discreet(self):
        runs = entering(), entering(dataset="swe-mera"), entering(given.HOME)
        assert [each.discreet for each in runs] == [True, False, False]

    def test_teams_share_no_model_image_and_the_final_reuses_the_teams_own(self):
        final = verdict(
            given.bundle(),
            (entering().entry, Terms(dataset="final-round")),
            namespace=given.HOME,
            team="team-a",
            **SUBMITTED,
        )
        assert final.serving.image == entering().serving.image
        assert final.serving.image.key != entering("team-b").serving.image.key

    def test_a_missing_dataset_tells_a_team_no_hidden_name(self):
        refusal = entering(dataset="final-roun")
        assert (refusal.reason, "final-roun" in refusal.message) == (Reason.DATASET_NOT_FOUND, False)

    def test_it_leaves_out_withdrawn_tasks(self):
        assert tasks_of(entering(withdrawn=["org/py-cache"]), TASKS, None) == [TASKS[0], TASKS[2]]
        assert tasks_of(entering(withdrawn=[task.name for task in TASKS]), TASKS, None).reason == Reason.NO_TASKS


class TestSelecting:
    def test_a_task_without_a_patch_still_counts_and_a_patch_without_a_task_is_refused(self):
        own, stray = (Patches(by_task={name: given.digest("patch")}) for name in ("0002", "py-gone"))
        assert tasks_of(verdict(), TASKS, own) == TASKS
        refusal = tasks_of(verdict(), TASKS, stray)
        assert "py-gone" in refusal.message
        assert refusal.reason == Reason.AGAINST_RULES  # for NO_TASKS, an entry would wait for the organizers

    def test_repeats_count_towards_the_size_of_a_run(self):
        assert tasks_of(verdict(attempts_per_task=100), given.tasks(201), None).reason == Reason.AGAINST_RULES

    @pytest.mark.parametrize(
        ("wanted", "expected"),
        [
            ({}, "go-parser py-cache py-router"),
            ({"include": ["py-*", "org/py-cache"]}, "py-cache py-router"),
            ({"include": ["0002"]}, "py-cache"),
            ({"include": ["py-*"], "exclude": ["*router"]}, "py-cache"),
            ({"languages": ["Python"], "limit": 1}, "py-cache"),
            ({"limit": 99}, "go-parser py-cache py-router"),
        ],
    )
    def test_filters_narrow_the_dataset_and_the_limit_comes_last(self, wanted, expected):
        assert [task.short_name for task in select(TASKS, given.task_filter(**wanted))] == expected.split()

    @for_all(st.lists(st.sampled_from(TASKS), min_size=1))
    def test_the_order_and_repetition_of_patterns_do_not_matter(self, named):
        chosen = select(TASKS, given.task_filter(include=[task.name for task in named]))
        assert chosen == [task for task in TASKS if task in named]

    @pytest.mark.parametrize(
        ("wanted", "said"),
        [
            ({"include": ["go-*", "py-cahce"]}, '"py-cahce" matches no task. Did you mean "py-cache"?'),
            ({"languages": ["go", "pyton"]}, '"pyton". The dataset has: go, python.'),
            ({"include": ["go-*"], "languages": ["python"]}, "include [go-*] and languages [python]"),
            ({"exclude": ["*"]}, "exclude [*]"),
        ],
    )
    def test_a_filter_that_matches_nothing_is_refused_by_name(self, wanted, said):
        refusal = select(TASKS, given.task_filter(**wanted))
        assert refusal.reason == Reason.NO_TASKS
        assert said in refusal.message


def test_a_long_list_of_names_is_cut_and_counted():
    assert listed("abcde", most=2) == "a, b and 3 more"
    assert listed("ab", most=2) == "a, b"
