"""Half-precision numbers and stacks of small images give what plain float32 rows give."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ordmap_fast as om
from tests.kernels import oracles

HALVES = [np.float16, ml_dtypes.bfloat16]


def results(y, x, **keywords):
    found = om.score(y, x, ["ord_map", "crps", "to_proba"], **keywords)
    found = [*found.values(), om.ord_map(x, **keywords), om.crps(y, x, **keywords)]
    return np.reshape(found, (len(found), -1))


def stacks(x):
    """Yield images x classes x pixels: packed, cropped, reversed, with gaps, in other orders."""
    yield np.ascontiguousarray(x)
    yield np.pad(x, ((0, 0), (1, 1), (2, 1)), constant_values=np.nan)[:, 1:-1, 2:-1]
    yield x[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1]
    yield np.repeat(x, 2, axis=2)[..., ::2]
    yield np.asfortranarray(x)
    yield np.pad(x.swapaxes(1, 2).copy(), ((0, 0), (0, 1), (0, 0)))[:, :-1].swapaxes(1, 2)


@pytest.mark.parametrize("half", HALVES)
def test_every_half_precision_number_is_read_exactly(build, half):
    numbers = np.arange(1 << 15, dtype=np.uint16).view(half)
    for kind, sign in [("weights", 1), ("logits", -1)]:
        x = np.ones((len(numbers), 2), half)
        with np.errstate(invalid="ignore"):
            x[:, 0] = np.where(np.isinf(numbers), half(np.nan), numbers) * half(sign)
            wide = x.astype(np.float32)
        keywords = {"kind": kind, "nan_policy": "propagate"}
        for layout in (x, np.asfortranarray(x)):
            assert_array_equal(om.to_proba(layout, **keywords), om.to_proba(wide, **keywords))


@pytest.mark.parametrize("half", HALVES)
@pytest.mark.parametrize("classes", [2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33, 131])
def test_half_precision_rows_of_any_count_and_layout(build, half, classes):
    y, x = np.arange(200) % classes, oracles.mixed_rows(classes, 200, half)
    expected = results(y, x.astype(np.float32))
    for layout in oracles.layouts(x):
        for count in (1, 15, 16, 17, 63, 64, 65, 200):
            assert_array_equal(results(y[:count], layout[:count]), expected[:, :count])


@pytest.mark.parametrize("stored", [*HALVES, np.float32, np.float64])
@pytest.mark.parametrize("classes", [2, 5, 19])
def test_images_of_any_size_and_layout(build, stored, classes):
    y, x = np.arange(800) % classes, oracles.mixed_rows(classes, 800, stored)
    expected = results(y, x if stored == np.float64 else x.astype(np.float32))
    for pixels in [*range(1, 68), 127, 128, 129, 257]:
        size = len(x) // pixels * pixels if pixels > 67 else (2 + 140 // pixels) * pixels
        for images in stacks(x[:size].reshape(-1, pixels, classes).swapaxes(1, 2)):
            found = results(y[:size].reshape(-1, pixels), images, axis=1)
            assert_array_equal(found, expected[:, :size])


@pytest.mark.parametrize("side", [3, 28])
def test_threads_and_summaries_may_start_within_an_image(build, side):
    count = 150_000 // side**2
    rows = np.resize(oracles.mixed_rows(5, 301, np.float16), (count * side**2, 5))
    y = np.arange(len(rows)) % 5
    images, masks = rows.reshape(count, side, side, 5), y.reshape(count, side, side)
    images = np.moveaxis(images, -1, 1).copy()
    assert_array_equal(results(masks, images, axis=1, threads=3), results(y, rows))
    found = om.evaluate(masks, images, masks + 1, by=masks % 2, axis=1, threads=3)
    expected = om.evaluate(y, rows, y + 1, by=y % 2)
    if build.startswith("cuda"):  # A GPU adds floats in no fixed order.
        assert found[1].to_dict(flat=True) == pytest.approx(expected[1].to_dict(flat=True), 1e-9)
    else:
        assert found == expected
    images[-2, 3, 1, 2] = np.nan
    for call in (om.crps, om.evaluate):
        with pytest.raises(om.RowError) as error:
            call(masks, images, axis=1, threads=3)
        assert (error.value.row, error.value.column) == ((count - 2) * side**2 + side + 2, 3)
