import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest

import ordmap_fast as om
from ordmap_fast._errors import keyword
from ordmap_fast.cli.commands import ordmap
from ordmap_fast.cli.commands.options import split
from ordmap_fast.cli.errors import as_flags, described, option


@pytest.mark.parametrize(
    ("cure", "flags"),
    [
        (keyword("kind", "logits"), "--kind logits"),
        (keyword("repair", True), "--repair"),
        (keyword("sum_tolerance"), "--sum-tolerance"),
        (keyword("sum_tolerance", 0.25), "--sum-tolerance 0.25"),
        (keyword("classes", range(3)), "--classes 0,1,2"),
        (keyword("columns", ["low risk", "<5"]), "--columns 'low risk,<5'"),
    ],
)
def test_a_cure_is_spelled_as_an_option(cure, flags):
    message = "the label 'kind=a' is odd: pass " + cure
    spelled = f"the label 'kind=a' is odd: pass {flags}"
    assert as_flags(message) == described(ValueError(message)) == spelled
    assert described(om.RowError(3, message)) == f"proba, row 4: {spelled}"


@pytest.mark.parametrize("classes", [["no", 'yes, "sure"', "it's $5"], list(map(str, range(50)))])
def test_a_list_of_classes_can_be_pasted(classes):
    _, value = shlex.split(as_flags(keyword("classes", classes)))
    assert split(value) == classes


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_a_class_with_a_terminal_code_can_be_pasted():
    flags = as_flags(keyword("classes", ["it's\x1b[2J", "5\N{NO-BREAK SPACE}m\\"]))
    assert flags.isprintable()
    typed = subprocess.check_output([shutil.which("bash"), "-c", f"printf %s {flags}"])
    assert typed.decode() == "--classesit's\x1b[2J,5\N{NO-BREAK SPACE}m\\"


@pytest.mark.parametrize("flags", ["", "--label nothing", "--label y --classes a,b", "--by y"])
@pytest.mark.parametrize("total", [1.0, 5.0])
def test_terminal_codes_in_a_file_do_not_reach_the_terminal(run, save, flags, total):
    code = "\x1b]0;title\x07\x9b2J"
    save(pa.table({"y": [code], f"{code}0": [0.25], f"{code}1": [total - 0.25]}), "in.parquet")
    output = run.attempt(f"evaluate in.parquet {flags}").output
    assert r"\x1b]0;title\x07\x9b2J" in output
    assert output.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    "flags",
    ["--at-least 9", "--values 1,2", "--values 0,1,2,nan", "--threshold-weights 1", "--base 1"],
)
def test_a_bad_argument_is_called_by_its_option(run, save, parity, flags):
    save(parity, "in.parquet")
    message = run.fails(f"score in.parquet --label y -o out.csv {flags}")
    assert f"in.parquet: {flags.split()[0]} must be " in message


def test_every_keyword_that_the_library_advises_is_an_option():
    sources = (path.read_text("utf-8") for path in Path(om.__file__).parent.glob("_*/**/*.py"))
    advised = {
        name for text in sources for name in re.findall(r'(?:keyword|mention)\(\s*"(\w+)"', text)
    }
    options = {o for command in ordmap.commands.values() for p in command.params for o in p.opts}
    assert "kind" in advised
    assert set(map(option, advised - {"dim"})) <= options  # No file is read as an xarray.
