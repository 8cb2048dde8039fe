"""Pictures and top classes on the command line. Pillow gives the expected pixels."""

import numpy as np
import pytest
from PIL import Image, ImageOps

import samples
from processes import COMMAND, command, command_error, command_json, execute

PIXELS = np.random.default_rng(0).integers(0, 256, (12, 20, 4), np.uint8)
PICTURE = Image.fromarray(PIXELS[..., :3])
ANY_SIZE = [1, 3, "height", "width"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PICTURE.save("picture.png")
    return tmp_path


@pytest.fixture
def taken(folder):
    """What a model whose input has that type and shape is given."""

    def run(shape, *words, dtype=np.float32):
        samples.save(samples.identity(dtype, shape), folder)
        execute(COMMAND, "run", "model.onnx", *words, "-o", "taken.npy")
        return np.load("taken.npy")

    return run


def planes(image):
    return np.asarray(image, np.float32).transpose(2, 0, 1)[None]


def bilinear(image, height, width):
    """Pillow's resizing, without its rounding to bytes."""
    bands = [band.convert("F").resize((width, height), Image.BILINEAR) for band in image.split()]
    return np.stack(bands)[None]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["turned.png", "turned.jpg"])
def test_a_picture_is_turned_as_its_exif_block_says(taken, name, orientation):
    exif = Image.Exif()
    exif.endian = "<>"[orientation % 2]
    exif[0x010F], exif[0x0112] = "a camera's maker", orientation
    PICTURE.save(name, exif=exif)
    assert np.array_equal(taken(ANY_SIZE, name), planes(ImageOps.exif_transpose(Image.open(name))))


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.png", "L", {}),
        ("a.png", "1", {}),
        ("a.png", "P", {}),
        ("a.jpg", "L", {}),
        ("a.jpg", "RGB", {"progressive": True}),
    ],
)
def test_any_kind_of_pixel_becomes_the_models(taken, name, mode, options):
    PICTURE.convert(mode).save(name, **options)
    colour = Image.open(name).convert("RGB")
    assert np.array_equal(taken(ANY_SIZE, name), planes(colour))
    assert np.array_equal(taken([1, 1, None, None], name)[0, 0], colour.convert("L"))


def test_sixteen_bits_are_scaled_to_the_same_levels(taken):
    Image.fromarray(PIXELS[..., 0].astype(np.uint16) * 257).save("deep.png")
    assert np.array_equal(taken([None, None], "deep.png"), PIXELS[..., 0])


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "RGB"])
def test_white_shows_through_clear_pixels(taken, mode):
    key = {"transparency": tuple(PIXELS[0, 0, :3].tolist())} if mode == "RGB" else {}
    Image.fromarray(PIXELS).convert(mode).save("clear.png", **key)
    clear = Image.open("clear.png").convert("RGBA")
    assert clear.getextrema()[3][0] < 255
    on_white = Image.alpha_composite(Image.new("RGBA", clear.size, "white"), clear).convert("RGB")
    assert np.abs(taken(ANY_SIZE, "clear.png") - planes(on_white)).max() <= 0.51


def test_layouts_follow_the_inputs_shape(taken):
    rgb = PIXELS[..., :3]
    assert np.array_equal(taken(["batch", None, None, 3], "picture.png", dtype=np.uint8), [rgb])
    assert np.array_equal(taken([3, 12, 20], "picture.png", "--bgr"), planes(rgb)[0, ::-1])
    assert np.array_equal(taken(None, "picture.png", "--layout", "hwc"), [rgb])


@pytest.mark.parametrize(
    ("shape", "flags", "size"),
    [
        ([1, 3, 5, 7], [], (5, 7)),
        ([1, 3, 30, 31], [], (30, 31)),
        (ANY_SIZE, ["--resize", "9,4"], (9, 4)),
        (ANY_SIZE, ["--resize", "6"], (6, 10)),
        (ANY_SIZE, ["--shape", "x=1,3,2:4:8,8:8:64"], (4, 8)),
    ],
)
def test_resizing_is_pillows(taken, shape, flags, size):
    assert np.abs(taken(shape, "picture.png", *flags) - bilinear(PICTURE, *size)).max() < 1e-3


def test_the_usual_steps_for_imagenet(taken):
    flags = ["--resize", 6, "--mean", "123.675,116.28,103.53", "--scale", "1/58.395,1/57.12,0.02"]
    centre = bilinear(PICTURE, 6, 10)[0, :, 1:5, 3:7].transpose(1, 2, 0)
    expected = (centre - [123.675, 116.28, 103.53]) / [58.395, 57.12, 50]
    assert np.abs(taken([1, 4, 4, 3], "picture.png", *flags) - expected).max() < 1e-4


def test_a_vector_of_bytes_takes_the_file_itself(taken, folder):
    given = taken([None], "picture.png", dtype=np.uint8)
    assert given.tobytes() == (folder / "picture.png").read_bytes()


def test_levels_that_are_left_unscaled_are_pointed_out(folder):
    samples.save(samples.identity(np.float32, ANY_SIZE), folder)
    assert "--scale" in execute(COMMAND, "run", "model.onnx", "picture.png").stderr
    command("run", "model.onnx", "picture.png", "--scale", "1/255")


@pytest.mark.parametrize(
    ("shape", "flags", "status", "cause"),
    [
        ([1, None, None, None], "", 1, "give the layout"),
        ([1, 4, 9, 9], "--layout chw", 1, "1 or 3 channels"),
        ([5], "", 1, "not the shape of an image"),
        ([1, 3, 9, 9], "--resize 8", 1, "resized to 8 by 13"),
        (ANY_SIZE, "--resize 224x224", 2, "HEIGHT,WIDTH"),
        (ANY_SIZE, "--resize 99999999", 1, "limit"),
        (ANY_SIZE, "--mean 1,2", 2, "2 numbers"),
        (ANY_SIZE, "--scale 1/0", 2, "--scale"),
    ],
)
def test_what_does_not_fit_is_named(folder, shape, flags, status, cause):
    samples.save(samples.identity(np.float32, shape), folder)
    assert cause in command_error("run", "model.onnx", "picture.png", *flags.split(), status=status)


@pytest.mark.parametrize("name", ["cut.png", "cut.jpg"])
def test_a_picture_that_is_cut_short_is_refused(folder, name):
    samples.save(samples.identity(np.float32, ANY_SIZE), folder)
    PICTURE.save(name)
    (folder / name).write_bytes((folder / name).read_bytes()[:-100])
    assert f'"{name}": the image is damaged' in command_error("run", "model.onnx", name)


def test_flags_that_would_do_nothing_or_harm_are_refused(folder):
    samples.save(samples.identity(np.uint8, ANY_SIZE), folder)
    np.save("x.npy", planes(PICTURE))
    words = ["run", "model.onnx", "--scale", "1/255"]
    assert "no input is a JPEG" in command_error(*words, "x.npy", status=2)
    assert "round the levels away" in command_error(*words, "picture.png", status=2)


def test_top_classes(folder):
    samples.save(samples.identity(np.float32, ["batch", 4, 1]), folder)
    np.save("scores.npy", np.float32([[0.25, 2, -1, 2], [0, 1, np.nan, 3]])[..., None])
    (folder / "labels.txt").write_bytes("\ufeffant\r\nbee, wild\r\ncat\r\némeu\r\n \r\n".encode())
    words = ["run", "model.onnx", "scores.npy", "--top", 2, "--labels", "labels.txt"]
    rows = command_json(*words)["outputs"][0]["top"]
    assert [[tuple(entry.values()) for entry in row] for row in rows] == [
        [(1, "bee, wild", 2), (3, "émeu", 2)],
        [(2, "cat", "NaN"), (3, "émeu", 3)],
    ]
    assert "2      1  bee, wild\n" in command(*words)
    (folder / "labels.txt").write_text("background\nant\nbee\ncat\nemu\n")
    assert "5 labels" in command_error(*words)
