"""The manual keeps up with the programs, and its links lead somewhere."""

import re
import subprocess

import pytest

from harness import ROOT
from harness.controller import PROGRAM

PAGES = subprocess.check_output(["git", "ls-files", "*.md"], cwd=ROOT, text=True).split()


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("name", PAGES)
def test_every_link_leads_somewhere(name):
    page = ROOT / name
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_it_names_every_flag_of_the_controller():
    usage = subprocess.check_output([PROGRAM, "--help"], text=True)
    flags = set(re.findall(r"--[a-z][a-z-]+", usage)) - {"--help", "--version"}
    page = (ROOT / "docs/install.md").read_text()
    assert flags
    assert [flag for flag in flags if f"`{flag}`" not in page] == []


def test_it_names_every_reason():
    reasons = re.findall(r"\bX\((\w+)\)", (ROOT / "core/model/reason.hpp").read_text())
    pages = "".join((ROOT / f"docs/{p}.md").read_text() for p in ("reasons", "settlement", "tasks"))
    assert reasons
    assert [reason for reason in reasons if f"`{reason}`" not in pages] == []
