"""docs/contributing.md shows the code as it is."""

import re

from harness.sandbox import ROOT

GUIDE = (ROOT / "docs/contributing.md").read_text()
SERVICES = ROOT / "modules/services/src"


def test_the_example_is_the_whole_real_service() -> None:
    shown = dict(re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)^```$", GUIDE, re.M | re.S))
    assert shown == {str(path.relative_to(ROOT)): path.read_text() for path in (SERVICES / "base/chrony").iterdir()}


def test_the_examples_line_is_in_the_catalog() -> None:
    (line,) = re.findall(r"listed::<.*", GUIDE)
    assert line in (SERVICES / "catalog.rs").read_text()


def test_the_paths_that_it_names_exist() -> None:
    paths = re.findall(r"`((?:modules|tests)/\S+?)`", GUIDE)
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []
