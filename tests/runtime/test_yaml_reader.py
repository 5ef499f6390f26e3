import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from skillpress_runtime.core import yaml_reader
from skillpress_runtime.core.yaml_reader import YamlError, parse_yaml, read_yaml


@pytest.fixture(autouse=True, params=["CSafeLoader", "SafeLoader"])
def either_parser(request, monkeypatch):
    """Bundles have only the pure-Python parser."""
    monkeypatch.setattr(yaml_reader, "_Loader", getattr(yaml, request.param, yaml.SafeLoader))


def test_scalars_stay_text_and_nodes_know_their_line():
    fields = parse_yaml(
        "version: 1.10\non: no\nempty:\nquoted: ''\nlist:\n  - 010\n", "f", 5
    ).mapping()
    assert [node.plain() for node in fields.values()] == ["1.10", "no", None, "", ["010"]]
    (item,) = fields["list"].sequence()
    assert (fields["on"].boolean(), item.integer(), fields["list"].line, item.line) == (
        False,
        10,
        9,
        10,
    )


def test_aliases_and_merges_work():
    text = "a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}\nc: *a\n---\n"
    a = {"x": "1", "y": "2"}
    assert parse_yaml(text, "f").plain() == {"a": a, "b": {**a, "y": "3"}, "c": a}


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(9))
CHAIN = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(99))


@pytest.mark.parametrize(
    "text, line, cause",
    [
        ("a: 1\nb: 2\na: 3", 3, "given twice, first on line 1"),
        ("a: 1\nb: c: d", 2, "put quotes round"),
        ("a:\n\tb: 1", 2, "not tabs"),
        ('a: 1\nb: "open\nc: 2\n', 2, "quoted scalar"),
        ('a: 汉字汉字汉字\nb: "open\nc: 2\n', 2, "quoted scalar"),
        ("a: 1\nb: \x01", 2, "control characters"),
        ("a: *b", 1, "no anchor"),
        ("a: &a [*a]", 1, "no anchor"),
        ("a: !important x", 1, "read as a tag"),
        ("a: {{x}}", 1, "a key must be text"),
        ("a: 1\n---\nb: 2", 2, "second document"),
        (BOMB, 6, "aliases written out"),
        (CHAIN, 65, "levels deep"),
        ("- " * 100_000, 1, "levels deep"),
        ("[" * 100_000, 1, "nest"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_fault_has_file_line_and_cause(text, line, cause):
    with pytest.raises(YamlError, match=rf"^f\.yaml:{line}: .*{cause}"):
        parse_yaml(text, "f.yaml")


@pytest.mark.parametrize(
    "content, cause",
    [(b"a: 1\nb: \xe9", ":2: this is not UTF-8"), (b"#" * (2 << 20), ":1: the file is larger")],
    ids=["latin-1", "huge"],
)
def test_a_file_that_is_not_small_utf8_is_refused(tmp_path, content, cause):
    (tmp_path / "f").write_bytes(content)
    with pytest.raises(YamlError, match=cause):
        read_yaml(tmp_path / "f")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.recursive(
        st.text(min_size=1),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
        max_leaves=8,
    )
)
def test_whatever_pyyaml_writes_is_read_back(value):
    assert parse_yaml(yaml.safe_dump(value), "f").plain() == value
