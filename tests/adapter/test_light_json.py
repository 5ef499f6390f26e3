import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillpress_runtime.core import light_json
from tests.support import REPOSITORY

documents = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)
ECHO = f"""
import sys
sys.path.insert(0, {str(REPOSITORY / "src")!r})
from skillpress_runtime.core import light_json
try:
    print(light_json.dumps(light_json.read_event()), "re" in sys.modules)
except ValueError:
    print("refused")
"""


@given(documents)
def test_it_agrees_with_the_standard_library(document):
    assert light_json.dumps(document) == json.dumps(document, separators=(",", ":"))
    assert json.loads(light_json.dumps(document, ensure_ascii=False)) == document
    assert light_json.loads(f" {json.dumps(document, ensure_ascii=False)}\r\n") == document


@pytest.fixture(params=["current", "python3.9"])
def echo(request, tool):
    python = sys.executable if request.param == "current" else tool(request.param)
    return [python, "-I", "-S", "-c", ECHO]


def test_an_event_is_read_past_a_bom_without_re_and_without_waiting_for_the_end(echo):
    with subprocess.Popen(echo, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write('\ufeff{"a": "技"}\r\n'.encode())
        process.stdin.flush()
        process.wait(30)
        assert process.stdout.read() == b'{"a":"\\u6280"} False\n'


def test_a_brace_at_the_end_of_a_chunk_does_not_end_the_event(echo):
    event = json.dumps({"content": "}" * 300_000}, separators=(",", ":"))
    done = subprocess.run(echo, input=event, capture_output=True, text=True)
    assert done.stdout.startswith(event)


@pytest.mark.parametrize("text", ["", "{", '{"a": }', "{} x"])
def test_broken_json_is_a_value_error(echo, text):
    assert subprocess.run(echo, input=text, capture_output=True, text=True).stdout == "refused\n"
