"""The ledger's tasks and images. A scope is a namespace, or empty for Datasets; a digest is known only within one."""

import json
import sqlite3
from collections import Counter
from collections.abc import Sequence

from proctor.api.errors import ProctorError
from proctor.api.model import digest_of
from proctor.api.plan import Bundle
from proctor.api.tasks import BuildQueue, BuildReport, Catalog, Digests, Image, ImageState, Task
from proctor.rules.selection import did_you_mean, listed
from proctor.store.changes import Changes
from proctor.store.history import EACH

BUILDS = "builds"
MAX_TASKS = 20_000


class Library:
    def __init__(self, database: sqlite3.Connection, changes: Changes) -> None:
        self._db, self._changes = database, changes

    def missing(self, scope: str, digests: Sequence[str]) -> list[str]:
        rows = self._db.execute(f"SELECT digest FROM uploads WHERE scope = ? AND digest IN {EACH}", _of(scope, digests))
        return sorted(set(digests) - {digest for (digest,) in rows})

    def add_task(self, scope: str, task: Task, size: int = 0) -> None:
        if scope:  # were its images shared, a team could tell from a build's absence what a hidden dataset holds
            own = {
                role: each.model_copy(update={"context": each.image, "image": digest_of(f"{scope} {each.image}")})
                for role, each in task.environments.items()
            }
            task = task.model_copy(update={"environments": own})
        with self._db:
            row = (scope, task.digest, task.model_dump_json(), size)
            self._db.execute("REPLACE INTO uploads VALUES (?, ?, ?, ?)", row)

    def add_bundle(self, scope: str, digest: str, bundle: Bundle, size: int) -> None:
        with self._db:
            self._db.execute(
                "REPLACE INTO bundles VALUES (?, ?, ?, ?)", (scope, digest, bundle.model_dump_json(), size)
            )

    def bundle(self, scope: str, digest: str) -> Bundle | None:
        row = self._db.execute("SELECT bundle FROM bundles WHERE scope = ? AND digest = ?", (scope, digest)).fetchone()
        return Bundle.model_validate_json(row["bundle"]) if row else None

    def used_bytes(self, scope: str) -> int:
        query = "SELECT total(bytes) FROM {} WHERE scope = ?"
        return sum(
            int(self._db.execute(query.format(table), (scope,)).fetchone()[0]) for table in ("uploads", "bundles")
        )

    def task_named(self, name: str) -> str:
        """The full name of a task that an organizer pushed."""
        rows = self._db.execute("SELECT DISTINCT json_extract(task, '$.name') FROM uploads WHERE scope = ''")
        known = [full for (full,) in rows]
        found = [name] if name in known else [full for full in known if full.rpartition("/")[2] == name]
        if len(found) != 1:
            advice = f" It could be: {listed(found)}." if found else did_you_mean(name, known)
            raise ProctorError(f'No one task is named "{name}".{advice}')
        return str(found[0])

    def add_catalog(self, scope: str, offered: Digests) -> Catalog:
        """Name a set of uploaded tasks, and order their images."""
        members = offered.digests
        if not 0 < len(members) <= MAX_TASKS:
            raise ProctorError(f"A dataset holds from 1 to {MAX_TASKS} tasks, not {len(members)}.")
        if missing := self.missing(scope, members):
            raise ProctorError(f"These tasks have not been uploaded: {listed(missing)}.")
        tasks = self._tasks(scope, offered)
        copies = Counter(members)
        names = Counter(task.name for task in tasks for _ in range(copies[task.digest]))
        if twice := [name for name, count in names.items() if count > 1]:
            raise ProctorError(f"More than one task is named {listed(twice)}.")
        digest = offered.digest
        environments = [environment for task in tasks for environment in task.environments.values()]
        # Of tasks that share an image, the most patient one sets its time.
        shared = {each.image: each for each in sorted(environments, key=lambda each: each.build_seconds)}
        self.order(
            [Image(key=key, team=scope, context=e.context, build_seconds=e.build_seconds) for key, e in shared.items()]
        )
        with self._db:
            self._db.execute("REPLACE INTO catalogs VALUES (?, ?, ?)", (scope, digest, offered.model_dump_json()))
        return Catalog(digest=digest, tasks=tasks, images=self._images(tasks))

    def order(self, images: Sequence[Image], *, again: ImageState = ImageState.FAILED) -> None:
        """Queue each image that is unknown, or in the state `again`."""
        fresh = (
            image.model_copy(update={"state": ImageState.PENDING, "digest": None, "error": None}) for image in images
        )
        with self._db:
            self._db.executemany(
                "INSERT INTO images (key, state, image) VALUES (?, 'Pending', ?) ON CONFLICT DO "
                "UPDATE SET state = excluded.state, image = excluded.image WHERE state = ?",
                [(image.key, image.model_dump_json(), again) for image in fresh],
            )
        self._changes.announce(BUILDS)

    def images(self, keys: Sequence[str]) -> dict[str, Image]:
        rows = self._db.execute(f"SELECT key, image FROM images WHERE key IN {EACH}", (json.dumps(keys),))
        return {key: Image.model_validate_json(image) for key, image in rows}

    def build_log(self, key: str) -> str:
        return "".join(log for (log,) in self._db.execute("SELECT log FROM images WHERE key = ?", (key,)))

    def catalog(self, scope: str, digest: str) -> Catalog | None:
        row = self._db.execute(
            "SELECT members FROM catalogs WHERE scope = ? AND digest = ?", (scope, digest)
        ).fetchone()
        if row is None:
            return None
        tasks = self._tasks(scope, Digests.model_validate_json(row["members"]))
        return Catalog(digest=digest, tasks=tasks, images=self._images(tasks))

    def queue(self) -> BuildQueue:
        rows = self._db.execute(
            # The first few of each kind and team, so that no one's backlog hides another's build.
            "SELECT image FROM (SELECT image, rowid AS age, row_number() OVER "
            "(PARTITION BY json_extract(image, '$.kind'), json_extract(image, '$.team') ORDER BY rowid) AS place "
            "FROM images WHERE state = 'Pending') WHERE place <= 100 ORDER BY age"
        )
        pending = [Image.model_validate_json(image) for (image,) in rows]
        return BuildQueue(version=self._changes.version(BUILDS), pending=pending)

    def report_build(self, report: BuildReport) -> None:
        image = report.image
        with self._db:
            self._db.execute(
                "UPDATE images SET state = ?, image = ?, log = ? WHERE key = ? AND state = ?",
                (image.state, image.model_dump_json(), report.log, image.key, ImageState.PENDING),
            )
        self._changes.announce(BUILDS)

    def failed_builds(self, catalog: Catalog) -> dict[str, str]:
        query = f"SELECT key, log FROM images WHERE state = 'Failed' AND key IN {EACH}"
        return dict(self._db.execute(query, (json.dumps(list(catalog.images)),)).fetchall())

    def _tasks(self, scope: str, members: Digests) -> list[Task]:
        query = f"SELECT task FROM uploads WHERE scope = ? AND digest IN {EACH}"
        tasks = (Task.model_validate_json(task) for (task,) in self._db.execute(query, _of(scope, members.digests)))
        placed = (task.model_copy(update={"subset": members.subsets.get(task.digest)}) for task in tasks)
        return sorted(placed, key=lambda task: task.name)

    def _images(self, tasks: Sequence[Task]) -> dict[str, Image]:
        return self.images([environment.image for task in tasks for environment in task.environments.values()])


def _of(scope: str, digests: Sequence[str]) -> tuple[str, str]:
    return scope, json.dumps(digests)
