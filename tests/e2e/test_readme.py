"""The README's quick start, run from its own text."""
import os
import re
import subprocess

import pytest

from harness import ROOT

ENDPOINT = "http://127.0.0.1:8000"


@pytest.mark.parametrize("heading, interpreter", [
    ("With the AWS CLI", ["bash", "-euc"]),
    ("With boto3", ["/usr/bin/python3", "-c"]),
])
def test_the_quick_start_prints_what_the_readme_says(start_cluster, heading, interpreter):
    section = (ROOT / "README.md").read_text().split(f"### {heading}\n")[1]
    program, printed = re.findall(r"```\w+\n(.*?)```", section, re.S)[:2]
    assert ENDPOINT in program
    cluster = start_cluster(auth="off")
    result = subprocess.run([*interpreter, program.replace(ENDPOINT, cluster.nodes[0].endpoint)],
                            env=os.environ | {"PATH": os.defpath}, text=True, capture_output=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout.split() == printed.split()
