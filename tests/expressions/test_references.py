import pytest

from taskcell_engine.expressions import referenced_nodes, referenced_nodes_in_code


def test_only_the_code_of_templates_counts():
    tree = {
        "a": [{"b": "=$('Text') {{ $('One').item }} {{ $node[\"Two\"].json }}"}],
        "c": "{{ $('Plain').item }}",
    }

    assert referenced_nodes(tree) == {"One", "Two"}


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("$( 'A b' ).item + $items(\"C\", 0) + $node.D.json + $(`E`)", {"A b", "C", "D", "E"}),
        (r"$('It\'s \u00e9')", {"It's é"}),
        ("[...$('A').all()]", {"A"}),
        ("$item(0).$node['A'].json", {"A"}),
        ("`https://x/${$('A').item.json.id}`", {"A"}),
        ("_('A').all() + _node['B']", {"A", "B"}),
        ("$('A' + n) + $(name) + $(`${a}`) + page.$('div') + my_('B') + $('')", set()),
        ("// $('A')\n/* $('B') */ \"$('C')\"\n  # _('D')\n$('E')", {"E"}),
    ],
)
def test_names_in_code(code, names):
    assert referenced_nodes_in_code(code) == names
