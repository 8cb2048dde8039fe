"""ImageDecoder, against Pillow."""

import io
import struct
import zlib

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


def pillow_s(content):
    return np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png_of(indices, palette):
    header = chunk(b"IHDR", struct.pack(">2I5B", len(indices), 1, 8, 3, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(b"\0" + indices, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"PLTE", palette) + pixels + chunk(b"IEND", b"")


def bmp_of(header, palette, pixels):
    return b"BM" + struct.pack("<3I", 0, 0, 14 + len(header + palette)) + header + palette + pixels


EVERY_INDEX = bytes(range(256))


def test_an_index_past_the_palette_is_black():
    header = struct.pack("<3I2H", 40, 256, 1, 1, 8) + bytes(24)
    for content in png_of(EVERY_INDEX, b"aaabbb"), bmp_of(header, b"aaa\0bbb\0", EVERY_INDEX):
        assert decode(content).tobytes() == b"aaabbb" + bytes(3 * 254)


def test_the_oldest_kind_of_bmp_has_all_its_colours():
    content = bmp_of(struct.pack("<I4H", 12, 256, 1, 1, 8), EVERY_INDEX * 3, EVERY_INDEX)
    np.testing.assert_array_equal(decode(content), pillow_s(content))


@pytest.mark.parametrize("damaged", [b"aaa", b"\1\0\1"])
def test_a_png_whose_checksum_is_wrong_is_refused(damaged):
    content = png_of(b"\1\0\1", b"aaabbb")
    assert decode(content).tobytes() == b"bbbaaabbb"
    assert content.count(damaged) == 1
    with pytest.raises(sprat.InputError, match="damaged"):
        decode(content.replace(damaged, bytes(3)))


def tiff(width, height, samples, pieces, tags):
    """8-bit samples in uncompressed strips or tiles. `tags` map numbers to lists of shorts."""
    starts, sizes = (324, 325) if 322 in tags else (273, 279)
    lengths = [len(piece) for piece in pieces]
    tags = tags | {256: [width], 257: [height], 258: [8] * samples, 277: [samples]}
    tags |= {262: [2 if samples > 2 else 1], starts: np.cumsum([8, *lengths[:-1]]), sizes: lengths}
    body, directory = b"".join(pieces), struct.pack("<H", len(tags))
    for tag, values in sorted(tags.items()):
        field = np.array(values, "<u2").tobytes()
        if len(field) > 4:
            body, field = body + field, struct.pack("<I", 8 + len(body))
        directory += struct.pack("<HHI4s", tag, 3, len(values), field)
    return struct.pack("<2sHI", b"II", 42, 8 + len(body)) + body + directory + bytes(4)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_of_tiles_comes_upright(orientation):
    pixels = np.random.default_rng(0).integers(0, 256, (32, 48, 3), np.uint8)
    tiles = [pixels[y : y + 16, x : x + 16].tobytes() for y in (0, 16) for x in (0, 16, 32)]
    tiled = tiff(34, 21, 3, tiles, {274: [orientation], 322: [16], 323: [16]})
    plain = io.BytesIO()
    Image.fromarray(pixels[:21, :34]).save(plain, "TIFF", tiffinfo={274: orientation})
    np.testing.assert_array_equal(decode(tiled), pillow_s(plain.getvalue()), strict=True)


def test_a_tiff_s_alpha_leaves_its_colours_alone_beside_other_samples():
    content = tiff(1, 1, 5, [bytes([200, 100, 50, 128, 7])], {338: [2, 0]})
    assert decode(content).tolist() == [[[200, 100, 50]]]


def test_a_tiff_of_signed_samples_is_refused():
    assert decode(tiff(2, 1, 1, [b"\xff\5"], {339: [1]}))[0, :, 0].tolist() == [255, 5]
    with pytest.raises(sprat.InputError, match="of a kind that is not supported"):
        decode(tiff(2, 1, 1, [b"\xff\5"], {339: [2]}))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_comes_upright(orientation):
    file = io.BytesIO()
    picture = Image.open(io.BytesIO(encoded("PNG")))
    picture.save(file, "TIFF", tiffinfo={274: orientation})
    np.testing.assert_array_equal(decode(file.getvalue()), pillow_s(file.getvalue()), strict=True)
