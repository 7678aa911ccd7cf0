"""What an installation tells its user: the budget, and which hooks fit which kind of event."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from .._agent.display import check_text
from .._agent.settings import preempt_warning
from .._core.budget import Budget
from .._core.config import Config
from .._core.fit import fit


def report(config: Config, budget: Budget) -> dict[str, Any]:
    facts = {"budget": asdict(budget), "fit": fit(config, budget, preempt_warning(config))}
    summary = check_text({**facts, "hooks": [asdict(hook) for hook in config.hooks]}).splitlines()
    return {"provider": config.host.provider, "preemptible": config.host.preemptible, "summary": summary, **facts}
