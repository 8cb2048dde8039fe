"""ImageDecoder, against Pillow."""

import io

import numpy as np
import pytest
from PIL import Image

import sprat
from single_node import single_node

FORMATS = ["BMP", "JPEG", "JPEG2000", "PNG", "PPM", "TIFF", "WEBP"]


def encoded(kind, mode="RGB"):
    pixels = np.random.default_rng(0).integers(0, 256, (21, 34, 4), np.uint8)
    file = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(file, kind)
    return file.getvalue()


def decode(content, **options):
    model, inputs = single_node("ImageDecoder", np.frombuffer(content, np.uint8))
    return sprat.load(model, **options).run(inputs)["y0"]


@pytest.mark.parametrize(
    ("kind", "mode"),
    [(kind, mode) for kind in FORMATS for mode in ("RGB", "L")]
    + [(kind, "RGBA") for kind in ("JPEG2000", "PNG", "TIFF", "WEBP")]
    + [(kind, "P") for kind in ("BMP", "PNG", "TIFF")],
)
def test_pixels_are_pillow_s(kind, mode):
    content = encoded(kind, mode)
    expected = np.asarray(Image.open(io.BytesIO(content)).convert("RGBA"))[..., :3]
    np.testing.assert_array_equal(decode(content), expected, strict=True)


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.9])
@pytest.mark.parametrize("kind", FORMATS)
def test_a_file_that_ends_early_is_refused(kind, share):
    content = encoded(kind)
    with pytest.raises(sprat.InputError, match="ImageDecoder"):
        decode(content[: int(share * len(content))])


def test_a_claimed_size_meets_the_memory_limit():
    with pytest.raises(sprat.LimitError, match="decoded image"):
        decode(b"P6 20000 20000 255 ", memory_limit=1 << 20)


@pytest.mark.parametrize("header", [b"P5 2 1 15 ", b"P5 1 1 65535 "])
def test_other_depths_than_8_bits_are_refused(header):
    with pytest.raises(sprat.InputError, match="not supported"):
        decode(header + b"\x0f\x0f")
