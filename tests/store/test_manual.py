"""The queries and the scheduled workflow of docs/monitoring.md."""

import os
import re
import shlex
import shutil

import pytest

from tests.helpers.histories import KEY_ARGUMENTS, make_build, make_finding
from tests.helpers.mirror_server import MirrorServer, restrict_connections, route
from tests.helpers.stores import PAPER, make_other_bundle
from tests.helpers.support import RECORD, ROOT
from verifier.core.number import pith_number
from verifier.testing import to_bytes

yaml = pytest.importorskip("yaml")

PAGE = (ROOT / "docs/monitoring.md").read_text()


def list_code_blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


def test_each_query_selects_the_affected_paper(monitor):
    monitor.write(make_other_bundle(1), "other.json")
    for build in (make_build(4, make_finding(1)), make_build(5, make_finding(2))):
        monitor.write(build)
        monitor.verify()
    queries = list_code_blocks("sql")[0].strip().split(";")[:-1]
    assert [{row[0] for row in monitor.query(query)} for query in queries] == [{PAPER}] * 4


def test_workflow_keeps_the_store_and_fails_until_acknowledged(cli, tmp_path, monkeypatch):
    steps = yaml.safe_load(list_code_blocks("yaml")[0])["jobs"]["audit"]["steps"]
    responses, cache = {}, tmp_path / "cache"
    server = MirrorServer(lambda request: route(responses)(request))
    restrict_connections(monkeypatch, {server.server_port})
    cache.mkdir()

    def run_job(index, build, *extra_command):
        responses["/pith/"] = to_bytes(build)
        os.mkdir(tmp_path / str(index))
        monkeypatch.chdir(tmp_path / str(index))
        (tmp_path / str(index) / "papers.txt").write_text(pith_number(RECORD))
        has_failed = False
        for step in steps:
            action, path = step.get("uses", ""), step.get("with", {}).get("path")
            if has_failed and step.get("if") != "always()":
                continue
            if "cache/restore" in action and (cache / path).exists():
                shutil.copytree(cache / path, path)
            elif "cache/save" in action:
                shutil.copytree(path, cache / path, dirs_exist_ok=True)
            for program, *arguments in map(shlex.split, step.get("run", "").splitlines()):
                if program == "mkdir":
                    os.makedirs(arguments[-1], exist_ok=True)
                elif program == "pith-verify" and arguments[0] == "fetch":
                    local = ("--mirror", server.url, "--arxiv-oai-url", server.url)
                    has_failed |= cli(*arguments, *local, *KEY_ARGUMENTS).status != 0
                elif program == "pith-verify" and extra_command:
                    variables = dict(zip(("$PAPER", "$REASON"), extra_command, strict=True))
                    assert cli(*(variables.get(word, word) for word in arguments)).status == 0
        return not has_failed

    try:
        assert run_job(1, make_build(4, make_finding(1)))
        assert not run_job(2, make_build(5))
        assert not run_job(3, make_build(5))
        assert run_job(4, make_build(6), PAPER, "reported")
    finally:
        server.stop()
