"""A node's scheduled jobs, run by hand."""

from feedline.server.jobs import upkeep_of
from feedline.server.scheduler import run_now


async def run_job(node, name):
    upkeep = upkeep_of(node.database, node.writer, node.settings, node.clock)
    await run_now(node.database, upkeep.jobs[name], on_busy=lambda: None)


def unschedule(monkeypatch, name):
    """Nodes that start from now on leave this job alone."""

    def without(*arguments):
        upkeep = upkeep_of(*arguments)
        del upkeep.jobs[name]
        return upkeep

    monkeypatch.setattr("feedline.server.node.upkeep_of", without)
