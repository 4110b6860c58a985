"""The `ccdd` command."""

from ccdd import terminal
from ccdd.commands.demo import demo
from ccdd.commands.find import find
from ccdd.commands.report import report
from ccdd.commands.scan import scan
from ccdd.commands.serve import serve
from ccdd.commands.tag import tag
from ccdd.commands.token import token_app
from ccdd.workers import tune_process

app = terminal.new_app("Find copies of reference videos in files and live feeds.")
app.callback()(tune_process)
app.command()(scan)
app.command()(find)
# `serve` refuses stray arguments itself: the parser would echo them, and one may be a URL with a password.
app.command(context_settings={"allow_extra_args": True})(serve)
app.command()(report)
app.command()(tag)
app.add_typer(token_app, name="token")
app.command()(demo)

if __name__ == "__main__":
    app(prog_name="ccdd")
