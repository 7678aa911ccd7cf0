"""The examples and links of the README and the manual."""

import json
import re

import pytest
import yaml

from tests.simulator.metadata.clouds import SIMULATORS
from tests.support.ansible import CHECKOUT, LOCAL
from tests.support.commands import run

PAGES = [CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md"), *CHECKOUT.glob("roles/*/README.md")]


def examples():
    for page in ("README.md", "docs/hooks.md", "docs/budget.md", "docs/walkthroughs.md"):
        for number, text in enumerate(re.findall(r"```yaml\n(.*?)```", (CHECKOUT / page).read_text(), re.S), start=1):
            yield f"{page.removeprefix('docs/').removesuffix('.md')}{number}", yaml.safe_load(text)


def test_protect_installs_each_example_and_says_what_the_text_says(ansible, tmp_path):
    hosts = dict(examples())
    with SIMULATORS["gce"]() as vm:
        common = {"hostgrace_provider": "gce", "hostgrace_endpoint": vm.endpoint}
        common["hostgrace_prefix"] = tmp_path / "{{ inventory_hostname }}"
        inventory = {
            "all": {"vars": LOCAL},
            "web": {"vars": common, "hosts": hosts},
            "balancers": {"hosts": {"lb1": {}}},
        }
        ansible.playbook("hostgrace.cloud.protect", inventory, variables={"hostgrace_target": "web"})
    checks = {
        name: json.loads(run(tmp_path / name / "usr/local/bin/hostgrace", "check", "--json").stdout) for name in hosts
    }

    for name, variables in hosts.items():
        assert {hook["name"] for hook in checks[name]["hooks"]} == {
            hook["name"] for hook in variables.get("hostgrace_hooks", [])
        }
    too_slow = {name: {row["kind"]: row["too_slow"] for row in check["fit"]} for name, check in checks.items()}
    assert too_slow["walkthroughs1"] == {"terminate": [], "preempt": ["checkpoint"], "shutdown": ["checkpoint"]}
    assert too_slow["walkthroughs2"]["shutdown"] == []
    assert checks["budget1"]["budget"] == {"window": 60, "hooks_until": 40, "kill_at": 45}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], path
