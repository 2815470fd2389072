import pytest

from tests.engine.flows import run_node

ITEMS = [{"n": n} for n in range(4)]


@pytest.mark.parametrize(
    ("parameters", "kept"),
    [
        ({}, [0]),
        ({"maxItems": 2}, [0, 1]),
        ({"maxItems": 2, "keep": "lastItems"}, [2, 3]),
        ({"maxItems": 9, "keep": "lastItems"}, [0, 1, 2, 3]),
        ({"maxItems": 0}, []),
        ({"maxItems": 0, "keep": "lastItems"}, []),
        ({"maxItems": -1}, [0, 1, 2]),
        ({"maxItems": 1.5, "keep": "lastItems"}, [2, 3]),
        ({"maxItems": "={{ '3' }}"}, [0, 1, 2]),
        ({"maxItems": "={{ $json.missing }}"}, [0, 1, 2, 3]),
    ],
)
def test_keeps_one_end_with_its_lineage(parameters, kept):
    items = run_node("limit", ITEMS, **parameters).items()
    assert [(item.json["n"], item.paired) for item in items] == [(n, n) for n in kept]


def test_an_unknown_choice_from_an_expression_is_named():
    assert "'middle'" in run_node("limit", ITEMS, keep="={{ 'middle' }}").error.message
