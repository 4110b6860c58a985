"""All that the daemon was told: the command line, over the TOML file, over the defaults."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from ccdd.daemon.config import Config, ConfigError, Feed, default_state_folder, stream_or_file
from ccdd.daemon.config_file import ConfigFile
from ccdd.daemon.destinations import Webhook
from ccdd.daemon.journal.retention import Retention
from ccdd.daemon.uploads.settings import UploadSettings
from ccdd.decisions.rules import Rules
from ccdd.decisions.rules_file import RulesError, read_rules
from ccdd.toml_file import TomlFile

DEFAULT_ADDRESS = "127.0.0.1:9480"


@dataclass(frozen=True, slots=True)
class Settings:
    config: Config
    listen: str = DEFAULT_ADDRESS
    webhooks: tuple[Webhook, ...] = ()
    retention: Retention = field(default_factory=Retention)
    uploads: UploadSettings = field(default_factory=UploadSettings)
    rules: Rules = field(default_factory=Rules)


@dataclass(frozen=True, slots=True)
class CommandLine:
    index: Path
    feeds: tuple[Feed, ...] = ()
    listen: str | None = None
    state: Path | None = None
    config_file: Path | None = None

    def settings(self) -> Settings:
        """Reads the file afresh. Paths in it start from its own folder."""
        file, feeds, state, rules = ConfigFile(), self.feeds, self.state, Rules()
        if self.config_file:
            text, folder = TomlFile(self.config_file, ConfigError), self.config_file.parent
            file = text.parse(ConfigFile)
            feeds += tuple(self._feed(name, file, text, folder) for name in file.feeds)
            if file.state and not state:
                state = _path(file.state, folder)
            if file.rules:
                try:
                    rules = read_rules(_path(file.rules, folder))
                except RulesError as error:
                    raise ConfigError(str(error)) from None
        config = Config(
            self.index,
            feeds,
            (state or default_state_folder()).absolute(),
            back_search_s=file.back_search_minutes * 60,
            back_search_bytes=round(file.back_search_megabytes * 1e6),
        )
        return Settings(
            config,
            self.listen or file.listen or DEFAULT_ADDRESS,
            tuple(Webhook(name, table.url, table.secret) for name, table in file.webhooks.items()),
            Retention(file.retention_days, file.evidence_days),
            file.uploads,
            rules,
        )

    def _feed(self, name: str, file: ConfigFile, text: TomlFile, folder: Path) -> Feed:
        if any(feed.name == name for feed in self.feeds):
            raise text.complaint(("feeds", name), "--feed has this name too. Give each feed its own.")
        try:
            return file.feeds[name].applied_to(stream_or_file(name, file.feeds[name].url, folder))
        except ConfigError as error:
            raise text.complaint(("feeds", name, "url"), str(error)) from None


def _path(text: str, folder: Path) -> Path:
    # Path.expanduser raises on an unknown user, which a reload must survive.
    return folder / os.path.expanduser(text)  # noqa: PTH111
