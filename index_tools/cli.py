"""The `ccdd-index` command. Each command imports what it needs, so that `--help` answers at once."""

from ccdd import terminal
from ccdd.workers import tune_process
from index_tools import building, concepts, learning, listing, sharding, upkeep
from index_tools.evaluation import cli as evaluation

app = terminal.new_app("Build, maintain and evaluate ccdd's indexes of reference videos.")
app.callback()(tune_process)
app.command()(building.add)
app.command("list")(listing.list_references)
app.command()(upkeep.remove)
app.command()(listing.info)
app.command()(listing.duplicates)
app.command()(upkeep.check)
app.command()(upkeep.compact)
app.command()(upkeep.backup)
app.command()(upkeep.restore)
app.command()(building.merge)
app.command()(sharding.shard)
app.command()(sharding.release)
app.command()(learning.train)
app.add_typer(concepts.app, name="concepts")
evaluation.app.command("concepts")(concepts.evaluate)
app.add_typer(evaluation.app, name="evaluate", cls=evaluation.CopiesByDefault)
