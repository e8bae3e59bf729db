import re
import shutil
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parents[2]


def test_the_commands_of_the_manual_print_what_it_shows(run):
    shutil.copytree(ROOT / "examples", "examples")
    manual = (ROOT / "docs" / "command.md").read_text("utf-8")
    examples = re.findall(r"^    (?:\$ )?ordmap (.*)\n((?:    .*\n|\n)*)", manual, re.MULTILINE)
    assert len(examples) == 5
    for line, shown in examples:
        assert run(line).stdout.startswith(dedent(shown).strip())
