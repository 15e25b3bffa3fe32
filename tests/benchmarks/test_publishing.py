from benchmarks import publish
from benchmarks.setting import table

DOC = "A\n\n<!-- speed.face 00 -->\n| old |\n|---|\n\nB\n\n<!-- eyes.closed 00 -->\n| kept |\n"


def test_a_printed_table_replaces_its_own_and_nothing_else(tmp_path, capsys):
    table("Published", ["", "ms"], [["`fast`", "1\\2"]], "face")
    table("For the screen only", ["a"], [[1]])
    (path := tmp_path / "doc.md").write_text(DOC)
    publish.rewrite(path, publish.printed("speed", capsys.readouterr().out))
    new = f"face {publish.digest()} -->\n|  | ms |\n|---|---|\n| `fast` | 1\\2 |\n"
    assert path.read_text() == DOC.replace("face 00 -->\n| old |\n|---|\n", new)


def test_every_published_table_was_measured_on_the_shipped_files():
    tables = {name: one for path in publish.DOCS for name, one in publish.marked(path).items()}
    assert {publish.HEADLINE, "speed.face", "fairface.groups"} <= set(tables)
    stale = [
        name for name, (files, text) in tables.items() if files != publish.digest() or not text
    ]
    assert not stale, "run python -m benchmarks.publish"
