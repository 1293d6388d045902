"""Which of a dataset's tasks a run takes."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import islice

from proctor.api.plan import Admission, Patches
from proctor.api.resource import Cause, Reason
from proctor.api.run import TaskFilter
from proctor.api.tasks import Label, Task

MAX_TRIALS = 20_000


def tasks_of(admission: Admission, tasks: Sequence[Task], patches: Patches | None) -> list[Task] | Cause:
    known = {name for task in tasks for name in task.aliases}
    if strays := sorted(patches.by_task.keys() - known if patches else ()):
        message = f"The dataset has no task for the patches of: {listed(strays)}."
        return Cause(reason=Reason.AGAINST_RULES, message=message)
    chosen = select(tasks, admission.spec.tasks)
    if isinstance(chosen, Cause):
        return chosen
    if len(chosen) * admission.spec.repeats > MAX_TRIALS:
        return Cause(reason=Reason.AGAINST_RULES, message=f"A run has at most {MAX_TRIALS} trials.")
    withdrawn = set(admission.entry.withdrawn if admission.entry else ())
    left = [task for task in chosen if task.name not in withdrawn]
    return left or Cause(reason=Reason.NO_TASKS, message="Every task has been withdrawn.")


def select[Some: Label](tasks: Sequence[Some], wanted: TaskFilter) -> list[Some] | Cause:
    """A pattern that matches nothing is a typo. Ignoring it would change what the score is out of."""
    for pattern in wanted.include:
        if not any(_matches(task, pattern) for task in tasks):
            advice = did_you_mean(pattern, [task.short_name for task in tasks])
            return Cause(reason=Reason.NO_TASKS, message=f'tasks.include: "{pattern}" matches no task.{advice}')
    languages = sorted({task.language for task in tasks if task.language})
    for language in wanted.languages:
        if language.lower() not in languages:
            message = f'tasks.languages: no task is in "{language}". The dataset has: {listed(languages) or "none"}.'
            return Cause(reason=Reason.NO_TASKS, message=message)
    chosen = [
        task
        for task in tasks
        if (not wanted.include or any(_matches(task, pattern) for pattern in wanted.include))
        and not any(_matches(task, pattern) for pattern in wanted.exclude)
        and (not wanted.languages or task.language in [name.lower() for name in wanted.languages])
    ]
    if not chosen:
        parts = (f"{name} [{listed(values)}]" for name, values in wanted if values and name != "limit")
        return Cause(reason=Reason.NO_TASKS, message=f"No task is left by {' and '.join(parts)}.")
    return chosen[: wanted.limit]


def listed(names: Iterable[str], most: int = 10) -> str:
    """Short enough for a status, however many there are."""
    rest = iter(names)
    first, more = ", ".join(islice(rest, most)), sum(1 for _ in rest)
    return f"{first} and {more} more" if more else first


def _matches(task: Label, pattern: str) -> bool:
    return any(fnmatchcase(name, pattern) for name in task.aliases)


def did_you_mean(name: str, known: Sequence[str]) -> str:
    return "".join(f' Did you mean "{close}"?' for close in get_close_matches(name, known, n=1))
