"""Makes the seeds that no test's run gives, and the files that go with them.

`fuzz.py` runs this under pytest, beside the tests, so that record.py keeps its models too.
"""

import io
import json
import pickle
import re
import struct
import sys
import tarfile

import catboost
import lightgbm as lgb
import numpy as np
import pytest
import treelite
import xgboost as xgb
from PIL import Image
from sklearn.ensemble import RandomForestClassifier

import samples
import sprat
from bench.compiled.graphs import compile_library
from extension_graphs import one_node, texts
from forests import classes, named_frame
from graphs import field, make_model, node
from models import HERE, mixed_graph, write_meta
from processes import execute
from record import SEEDS, keep
from tiny_tokenizers import rules_for_runs

FIXTURES = SEEDS / "fixtures"
FRAME, SIGNAL = named_frame(rows=120)
NUMBERS = FRAME.iloc[:, :4]
GOALS = [SIGNAL, classes(SIGNAL, 2), classes(SIGNAL, 3)]
SMALL = {"n_estimators": 2, "max_depth": 2}


@pytest.fixture(autouse=True)
def folders():
    FIXTURES.mkdir(parents=True, exist_ok=True)


def add(target, content):
    keep(target, bytes(content), bytes(content))


def light(rows=FRAME, goal=SIGNAL, **options):
    kind = lgb.LGBMRegressor if goal is SIGNAL else lgb.LGBMClassifier
    options |= {"verbose": -1, "n_jobs": 1, "min_data_per_group": 2, "min_child_samples": 5}
    return kind(**SMALL, **options).fit(rows, goal).booster_


@pytest.mark.parametrize("goal", GOALS)
def test_xgboost(goal):
    kind = xgb.XGBRegressor if goal is SIGNAL else xgb.XGBClassifier
    for rows, options in [
        (FRAME, {"enable_categorical": True}),
        (NUMBERS, {"booster": "dart"}),
        (NUMBERS, {"multi_strategy": "multi_output_tree"}),
    ]:
        booster = kind(n_jobs=1, **SMALL, **options).fit(rows, goal).get_booster()
        add("xgboost_json", booster.save_raw("json"))
        add("xgboost_ubjson", booster.save_raw("ubj"))


@pytest.mark.parametrize("goal", GOALS)
def test_lightgbm_and_treelite(goal):
    add("treelite", treelite.frontend.from_lightgbm(light(goal=goal)).serialize_bytes())
    for booster in (light(goal=goal), light(NUMBERS, goal, linear_tree=True)):
        # Most of the file is the settings of training, which are not read.
        text = re.sub(r"\[(?!categorical_feature)[a-z]\w*: .*\n", "", booster.model_to_string())
        add("lightgbm", text.encode())


def test_scikit_learn():
    """A pickled model holds the checkpoint that Sprat writes, with its note on the estimator."""
    for goal in (np.array(["a", "b", "c"])[GOALS[2]], np.stack(GOALS[1:], 1)):
        model = sprat.load(RandomForestClassifier(**SMALL).fit(NUMBERS, goal))
        saved = pickle.dumps(model)
        add("treelite", saved[re.search(rb"\x04\0\0\0.\0\0\0.\0\0\0[\2\3]", saved).start() :])


@pytest.mark.parametrize("goal", GOALS)
@pytest.mark.parametrize("policy", ["SymmetricTree", "Depthwise"])
def test_catboost(goal, policy, tmp_path):
    kind = catboost.CatBoostRegressor if goal is SIGNAL else catboost.CatBoostClassifier
    pool = catboost.Pool(FRAME, goal, cat_features=["city", "shop"])
    quiet = {"verbose": False, "thread_count": 1, "allow_writing_files": False}
    fitted = kind(n_estimators=4, max_depth=3, grow_policy=policy, one_hot_max_size=4, **quiet)
    fitted.fit(pool)
    del fitted.get_metadata()["catboost_version_info"]
    fitted.save_model(tmp_path / "cbm")
    add("catboost_cbm", (tmp_path / "cbm").read_bytes())
    fitted.save_model(tmp_path / "json", format="json", pool=pool)
    file = json.loads((tmp_path / "json").read_text())
    info = file["model_info"]
    file["model_info"] = {"params": {"loss_function": info["params"]["loss_function"]}}
    file["model_info"]["class_params"] = info.get("class_params")
    add("catboost_json", json.dumps(file, separators=(",", ":")).encode())


def library_with(folder, source):
    (folder / "stub.c").write_text(source)
    flags = ["-s", "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro"]
    return compile_library(folder / "stub.c", folder / "stub.so", *flags)


def test_tvm_and_libraries(tmp_path):
    for name in ("get_num_class", "dlr_hexagon_model_init", "__tvm_main__"):
        library = library_with(tmp_path, f"int {name};")
        add("library", library.read_bytes())
    outputs = [{"name": name, "dtype": "float32", "shape": [2, None]} for name in "abc"]
    write_meta(mixed_graph(FIXTURES, library), outputs, "cpu", {"Inputs": outputs})
    for part, target in enumerate(["json", "params", "meta"]):
        add(f"tvm_{target}", bytes([part]) + (FIXTURES / f"model.{target}").read_bytes())

    execute(sys.executable, HERE / "make_relax.py", tmp_path)
    modules = "const char __tvm_ffi__library_bin[] = {{{}}};".format
    for name in ("mixed", "branching", "takes_shape"):
        file = (tmp_path / f"{name}.so").read_bytes()
        start = file.index(b"relax.VMExecutable") + len(b"relax.VMExecutable")
        (size,) = struct.unpack_from("<Q", file, start)
        add("relax", file[start + 8 : start + 8 + size])
        kind = file[start - len(b"relax.VMExecutable") - 8 : start + 8 + size]
        packed = struct.pack("<5Q", 32 + len(kind), 2, 0, 0, 0) + kind
        add("library", library_with(tmp_path, modules(str(list(packed))[1:-1])).read_bytes())
    library_with(tmp_path, modules("[0 ... 32767] = 'R'")).replace(FIXTURES / "relax.so")


@pytest.mark.parametrize("form", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
@pytest.mark.parametrize("link", [tarfile.SYMTYPE, tarfile.LNKTYPE])
def test_archives(form, link, tmp_path):
    samples.save(samples.affine(), tmp_path, external="data")
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=form) as archive:
        archive.add(tmp_path / "model.onnx", "net/model.onnx")
        archive.add(tmp_path / "data", "net/weights")
        entry = tarfile.TarInfo("net/data")
        entry.type, entry.linkname = link, "weights" if link == tarfile.SYMTYPE else "net/weights"
        archive.addfile(entry)
    add("archive", file.getvalue().rstrip(b"\0") + bytes(1536))


def test_input_files():
    cat = catboost.CatBoostRegressor(verbose=False, allow_writing_files=False, **SMALL)
    cat.fit(FRAME, SIGNAL, cat_features=["city", "shop"]).save_model(FIXTURES / "4")
    for number, model in enumerate(
        [
            samples.affine().SerializeToString(),
            samples.sum_and_difference().SerializeToString(),
            samples.identity(object).SerializeToString(),
            light().model_to_string().encode(),
        ]
    ):
        (FIXTURES / str(number)).write_bytes(model)

    for dtype, order in [("<f4", "C"), (">f8", "F"), ("<i2", "F"), ("?", "C"), ("<f2", "C")]:
        np.save(file := io.BytesIO(), samples.ROWS.astype(dtype, order=order))
        add("npy", b"\0\0" + file.getvalue())
    add("json", b"\0\1" + json.dumps(samples.ROWS.tolist()).encode())
    add("json", b'\1\1{"a": [1, "NaN"], /* so */ "b": [true, -2e3]}')
    add("json", '\2\1[["é", "\\u00e9"]]'.encode())
    add("json", "\2\3\ufeffone\r\ntwo é\n\n".encode())
    add("csv", b"\0\2" + b"1,2,3,4\n5,6,7,8\n")
    for start in (b"\3\2", b"\4\2"):
        for options in ({}, {"sep": ";", "decimal": ","}, {"sep": "\t", "quoting": 1}):
            add("csv", start + FRAME[:4].to_csv(index=False, **options).encode())
        add("csv", start + FRAME[:2].to_csv().encode("utf-16"))


def test_images():
    for name, operator, x in [
        ("decoder", "ImageDecoder", (np.uint8, ["bytes"])),
        ("viewer", "Relu", (np.float32, [1, 3, 4, "width"])),
    ]:
        model = make_model([node(operator, "x", "y")], {"x": x}, "y", opset=20)
        (FIXTURES / name).write_bytes(model.SerializeToString())

    exif = Image.Exif()
    exif[0x0112] = 6
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (3, 5, 4), np.uint8))
    for kind, modes, options in [
        ("JPEG", "RGB L CMYK", {}),
        ("JPEG", "RGB", {"progressive": True}),
        ("PNG", "RGBA P LA 1", {}),
        ("PNG", "RGB P", {"compress_level": 0}),
        ("BMP", "RGB RGBA P 1", {}),
        ("PPM", "RGB L", {}),
        ("TIFF", "RGB RGBA P L", {}),
        ("TIFF", "RGB", {"compression": "tiff_lzw"}),
        ("WEBP", "RGB RGBA", {}),
        ("JPEG2000", "RGB L", {}),
    ]:
        for mode in modes.split():
            picture.convert(mode).save(file := io.BytesIO(), kind, exif=exif, **options)
            add("image", file.getvalue())


def test_tokenizers():
    text = texts("<s>ab Café's  a\u0301 中 [MASK] 12<|endoftext|>", "b")
    ids = np.array([[3, 4, 1], [0, 2, 5]])

    def run(op_type, inputs, outputs, **attributes):
        sprat.load(one_node(op_type, inputs, outputs, **attributes)).run(inputs)

    words = "\n".join(["[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]", "a", "##b", "cafe"])
    for name in ("BertTokenizer", "HfBertTokenizer"):
        run(name, [text], [np.int64] * 4, vocab_file=words, max_length=9, strip_accents=0)

    letters = [chr(code) for code in (*range(33, 127), *range(161, 173), *range(174, 324))]
    specials = ["<s>", "</s>", "<pad>", "<mask>", "<|startoftext|>", "<|endoftext|>"]
    tokens = ["ab", "b</w>", "ab</w>", *specials, *letters]
    vocab = json.dumps({token: i for i, token in enumerate(tokens)}, ensure_ascii=False)
    pairs = {"vocab": vocab, "merges": "#version\na b\na b</w>", "added_token": "é=400"}
    for name in ("GPT2Tokenizer", "RobertaTokenizer", "CLIPTokenizer"):
        run(name, [text], [np.int64] * 3, padding_length=-1, **pairs)
    spelling = "\n".join(f"{ord(letter)}\t{i}" for i, letter in enumerate(letters))
    lists = {"id_vocab": "\n".join(tokens[:12]), "added_tokens": "5\té", "all_special_ids": "3"}
    run("BpeDecoder", [ids], [object], byte_decoder=spelling, whitespace_token=1, **lists)

    pieces = [("<unk>", 2), ("<s>", 3), ("</s>", 3), ("▁", 1), ("a", 1), ("▁ab", 1), ("b", 4)]
    rules = rules_for_runs([1, 2])
    for algorithm, normaliser in [(1, b""), (2, field(1, b"nmt_nfkc") + field(2, rules))]:
        model = b"".join(field(1, field(1, p.encode()) + bytes([24, kind])) for p, kind in pieces)
        model += field(2, bytes([24, algorithm])) + field(3, normaliser)
        flags = [np.array([algorithm == 1])] * 4
        inputs = [text, np.zeros(1, np.int64), np.zeros(1, np.float32), *flags]
        run("SentencepieceTokenizer", inputs, [np.int32, np.int64, np.int32], model=model)
        run("SentencepieceDecoder", [ids, flags[0]][:algorithm], [object], model=model)
