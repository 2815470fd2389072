import itertools
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskcell_runner.frames import BadFrame, Frame, FrameReader, FrameTooLarge
from taskcell_runner.inside.wire import HEADER, FromCell

LIMIT = 40
frames = st.builds(
    Frame, st.sampled_from(FromCell), st.integers(0, 2**32 - 1), st.binary(max_size=LIMIT)
)
cuts = st.lists(st.integers(0, 400))


def encoded(sent):
    return b"".join(HEADER.pack(len(f.payload), f.kind, f.number) + f.payload for f in sent)


def read(data, cut_at=()):
    reader, got = FrameReader(lambda _: LIMIT), []
    edges = [0, *sorted(cut_at), max([len(data), *cut_at])]
    try:
        for start, end in itertools.pairwise(edges):
            for frame in reader.feed(data[start:end]):
                got += [frame]
    except BadFrame as violation:
        return got, str(violation)
    return got, None


@given(st.lists(frames), cuts)
def test_frames_survive_any_split(sent, cut_at):
    assert read(encoded(sent), cut_at) == (sent, None)


@given(st.lists(frames), st.binary(), cuts)
def test_garbage_loses_no_earlier_frame_and_is_judged_alike_however_split(sent, garbage, cut_at):
    data = encoded(sent) + garbage
    got, violation = read(data, cut_at)
    assert got[: len(sent)] == sent
    assert data.startswith(encoded(got))
    assert (got, violation) == read(data)


@given(frames, st.data())
def test_half_a_frame_yields_nothing(frame, data):
    whole = encoded([frame])
    assert read(whole[: data.draw(st.integers(0, len(whole) - 1))]) == ([], None)


@given(st.integers(LIMIT + 1, 2**32 - 1))
def test_an_oversized_frame_is_refused_from_its_header_and_for_good(length):
    reader = FrameReader(lambda _: LIMIT)
    for data in (HEADER.pack(length, FromCell.LOG, 0), encoded([Frame(FromCell.LOG, 0, b"")])):
        with pytest.raises(FrameTooLarge):
            list(reader.feed(data))


def test_announcing_a_large_frame_costs_no_memory():
    tracemalloc.start()
    list(FrameReader(lambda _: 2**31).feed(HEADER.pack(2**31, FromCell.VALUE, 0) + b"x"))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1 << 20
