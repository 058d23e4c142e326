import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phpclaw_admin.sites.phpvalues import (
    MAX_BYTES,
    RECURSION,
    DamagedValueError,
    is_serialized,
    maybe_unserialize,
    php_array,
    serialize,
    unserialize,
)
from tests.support.servers import program

values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, min_size=1, max_size=4),
    max_leaves=12,
)


def php(code):
    return subprocess.run([program("php"), "-r", code], capture_output=True, check=True).stdout


def test_lengths_count_bytes():
    assert unserialize('s:7:"Hi 🎥";') == "Hi 🎥"
    assert unserialize('s:4:"café";', "latin-1") == unserialize(b's:4:"caf\xe9";', "latin-1") == "café"


@pytest.mark.parametrize(
    "text",
    [
        's:7:"Hi ?";',
        'a:2:{i:0;s:2:"Hi";}',
        'a:1:{i:0;s:2:"Hi";}}',
        "a:1:{N;i:1;}",
        "a:1:{i:0;R:9;}",
        "d:1.2.3;",
    ],
)
def test_damage_is_reported_without_the_text(text):
    with pytest.raises(DamagedValueError) as caught:
        maybe_unserialize(text)
    assert "Hi" not in str(caught.value)
    assert php_array(text) == {}


@pytest.mark.parametrize("text", ["", "yes", "a: note", "s:omething", "12:30", "i: 5; then", None, 5])
def test_other_values_are_left_alone(text):
    assert maybe_unserialize(text) == text


def test_what_php_itself_writes():
    written = php("""
        enum Suit { case Hearts; }
        class Box { private $a = 1; protected $b = [1.5, -0.25e-9]; public $self, $suit = Suit::Hearts; }
        $box = new Box; $box->self = $box; $shared = ['x' => 'é"};'];
        echo serialize([5 => $box, 'again' => $box, 'one' => &$shared, 'two' => &$shared,
            'last' => $box->suit]);
    """)
    box, shared = {"a": 1, "b": [1.5, -0.25e-9], "self": RECURSION, "suit": "Suit::Hearts"}, {"x": 'é"};'}
    value = unserialize(written)
    assert value == {5: box, "again": box, "one": shared, "two": shared, "last": "Suit::Hearts"}
    assert value[5].class_name == "Box"


def test_php_reads_what_we_write():
    value = {"a": [1, 2.5, None, True], "ü": {"k": "🎥"}}
    assert json.loads(php(f"echo json_encode(unserialize('{serialize(value)}'));")) == value


def test_a_custom_form_is_left_unread():
    assert unserialize('a:1:{i:0;C:5:"Vault":8:{pw=}1234}}') == [{}]


def test_php_array_numbers_a_list():
    assert php_array('a:1:{i:0;s:1:"x";}') == {0: "x"}


def doubling(levels):
    pairs = "".join(f"i:{level};a:2:{{i:0;R:{level + 1};i:1;R:{level + 1};}}" for level in range(1, levels))
    return f"a:{levels}:{{i:0;i:1;{pairs}}}"


def deepening(levels):
    links = "".join(f"i:{level};a:1:{{i:0;R:{level + 1};}}" for level in range(1, levels))
    return f"a:{levels}:{{i:0;i:1;{links}}}"


@pytest.mark.parametrize(
    "build",
    [
        lambda: "a:1:{i:0;" * 5000 + "N;" + "}" * 5000,
        lambda: "a:999999999:{i:0;N;}",
        lambda: f's:{MAX_BYTES}:"{"x" * MAX_BYTES}";',
        lambda: doubling(50),
        lambda: deepening(2000),
    ],
    ids=["deep", "overstated", "huge", "doubling", "deepening"],
)
def test_input_past_a_limit_is_refused(build):
    with pytest.raises(DamagedValueError):
        unserialize(build())


@given(values)
def test_a_value_survives_the_round_trip(value):
    assert is_serialized(serialize(value))
    assert unserialize(serialize(value)) == value


@given(values, st.data())
def test_a_cut_value_is_always_noticed(value, data):
    text = serialize(value)
    with pytest.raises(DamagedValueError):
        unserialize(text[: data.draw(st.integers(0, len(text) - 1))])


@given(values, st.integers(0), st.text('aOCERrsidbN:;{}"019-.', max_size=6))
def test_any_corruption_gives_a_value_that_prints_or_our_error(value, place, junk):
    text = serialize(value)
    place %= len(text)
    try:
        decoded = unserialize(text[:place] + junk + text[place + 1 :])
    except DamagedValueError:
        return
    assert json.dumps(decoded)
