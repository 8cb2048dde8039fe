"""`sprat run` on CSV files, as programs and spreadsheets save them."""

import csv
import os
import pty
import resource
import signal
import subprocess
import unicodedata
from pathlib import Path

import catboost
import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb

import samples
from bench.memory import peak_bytes
from forest_excesses import catboost_file, xgboost_file
from forests import assert_close, named_frame
from processes import COMMAND, command, command_error, command_json, execute, hear_interrupts

FRAME, SIGNAL = named_frame(rows=200)
FRAME["city"] = FRAME["city"].cat.add_categories("=cmd|' /C calc'!A0")
NUMBERS = FRAME.iloc[:, :4]
QUIET = {"n_estimators": 8, "verbose": -1, "n_jobs": 1, "min_data_per_group": 2}
NAMED = lgb.LGBMRegressor(**QUIET).fit(FRAME, SIGNAL)
NAMELESS = lgb.train({"verbose": -1, "num_threads": 1}, lgb.Dataset(NUMBERS.to_numpy(), SIGNAL), 8)
CLEAN = FRAME.to_csv(index=False)
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    NAMED.booster_.save_model("named.txt")
    NAMELESS.save_model("nameless.txt")
    return tmp_path


def scores(text, *flags, model="named.txt"):
    Path("rows.csv").write_bytes(text.encode())
    assert command("run", model, "rows.csv", "-o", "scores.csv", *flags) == ""
    return pd.read_csv("scores.csv", keep_default_na=False)


def refusal(text, *flags, model="named.txt"):
    Path("rows.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    Path("scores.csv").write_text("earlier")
    before = set(Path().iterdir())
    message = command_error("run", model, "rows.csv", "-o", "scores.csv", *flags)
    assert (Path("scores.csv").read_text(), set(Path().iterdir())) == ("earlier", before)
    return message


def saved(frame=FRAME, **options):
    return frame.to_csv(index=False, **options)


FORMS = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + saved(lineterminator="\r\n"),
    "CR": saved(lineterminator="\r"),
    "semicolons and decimal commas": saved(sep=";", decimal=","),
    "semicolons and points": saved(sep=";"),
    "quoted decimal commas": saved(decimal=","),
    "tabs": saved(sep="\t"),
    "tabs and decimal commas": saved(sep="\t", decimal=","),
    "quotes": saved(quoting=csv.QUOTE_ALL),
    "NA": saved(na_rep="NA"),
    "#N/A": saved(na_rep="#N/A"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n", 5) + ",,,,,,,\n\n",
    "title": 'Rows, 12" of them,,,,,,\nExported,2024,,,,,,\n\n' + CLEAN,
    "title that opens with a quoted word": '"Q1" report\n' + CLEAN,
    "title with one quote, and CRLF": '"Q1 report\r\n' + saved(lineterminator="\r\n"),
    "title of two lines": '"Q1\nreport";;\n' + saved(sep=";", quoting=csv.QUOTE_ALL),
    "sep line": "sep=;\n" + saved(sep=";", decimal=","),
    "other header": " AGE,Unit Price ,Debt,STEPS,time,noise,City,shop\n" + BODY,
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "spaces": CLEAN.replace(",", ", "),
    "other columns": FRAME[FRAME.columns[::-1]].assign(note='a, "b"\nc').to_csv(),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "no last newline": CLEAN.rstrip(),
    "categories as floats": saved(FRAME.astype({"shop": float})),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_in_any_form_gives_the_same_scores(form):
    assert_close(scores(FORMS[form])["prediction"].to_numpy(), NAMED.predict(FRAME))


@pytest.mark.parametrize(
    "text",
    [
        saved(NUMBERS),
        NUMBERS.to_csv(),
        saved(NUMBERS, header=False),
        "A title\n" + saved(NUMBERS, sep=";", decimal=","),
        saved(NUMBERS, header=False, sep=";", decimal=","),
    ],
    ids=["header", "index", "no header", "title", "decimal commas"],
)
def test_a_model_without_names_takes_columns_by_position(text):
    actual = scores(text, model="nameless.txt")["prediction"].to_numpy()
    assert_close(actual, NAMELESS.predict(NUMBERS.to_numpy()))


def with_cell(cell, text=CLEAN, delimiter=","):
    """In row 4, column 2."""
    rows = [line.split(delimiter) for line in text.split("\n")]
    rows[3][1] = cell
    return "\n".join(map(delimiter.join, rows))


WHOLE = saved(FRAME.assign(age=1, debt=1, noise=1, time=1, **{"unit price": 1}), sep=";")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (with_cell("12 kg"), 'row 4, column 2 ("unit price"): "12 kg" is not a number'),
        (with_cell("12 kg", saved(lineterminator="\r\n")), "row 4, column 2"),
        ('"Q1" report\r\n' + with_cell("12 kg", saved(lineterminator="\r\n")), "row 5, column 2"),
        (with_cell('"1,234"'), 'row 4, column 2 ("unit price"): "1,234" may have a separator of'),
        (with_cell("1.234", WHOLE, ";"), '"1.234" may have a separator of thousands'),
        (with_cell('"1,5"'), '"1,5" has a decimal comma, unlike the rest'),
        (with_cell("1,5"), "row 4 has 9 columns, but the header has 8"),
        (with_cell('"1'), "row 4, column 2: a quote is not closed"),
        (CLEAN[: CLEAN.rindex(",")], "row 201 has 7 columns"),
        (saved(FRAME.drop(columns="debt")), 'the header, in row 1, lacks "debt"'),
        (
            saved(FRAME.rename(columns={"age": "Age"}).assign(AGE=1)),
            'columns 1 and 9 could both be "age"',
        ),
        (CLEAN.encode("cp1252"), 'column 7 ("city") is not UTF-8'),
        (CLEAN.encode("utf-16"), "it is not UTF-8"),
        ("", "it is empty"),
    ],
    ids=range(14),
)
def test_a_fault_is_named_and_leaves_no_output(text, message):
    assert message in refusal(text)


def test_the_user_settles_what_is_ambiguous():
    x = np.tile([0.0, 1.234, 1234], 20)[:, None]
    exact = xgb.XGBRegressor(n_estimators=1, learning_rate=1, reg_lambda=0, n_jobs=1)
    exact.fit(x, x).save_model("echo.json")

    def number(cell, *flags):
        return round(scores(f"x\n{cell}\n", *flags, model="echo.json")["prediction"][0], 3)

    assert number("1.234") == number("1,234", "--decimal", "comma") == 1.234
    assert number("1.234", "--decimal", "comma") == number('"1,234"', "--decimal", "point") == 1234
    assert "thousands" in refusal('x\n"1,234"\n', model="echo.json")

    numbered = saved(pd.DataFrame(NUMBERS.to_numpy()))
    assert "--header or --no-header" in refusal(numbered, model="nameless.txt")
    assert len(scores(numbered, "--header", model="nameless.txt")) == 200
    assert len(scores(numbered, "--no-header", model="nameless.txt")) == 201


def test_kept_text_stays_text():
    notes = ["=1+1", "-inf", "+Infinity", "-NAN", "-2+3", "@SUM(1)", " =1", "\t=1"]
    notes += ["-1.5", "007", 'a;=1,"b"\nc', ""]
    rows = saved(FRAME[:12].assign(**{"=note": notes}))
    scores(rows, "--keep", "=note,shop")
    with Path("scores.csv").open(newline="") as file:
        header, *cells = csv.reader(file)
    assert header == ["'=note", "shop", "prediction"]
    assert [row[0] for row in cells] == ["'" + note for note in notes[:8]] + notes[8:]


def test_classes_and_further_outputs():
    fitted = catboost.CatBoostClassifier(
        8, verbose=False, thread_count=1, allow_writing_files=False
    )
    fitted.fit(FRAME, np.where(SIGNAL > 0, "=yes", "no"), cat_features=["city", "shop"])
    fitted.save_model("model.cbm")
    result = scores(CLEAN, "--outputs", "label,prediction", model="model.cbm")
    assert list(result) == ["label", "prediction_0", "prediction_1"]
    assert result["label"].str.lstrip("'").tolist() == fitted.predict(FRAME).tolist()
    assert_close(result.iloc[:, 1:].to_numpy(), fitted.predict_proba(FRAME))


def test_a_skipped_row_of_empty_cells_is_reported():
    Path("rows.csv").write_text(f"{HEADER}\n,,,,,,,\n{BODY}")
    warning = execute(COMMAND, "run", "named.txt", "rows.csv", "-o", "scores.csv").stderr
    assert "row 2 has only empty cells" in warning
    assert len(pd.read_csv("scores.csv")) == 200


@pytest.mark.parametrize("first", ["2021,2022,2023,2024", "2024,,,"])
def test_a_first_row_that_may_not_be_data_is_ambiguous(first):
    assert "--no-header" in refusal(
        f"{first}\n{saved(NUMBERS, header=False)}", model="nameless.txt"
    )


@pytest.mark.parametrize("written", [["False", "True"], ["0.0", "1.0"], [" 0", " 1"]])
def test_catboost_s_categories_are_not_guessed(written):
    frame = pd.DataFrame({"flag": (SIGNAL > 0).astype(int), "age": FRAME["age"]})
    fitted = catboost.CatBoostRegressor(8, verbose=False, thread_count=1, allow_writing_files=False)
    fitted.fit(frame, SIGNAL, cat_features=["flag"]).save_model("m.cbm")
    other = frame.assign(flag=np.array(written)[frame["flag"]])
    assert "--tidy-categories" in refusal(saved(other), model="m.cbm")
    for flag, rows in (("--tidy-categories", frame), ("--exact-categories", other)):
        actual = scores(saved(other), flag, model="m.cbm")["prediction"].to_numpy()
        assert_close(actual, fitted.predict(rows))


def test_a_new_category_is_reported():
    Path("rows.csv").write_text(CLEAN.replace("Oslo", "Bergen"))
    warning = execute(COMMAND, "run", "named.txt", "rows.csv", "-o", "scores.csv").stderr
    assert warning.count('"Bergen" is a category that training did not see') == 1
    frame = FRAME.assign(city=FRAME["city"].cat.remove_unused_categories())
    boosted = xgb.XGBRegressor(n_estimators=2, enable_categorical=True, n_jobs=1).fit(frame, SIGNAL)
    boosted.save_model("m.json")
    assert_close(scores(CLEAN, model="m.json")["prediction"].to_numpy(), boosted.predict(frame))
    assert "training did not see" in refusal(CLEAN.replace("Oslo", "Bergen"), model="m.json")


def test_a_word_is_not_taken_for_a_category_that_is_a_number():
    def train(categories):
        frame = pd.DataFrame({"kind": pd.Categorical(categories * 50)})
        settings = {"verbose": -1, "n_jobs": 1, "min_data_per_group": 2}
        fitted = lgb.LGBMRegressor(n_estimators=5, **settings).fit(frame, [10, 20, 30] * 50)
        fitted.booster_.save_model("m.txt")
        return fitted

    fitted = train(["1", "2", "red"])
    Path("rows.csv").write_text("kind\nbanana\n1\n")
    execute(COMMAND, "run", "m.txt", "rows.csv", "-o", "scores.npy")
    expected = fitted.predict(pd.DataFrame({"kind": pd.Categorical(["banana", "1"])}))
    assert expected[0] != expected[1]
    assert_close(np.load("scores.npy"), expected)
    train([1, 2, 3])
    assert '"banana" is not a number' in refusal("kind\nbanana\n1\n", model="m.txt")


def test_a_header_alone_gives_a_header_alone():
    scores(HEADER + "\n")
    assert Path("scores.csv").read_text() == "prediction\n"


def test_other_commands_and_outputs_take_csv():
    Path("rows.csv").write_text(CLEAN)
    command("run", "named.txt", "rows.csv", "-o", "scores.npy")
    assert_close(np.load("scores.npy"), NAMED.predict(FRAME))
    piped = command_json("run", "named.txt", "/dev/stdin", input=CLEAN)
    assert piped["outputs"][0]["values"] == np.load("scores.npy").tolist()
    assert command_json("check", "named.txt", "rows.csv")["agrees"]
    assert command_json("bench", "named.txt", "rows.csv", "--runs", 1)["inputs"] == {
        "data": [200, 8]
    }
    assert "8 trees" in command("inspect", "named.txt")
    assert "city: category, one of 5" in command("inspect", "named.txt")


def test_a_model_that_is_no_forest_takes_csv(folder):
    samples.save(samples.affine(), folder)
    actual = scores(saved(pd.DataFrame(samples.ROWS).add_prefix("x")), model="model.onnx")
    assert_close(actual.to_numpy(), samples.AFFINE_OF_ROWS)


def test_an_input_of_rank_one_is_a_column(folder):
    samples.save(samples.identity(np.float32, ["rows"]), folder)
    assert scores("x\n1\n2.5\n", model="model.onnx")["y"].tolist() == [1, 2.5]


def test_an_integer_is_never_rounded(folder):
    samples.save(samples.identity(np.int64, ["rows"]), folder)
    assert scores(f"x\n{2**53 - 1}\n", model="model.onnx")["y"].tolist() == [2**53 - 1]
    assert "too large to read exactly" in refusal(f"x\n{2**53 + 1}\n", model="model.onnx")


def test_a_blank_name_is_only_itself():
    Path("model.json").write_bytes(catboost_file(name="_"))
    assert 'lacks "_"' in refusal(",a\n1,2\n", model="model.json")
    assert "row 2 has 1 columns" in refusal("_,\n1\n", "--keep", " ", model="model.json")


def test_features_take_no_memory_until_a_file_has_them():
    Path("model.json").write_bytes(xgboost_file(features=2**24))
    Path("rows.csv").write_text("1,2,3\n")
    words = ["run", "model.json", "rows.csv", "--threads", 1]
    cap = (resource.RLIMIT_AS, (2**29, 2**29))
    message = command_error(*words, preexec_fn=lambda: resource.setrlimit(*cap))
    assert "row 1 has 3 columns of features, but the model takes 16777216" in message


def start_on_pipe(**options):
    words = [COMMAND, "run", "named.txt", "/dev/stdin", "-o", "scores.csv"]
    process = subprocess.Popen(words, stdin=subprocess.PIPE, **options)
    process.stdin.write(CLEAN.encode())
    return process


def test_memory_does_not_grow_with_the_file():
    with start_on_pipe() as process:
        peaks = []
        for copies in (800, 2400):
            process.stdin.write(BODY.encode() * copies)
            peaks.append(peak_bytes(process.pid))
    assert process.returncode == 0
    assert 0 < peaks[1] < peaks[0] + 2000 * 1024
    actual = pd.read_csv("scores.csv")["prediction"].to_numpy()
    assert_close(actual, np.tile(NAMED.predict(FRAME), 3201))


def test_ctrl_c_leaves_nothing_and_a_terminal_shows_progress(folder):
    terminal, screen = pty.openpty()
    with start_on_pipe(stderr=screen, preexec_fn=hear_interrupts) as process:
        process.stdin.write(BODY.encode() * 400)
        assert b" rows" in os.read(terminal, 1000)
        process.send_signal(signal.SIGINT)
        process.wait(20)
    assert process.returncode == -signal.SIGINT
    assert {path.name for path in folder.iterdir()} == {"named.txt", "nameless.txt"}
    os.close(terminal), os.close(screen)
