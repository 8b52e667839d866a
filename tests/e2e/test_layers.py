"""scripts/check-layers can fail."""
import subprocess

import pytest

from harness import ROOT


@pytest.mark.parametrize("source, include, objection", [
    ("lib/store/a.c", '#include "host/file.h"', None),
    ("lib/store/a.c", '#include <rocksdb/c.h>', None),
    ("lib/host/a.c", '#include <uv.h>', None),
    ("cmd/tool/a.c", '#include "consensus/group.h"', None),
    ("lib/host/a.h", '#include "store/kv.h"', "lists store after host"),
    ("lib/host/a.c", '#  include <store/kv.h>', "lists store after host"),
    ("lib/host/a.c", '#include "../store/kv.h"', "lists store after host"),
    ("lib/host/a.c", '#include "../../cmd/tool/a.h"', "nothing from outside"),
    ("lib/store/a.c", '#include <uv.h>', "only lib/host"),
    ("cmd/tool/a.c", '#include <uv.h>', "only lib/host"),
    ("lib/consensus/a.c", '#include <rocksdb/c.h>', "only lib/store"),
    ("lib/store/a.c", '#include <raft.h>', "only lib/consensus"),
    ("lib/stray/a.c", '', "does not list its folder"),
])
def test_includes(tmp_path, source, include, objection):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/meson.build").write_text(
        "subdir('host')\nsubdir('store')\nsubdir('consensus')\n")
    (tmp_path / source).parent.mkdir(parents=True)
    (tmp_path / source).write_text(include + "\n")
    result = subprocess.run([ROOT / "scripts/check-layers", tmp_path], text=True,
                            capture_output=True)
    assert result.returncode == (1 if objection else 0), result.stderr
    assert not objection or result.stderr.startswith(source) and objection in result.stderr
