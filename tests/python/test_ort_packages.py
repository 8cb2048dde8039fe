"""Packages written for ONNX Runtime, unchanged, on the models that they ship with.

Run as a script with a package's name and a runtime's, this prints that package's answers.
"""

import io
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from processes import REPOSITORY, python

LINES = ["Sprat runs trained models", "Invoice 2048: total 37.50"]


def page():
    image = Image.new("RGB", (520, 150), "white")
    for row, line in enumerate(LINES):
        font = ImageFont.load_default(36)
        ImageDraw.Draw(image).text((20, 20 + 60 * row), line, fill="black", font=font)
    return image


def magika_answers():
    from magika import Magika

    page().save(png := io.BytesIO(), "PNG")
    files = [Path(__file__), REPOSITORY / "README.md", REPOSITORY / "cli/main.cpp"]
    magika = Magika()
    results = [*magika.identify_paths(files), magika.identify_bytes(png.getvalue())]
    return {"labels": [r.output.label for r in results], "scores": [r.score for r in results]}


def rapidocr_answers():
    import rapidocr

    # Named, so that the package has no reason to download any.
    folder = Path(rapidocr.__file__).parent / "models"
    models = {
        f"{task.title()}.model_path": str(next(folder.glob(f"*_{task}_*.onnx")))
        for task in ("det", "cls", "rec")
    }
    result = rapidocr.RapidOCR(params={**models, "Det.limit_side_len": 160})(page())
    return {"labels": result.txts, "scores": result.scores, "boxes": result.boxes.tolist()}


def forbid_the_network(event, arguments):
    assert event not in ("socket.getaddrinfo", "socket.connect"), arguments


def main(package, runtime):
    sys.addaudithook(forbid_the_network)
    sessions = []
    if runtime == "sprat":
        import sprat.ort

        sprat.ort.stand_in()
        load = sprat.load
        sprat.load = lambda *a, **k: sessions.append(load(*a, **k)) or sessions[-1]
    answers = {"magika": magika_answers, "rapidocr": rapidocr_answers}[package]()
    answers["models_run"] = sum(model.statistics()["shapes_bound"] > 0 for model in sessions)
    answers["has_real_runtime"] = (
        "onnxruntime_pybind11_state" in Path("/proc/self/maps").read_text()
    )
    print(json.dumps(answers))


@pytest.mark.parametrize(
    ("package", "labels", "models"),
    [("magika", ["python", "markdown", "cpp", "png"], 1), ("rapidocr", LINES, 3)],
)
def test_the_same_answers_with_sprat_standing_in(package, labels, models):
    theirs, ours = (
        json.loads(python(__file__, package, runtime).stdout)
        for runtime in ("onnxruntime", "sprat")
    )
    assert (theirs["models_run"], theirs["has_real_runtime"]) == (0, True)
    assert (ours["models_run"], ours["has_real_runtime"]) == (models, False)
    assert ours["labels"] == theirs["labels"] == labels
    assert ours.get("boxes") == theirs.get("boxes")
    assert np.allclose(ours["scores"], theirs["scores"], rtol=0, atol=1e-4)


def test_standing_in_too_late_is_an_error():
    script = "import onnxruntime, sprat.ort; sprat.ort.stand_in()"
    assert "imported already" in python("-c", script, status=1).stderr


if __name__ == "__main__":
    main(*sys.argv[1:])
