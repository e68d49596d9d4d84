"""Hooks for MkDocs. They add the README, the changelog and the licence to the site, which checks their links too."""

from __future__ import annotations

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[1]
# The pages that files in the top folder become.
TOP_PAGES = {"README.md": "index.md", "CHANGELOG.md": "changelog.md", "LICENSE": "licence.md"}
RELATIVE_LINK = re.compile(r"(?<=\]\()(?![a-z]+:)[^)#\s]+")


def on_config(config: MkDocsConfig) -> None:
    """A new service's page joins the navigation by itself."""
    services = sorted(f"reference/{page.name}" for page in Path(config.docs_dir).glob("reference/*.md"))
    (reference,) = (section["Reference"] for section in config.nav or [] if "Reference" in section)
    reference.append({"Services": services})


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for name, page in TOP_PAGES.items():
        text = (ROOT / name).read_text()
        content = text if name.endswith(".md") else f"# Licence\n\n```text\n{text}```\n"
        files.append(File.generated(config, page, content=content))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Links are written for the repository, where these files are outside docs/."""

    def from_the_top(link: re.Match[str]) -> str:
        path = link[0]
        # The last is a link that is broken in the repository, and so has to be broken here too.
        return TOP_PAGES.get(path) or (path.removeprefix("docs/") if path.startswith("docs/") else f"../{path}")

    def from_docs(link: re.Match[str]) -> str:
        return TOP_PAGES.get(link[0].removeprefix("../"), link[0]) if link[0].startswith("../") else link[0]

    return RELATIVE_LINK.sub(from_the_top if page.file.src_uri in TOP_PAGES.values() else from_docs, markdown)
