import re
import shlex
import tomllib
from pathlib import Path

import click
import pytest

from streamids.cli.main import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(pattern):
    return [
        (page.name, found) for page in PAGES for found in re.findall(pattern, page.read_text(), re.M | re.S)
    ]


def test_links_lead_to_files_and_the_readme_lists_every_page():
    links = {
        (page.parent / link).resolve()
        for page in PAGES
        for link in re.findall(r"\]\(([^):#]+)[)#]", page.read_text())
    }
    assert [link for link in links if not link.exists()] == []
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []


@pytest.mark.parametrize(("page", "block"), text_of(r"^```(?:sh|console)\n(.*?)^```"))
def test_documented_commands_and_their_flags_exist(page, block):
    for line in re.findall(r"(?:^|[ /(])streamids ([a-z][^|>)\n]*)", block.replace("\\\n", " "), re.M):
        words, command = shlex.split(line.replace('"$(', " "), comments=True), main
        while isinstance(command, click.Group) and words and not words[0].startswith("-"):
            command = command.commands[words.pop(0)]
        flags = {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= flags | {"--help"}, line


def test_documented_config_files_are_accepted(tmp_path):
    blocks = text_of(r"^```toml\n(.*?)^```")
    assert blocks
    for _, block in blocks:
        assert tomllib.loads(block)
        (tmp_path / "config.toml").write_text(block)
        main.commands["worker"].make_context("worker", [f"--config={tmp_path / 'config.toml'}"])
