"""Grades patches that exist already."""

import glob
import json
from pathlib import Path

from proctor.api.errors import ProctorError
from proctor.api.model import Json
from proctor.api.names import HOME_NAMESPACE
from proctor.api.run import RunSpec
from proctor.cli.flows.download import job_folder
from proctor.cli.flows.follow import follow, require_score, show, start
from proctor.cli.flows.push import upload_bundle
from proctor.cli.terminal import out, table
from proctor.clients.proctor import Proctor
from proctor.formats import bundle, packed, predictions, stage_one


async def grade_again(proctor: Proctor, source: str, spec: Json, *, as_json: bool) -> None:
    path, before = Path(source), dict[str, float]()
    if path.is_file() and not packed.suffix_of(path):
        patches = predictions.read(path)
    elif path.exists():
        patches, before = stage_one.patches(path), stage_one.check(path).rewards
    else:
        record = await proctor.record(source)
        async with job_folder(proctor, record.results.uid) as folder:
            patches = stage_one.patches(folder)
        assert record.manifest
        used, before = record.manifest.settings, {trial.task: trial.reward or 0 for trial in record.results.trials}
        spec = spec | {"dataset": spec["dataset"] or used["dataset"], "timeoutMultipliers": used["timeoutMultipliers"]}
        if not any(spec["tasks"].values()):
            left_out = [*used["tasks"]["exclude"], *map(glob.escape, record.manifest.withdrawn)]
            spec["tasks"] = used["tasks"] | {"exclude": left_out}
        if record.manifest.hidden:  # the results must stay out of the team's reach
            proctor = Proctor(proctor.kube, HOME_NAMESPACE)
    if not spec["dataset"]:
        raise ProctorError("Name the tasks' Dataset with --dataset.")
    whole = RunSpec.model_validate(spec | {"patches": await upload_bundle(proctor, bundle.of_patches(patches))})
    results = await follow(proctor, await start(proctor, "regrade", whole))
    require_score(results)
    earlier = {name.rpartition("/")[2]: reward for name, reward in before.items()} | before
    pairs = ((t.task, earlier.get(t.task, earlier.get(t.task.rpartition("/")[2])), t.reward) for t in results.trials)
    changed = [(task, old, new) for task, old, new in pairs if old not in (None, new)]
    if as_json:
        rows = [{"task": task, "before": old, "after": new} for task, old, new in changed]
        print(json.dumps(results.model_dump(mode="json") | {"changed": rows}, indent=2))
        return
    show(results, as_json=False)
    if before:
        out.print(f"\n{len(changed)} of the rewards changed.")
    if changed:
        table(("TASK", "BEFORE", "AFTER"), ((task, f"{old:g}", f"{new:g}") for task, old, new in changed))
