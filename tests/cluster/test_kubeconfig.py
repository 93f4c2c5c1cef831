"""The real API server sees the same user in jobtape's requests as in kubectl's."""

import json
import os
from pathlib import Path

import pytest
import yaml

from jobtape_monitors.kube.client import Request, connect
from jobtape_monitors.kube.errors import ForbiddenError
from tests.support.cluster import kubectl


async def test_a_kubeconfig_with_as_has_that_users_name_and_only_its_rights(tmp_path):
    config = yaml.safe_load(Path(os.environ["KUBECONFIG"]).read_text())
    extra = {"acme.com/project": ["a", "b"]}
    fields = {"as": "jane", "as-uid": "7", "as-groups": ["ml", "ops"], "as-user-extra": extra}
    config["users"][0]["user"] |= fields
    (file := tmp_path / "kubeconfig").write_text(json.dumps(config))
    who_am_i = Request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {}, {})

    async with connect(file) as kube:
        user = (await kube.call(who_am_i)).body["status"]["userInfo"]
        with pytest.raises(ForbiddenError, match='User "jane" cannot list resource "pods"'):
            await kube.list("/api/v1/pods")

    by_kubectl = json.loads(kubectl("--kubeconfig", file, "auth", "whoami", "-o", "json"))
    assert user == by_kubectl["status"]["userInfo"]
    assert (user["username"], user["uid"], user["extra"]) == ("jane", "7", extra)
