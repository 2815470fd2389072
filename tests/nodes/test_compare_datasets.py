import pytest

from tests.nodes.flow_support import field_pairs, join_flow, links

A = [{"k": 1}, {"k": 2, "v": 1}, {"k": 3, "v": 1, "w": 1}, {}]
B = [{"k": 3, "v": 2, "w": 2}, {"v": 1, "k": 2}, {"k": 4}]


def compare(first, second, version=2.3, **parameters):
    fields = field_pairs("k")
    flow = join_flow(
        "compareDatasets", [first, second], version, mergeByFields=fields, **parameters
    )
    return flow.run()


def outputs(ran):
    return [ran.json(output=output) for output in range(4)]


def test_four_outputs():
    ran = compare(A, B)
    sides = {"inputA": 1, "inputB": 2}
    report = {"keys": {"k": 3}, "same": {"k": 3}, "different": {"v": sides, "w": sides}}
    assert outputs(ran) == [[A[0]], [A[1]], [report], [B[2]]]
    assert links(ran.items(output=2)) == [[(0, 2), (1, 0)]]


def test_one_input_is_enough():
    assert outputs(compare([], B)) == [[], [], [], B]


@pytest.mark.parametrize(
    ("version", "parameters", "expected"),
    [
        (2, {}, B[0]),
        (2.3, {"resolve": "preferInput1"}, A[2]),
        (2.3, {"resolve": "mix", "exceptWhenMix": "w, z"}, {"k": 3, "v": 1, "w": 2, "z": None}),
        (
            2.3,
            {"resolve": "mix", "exceptWhenMix": "w", "preferWhenMix": "input2"},
            {**B[0], "w": 1},
        ),
    ],
)
def test_resolving_never_changes_what_earlier_nodes_gave(version, parameters, expected):
    ran = compare(A, B, version, **parameters)
    assert ran.json(output=2) == [expected]
    assert (ran.json("In0"), ran.json("In1")) == (A, B)


def test_skipped_fields():
    assert compare(A, B, options={"skipFields": "v, w"}).json(output=1) == A[1:3]
    first, second = ([{"k": 1, "o": {"at": n, "n": n}}] for n in (1, 2))
    (report,) = compare(first, second, options={"skipFields": "o.at"}).json(output=2)
    assert report["different"] == {"o": {"inputA": {"n": 1}, "inputB": {"n": 2}}}
    assert report["skipped"] == {"o": {"inputA": {"at": 1}, "inputB": {"at": 2}}}


def test_fuzzy():
    first, second = [{"k": 1, "v": None, "w": ""}], [{"k": "1", "v": 0}]
    assert outputs(compare(first, second)) == [first, [], [], second]
    assert outputs(compare(first, second, fuzzyCompare=True)) == [[], first, [], []]
    assert outputs(compare(first, second, 1, options={"fuzzyCompare": True}))[2] == second


def test_later_matches_count_only_if_asked_for():
    second = [{"k": 1}, {"k": 1, "v": 2}]
    assert outputs(compare(A[:1], second))[2:] == [[], second[1:]]
    ran = compare(A[:1], second, resolve="preferInput2", options={"multipleMatches": "all"})
    assert outputs(ran)[2:] == [second[1:], []]


def test_older_versions_need_the_field():
    assert "has the field 'k'" in compare(A, [{"j": 1}], 2.1).error.message
    assert compare(A, [{"j": 1}], 2.2).json(output=3) == [{"j": 1}]
