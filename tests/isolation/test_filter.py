"""libseccomp's trees have had faults, so ours is held to the plain list, call by call."""

import itertools
import operator
import struct

import pyseccomp
import pytest

from taskcell_runner import syscalls

LOAD, AND, JUMP, RETURN = 0x20, 0x54, 0x05, 0x06
CONDITIONS = {0x15: operator.eq, 0x25: operator.gt, 0x35: operator.ge, 0x45: operator.and_}
ARGUMENTS = [0, 1, 2, 4, 0x22, 0x3D0F00, 2**32, 2**64 - 1]


def verdicts(program):
    instructions = list(struct.iter_unpack("=HBBI", program))
    calls = itertools.product([*range(520), 2**30, 2**32 - 1], ARGUMENTS)
    arch = pyseccomp.system_arch()
    return [run(instructions, struct.pack("=IIQ6Q", n, arch, 0, *[a] * 6)) for n, a in calls]


def run(instructions, data):
    place = value = 0
    while True:
        code, if_true, if_false, operand = instructions[place]
        place += 1
        if code == RETURN:
            return operand
        if code == LOAD:
            (value,) = struct.unpack_from("=I", data, operand)
        elif code == AND:
            value &= operand
        elif code == JUMP:
            place += operand
        else:
            place += if_true if CONDITIONS[code](value, operand) else if_false


@pytest.mark.parametrize("one_exec", [False, True])
def test_the_tree_judges_as_the_list_does(one_exec, monkeypatch):
    compile_afresh = syscalls.compile_filter.__wrapped__
    tree = compile_afresh(one_exec=one_exec)
    monkeypatch.setattr(syscalls, "_BINARY_TREE", 1)
    plain = compile_afresh(one_exec=one_exec)
    assert tree != plain
    assert verdicts(tree) == verdicts(plain)
    assert 0 < verdicts(tree).count(pyseccomp.ALLOW) < len(verdicts(tree)) / 4
