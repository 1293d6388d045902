"""Harbor's own Kubernetes environment, on the same cluster."""

import json
import os

from tests.cluster.driving import Job, call

CONTAINER = {
    "imagePullPolicy": "IfNotPresent",
    "securityContext": {"privileged": False},
    "resources": {"requests": {"cpu": "10m"}},
}


def environment(table="environment"):
    """It builds no image, and needs every size."""
    image = os.environ["PROCTOR_BASE_IMAGE"]
    return f'[{table}]\ndocker_image = "{image}"\ncpus = 1\nmemory_mb = 256\nstorage_mb = 256\n'


def run(tasks, folder, namespace, agent=("--agent", "oracle"), at_once=16, **spec):
    pod = {"spec": {"terminationGracePeriodSeconds": 0, "containers": [CONTAINER]} | spec}
    cluster = ["--env", "ack", "--ek", f"namespace={namespace}", "--ek", f"pod_overrides={json.dumps(pod)}"]
    job = ["--jobs-dir", folder.parent, "--job-name", folder.name]
    call("harbor", "run", "--path", tasks, *agent, "-n", at_once, *cluster, *job, "--quiet", "--yes")
    return Job(folder)
