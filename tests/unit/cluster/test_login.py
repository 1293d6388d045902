"""The command line logs in as kubectl does."""

import json
import sys
from datetime import UTC, datetime, timedelta

import pytest

from proctor.clients.kube import Login

PLUGIN = """
import json, sys, uuid
status = {"token": uuid.uuid4().hex, "expirationTimestamp": sys.argv[1]}
print(json.dumps({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status}))
"""


@pytest.mark.parametrize(("minutes", "tokens"), [(60, 1), (0, 2)])
async def test_a_clouds_token_is_renewed_when_it_runs_out(tmp_path, monkeypatch, minutes, tokens):
    arguments = ["-c", PLUGIN, f"{datetime.now(UTC) + timedelta(minutes=minutes):%FT%TZ}"]
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": arguments}
    config = {
        "current-context": "own",
        "contexts": [{"name": "own", "context": {"cluster": "own", "user": "own"}}],
        "clusters": [{"name": "own", "cluster": {"server": "https://127.0.0.1:1"}}],
        "users": [{"name": "own", "user": {"exec": plugin}}],
    }
    (tmp_path / "config").write_text(json.dumps(config))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    login = await Login.of_kubeconfig(None)
    assert len({await login.authorization(), await login.authorization()}) == tokens
