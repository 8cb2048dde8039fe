"""Pictures, text and top classes on the command line. Pillow gives the expected pixels."""

import numpy as np
import pytest
from onnx import TensorProto, helper
from PIL import Image, ImageOps

import samples
from graphs import make_model, node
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


def values(*words):
    return [output["values"] for output in command_json("run", "model.onnx", *words)["outputs"]]


@pytest.mark.parametrize(
    ("shape", "texts", "expected"),
    [
        ([], ["a=b"], "a=b"),
        ([None], ["x=Zoë", "", "[1]"], ["Zoë", "", "[1]"]),
        ([None, 1], ["a", "b"], [["a"], ["b"]]),
        ([1, None], ["a", "b"], [["a", "b"]]),
    ],
)
def test_text_takes_the_inputs_rank(folder, shape, texts, expected):
    samples.save(samples.identity(object, shape), folder)
    assert values(*(word for text in texts for word in ("--text", text))) == [expected]


def test_a_text_file_has_a_string_on_each_line(folder):
    samples.save(samples.identity(object, [None]), folder)
    (folder / "lines.TXT").write_bytes('\ufeff"one"\r\n\r\n 3\r\n'.encode())
    assert values("lines.TXT") == [['"one"', "", " 3"]]
    (folder / "wide.txt").write_text("one", encoding="utf-16")
    assert "not text in UTF-8" in command_error("run", "model.onnx", "wide.txt")
    assert "--text" in command_error("run", "model.onnx", "hello world")


def test_text_for_a_model_that_takes_none_is_refused(folder):
    samples.save(samples.affine(), folder)
    assert "takes text" in command_error("run", "model.onnx", "--text", "hello")


def test_sequences_and_maps_come_from_json(folder):
    vectorise = node("DictVectorizer", "m", "v", domain="ai.onnx.ml", int64_vocabulary=[7, -2, 5])
    nodes = [node("ConcatFromSequence", "s", "joined", axis=0), vectorise]
    proto = make_model(nodes, {}, "joined v")
    proto.opset_import.append(helper.make_opsetid("ai.onnx.ml", 1))
    number = helper.make_tensor_type_proto(TensorProto.FLOAT, None)
    proto.graph.input.extend(
        [
            helper.make_value_info("s", helper.make_sequence_type_proto(number)),
            helper.make_value_info("m", helper.make_map_type_proto(TensorProto.INT64, number)),
        ]
    )
    samples.save(proto, folder)
    (folder / "both.json").write_text('{"s": [[1], [2, 3]], "m": {"-2": 0.5, "7": 4}}')
    (folder / "s.json").write_text("[[1], [2, 3]]")
    (folder / "m.json").write_text('{"-2": 0.5, "7": 4}')
    assert values("both.json") == values("s.json", "m=m.json") == [[1, 2, 3], [[4, 0.5, 0]]]
    (folder / "m.json").write_text('{"seven": 4}')
    assert '"seven" is not an integer' in command_error("run", "model.onnx", "s.json", "m=m.json")
