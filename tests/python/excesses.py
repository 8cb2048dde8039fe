"""Small files and inputs that ask for far too much. test_limits.py runs this as a program.

Under a cap on memory, it prints the error for each and the seconds on the CPU that it took.
"""

import gzip
import json
import resource
import struct
import sys
import tarfile
import time
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper

import forest_excesses
import relax_bytecode as relax
import sprat
from graphs import floats, make_model, node
from local_functions import call, function, referring, with_functions
from loops import FOR_EVER, looping
from single_node import Fixed, ints, single_node

ENDLESS = {"x": floats(1), "trips": np.array(FOR_EVER)}
MEGABYTE = "a" * 2**20


def rank_of_a_reshape():
    return single_node("Reshape", floats(1), np.ones(33, np.int64))


def sizes_that_an_input_lists():
    return single_node("Reshape", floats(1), np.ones(2**20, np.int64))


def sizes_that_folding_lists():
    nodes = [node("Expand", "one count", "sizes"), node("Tile", "x sizes", "y")]
    inputs = {"x": floats(1)}
    return make_model(nodes, inputs, "y", {"one": np.int64(1), "count": [2**24]}), inputs


def rank_that_grows_in_a_loop():
    nodes = [
        node("SequenceConstruct", "h", "s"),
        node("ConcatFromSequence", "s", "next", axis=0, new_axis=1),
    ]
    return looping(nodes), ENDLESS


def nested_types():
    model = make_model([node("Identity", "x", "y")], {"x": floats(1)}, "y")
    inner = model.graph.input[0].type
    for _ in range(70):
        inner = inner.sequence_type.elem_type
    inner.tensor_type.elem_type = TensorProto.FLOAT
    return model, {}


def nested_json():
    return b'{"learner":' + b"[" * 10**6, {}


def doubling(last, name="x", levels=22):
    functions = [
        function(f"F{i}", "a", "b", [call(f"F{i + 1}", "a", "t"), call(f"F{i + 1}", "a", "b")])
        for i in range(levels)
    ]
    functions.append(function(f"F{levels}", "a", "b", [last]))
    return with_functions([call("F0", name, "y")], functions, {name: floats(1)}), {}


def functions_that_double():
    return doubling(node("Neg", "a", "b"))


def functions_that_repeat_a_long_attribute():
    return doubling(node("StringSplit", "a", "b", delimiter=MEGABYTE), levels=14)


def branching(output):
    branch = make_model([node("Neg", "a", "r")], {}, {"r": output}).graph
    return node("If", "a", "b", then_branch=branch, else_branch=branch)


def functions_that_repeat_a_long_name():
    return doubling(branching(None), MEGABYTE, levels=14)


def functions_that_repeat_a_long_symbol():
    return doubling(branching((np.float32, [MEGABYTE])), levels=14)


def functions_that_repeat_a_long_reference():
    return doubling(referring(node("LeakyRelu", "a", "b"), "alpha", MEGABYTE), levels=14)


def functions_that_repeat_a_long_location():
    weight = TensorProto(data_type=TensorProto.FLOAT, data_location=TensorProto.EXTERNAL)
    weight.external_data.add(key="location", value=MEGABYTE)
    return doubling(node("Constant", [], "b", value=weight), levels=14)


def function_that_returns_a_long_name():
    names = [f"y{i}" for i in range(20_000)]
    echo = function("F", "a", "a " * len(names), [])
    return with_functions([call("F", MEGABYTE, names)], [echo], {MEGABYTE: floats(1)}), {}


def bytecode_that_returns_a_large_tuple():
    instructions = [relax.invoke(1, "make_tuple", *[0] * 4000), relax.give(1)]
    return relax.library(instructions, [0] + [1] * 10**5), {}


def bytecode_that_makes_too_large_a_tuple():
    return relax.library([relax.invoke(1, "make_tuple", *[0] * 5000)], [0] * 10**5), {}


def bytecode_that_makes_many_axes():
    shape = relax.invoke(1, "make_shape", 0, *[relax.IMMEDIATE | n for n in [32] + [0, 1] * 32])
    return relax.library([shape], [0] * 10**5), {}


def size_of_a_result():
    return single_node("Expand", floats(1), ints([2**20, 2**20]))


def size_of_a_declared_input():
    pool = node("AveragePool", "x", "y", kernel_shape=[3, 1])
    return make_model([pool], {"x": (np.float32, [1, 1, 2**40, 1])}, "y"), {}


def size_past_64_bits():
    return single_node("ConstantOfShape", np.int64([2**40, 2**40]))


def size_of_a_sparse_weight():
    model, inputs = single_node("Neg", Fixed(floats(1)))
    index = helper.make_tensor("index", TensorProto.INT64, [1], [0])
    weight = helper.make_sparse_tensor(model.graph.initializer.pop(), index, [2**40])
    model.graph.sparse_initializer.append(weight)
    return model, inputs


def constants_that_double():
    nodes = []
    for i in range(45):
        nodes += [node("Neg", f"c{i}", f"n{i}"), node("Concat", f"c{i} n{i}", f"c{i + 1}", axis=0)]
    return make_model(nodes, {}, "c45", {"c0": floats(1)}), {}


def pixels_of_an_image():
    file = b"BM" + struct.pack("<3I3i2H", 0, 0, 54, 40, 2**15, 2**15 + 1, 1, 24) + bytes(24)
    return single_node("ImageDecoder", np.frombuffer(file, np.uint8))


def steps_of_a_loop():
    return looping([node("Identity", "h", "next")], steps="h"), ENDLESS


def items_that_a_loop_inserts():
    nodes = [node("SequenceInsert", "h x", "next")]
    return looping(nodes, before=[node("SequenceEmpty", [], "s")], start="s"), ENDLESS


def copies_of_one_item_in_the_results():
    return items_that_a_loop_inserts()[0], {"x": floats(2**18), "trips": np.array(1000)}


def steps_of_many_outputs():
    model, inputs = steps_of_a_loop()
    loop = model.graph.node[0]
    body = loop.attribute[0].g
    body.output.extend([body.output[-1]] * 200)
    loop.output.extend(f"stacked{i}" for i in range(200))
    return model, inputs


def copies_of_a_sequence():
    nodes = [node("SplitToSequence", "x", "s")]
    nodes += [node("SequenceErase", "s", f"s{i}") for i in range(200)]
    nodes += [node("SequenceLength", f"s{i}", f"n{i}") for i in range(200)]
    inputs = {"x": floats(50_000)}
    return make_model(
        [*nodes, node("Max", [f"n{i}" for i in range(200)], "y")], inputs, "y"
    ), inputs


def parts_of_a_split():
    return single_node("SplitToSequence", np.zeros(10**7, np.uint8))


def numbers_as_strings():
    return single_node("Cast", np.zeros(10**7, bool), to=TensorProto.STRING)


def parts_of_a_string():
    return single_node("StringSplit", np.array(["," * 14 * 10**6], object), delimiter=",")


def text_that_replaces_each_letter():
    return single_node(
        "StringRegexReplace",
        *(np.array([text], object) for text in ("a" * 10**5, "a", MEGABYTE)),
        domain="ai.onnx.contrib",
    )


def folders_of_an_archive():
    return gzip.compress(tarfile.TarInfo("a/" * 1000 + "b").tobuf() + bytes(1024)), {}


def entry_of_an_archive():
    entry = tarfile.TarInfo("model.onnx")
    entry.size = 2**31
    return gzip.compress(entry.tobuf()), {}


def links_of_an_archive():
    file = tarfile.TarInfo("file")
    file.size = 2**22
    parts = [file.tobuf(), bytes(file.size)]
    for i in range(300):
        link = tarfile.TarInfo(str(i))
        link.type, link.linkname = [tarfile.SYMTYPE, tarfile.LNKTYPE][i % 2], file.name
        parts.append(link.tobuf())
    return gzip.compress(b"".join(parts) + bytes(1024)), {}


# Each with the words that its error must have. Most need no memory_limit to be refused in time.
UNLIMITED = {
    rank_of_a_reshape: "more than 32 axes",
    sizes_that_an_input_lists: "the limit is 64",
    sizes_that_folding_lists: "the limit is 64",
    rank_that_grows_in_a_loop: "more than 32 axes",
    nested_types: "64 deep",
    nested_json: "64 deep",
    functions_that_double: "256 MiB",
    functions_that_repeat_a_long_attribute: "256 MiB",
    functions_that_repeat_a_long_name: "256 MiB",
    functions_that_repeat_a_long_symbol: "256 MiB",
    functions_that_repeat_a_long_reference: "256 MiB",
    functions_that_repeat_a_long_location: "256 MiB",
    function_that_returns_a_long_name: "256 MiB",
    bytecode_that_returns_a_large_tuple: "4194304 steps",
    bytecode_that_makes_too_large_a_tuple: "4194304 steps",
    bytecode_that_makes_many_axes: "4194304 steps",
    size_of_a_result: "memory limit",
    size_of_a_declared_input: "memory limit",
    size_past_64_bits: "64 bits",
    size_of_a_sparse_weight: "memory limit",
    constants_that_double: "memory limit",
    pixels_of_an_image: "1073741824 pixels",
    folders_of_an_archive: "64 deep",
    entry_of_an_archive: "1073741824 bytes",
    links_of_an_archive: "1073741824 bytes",
    **forest_excesses.CAUSES,
}
LIMITED = {
    steps_of_a_loop: "memory limit",
    items_that_a_loop_inserts: "memory limit",
    copies_of_one_item_in_the_results: "memory limit",
    steps_of_many_outputs: "memory limit",
    copies_of_a_sequence: "memory limit",
    parts_of_a_split: "memory limit",
    numbers_as_strings: "memory limit",
    parts_of_a_string: "memory limit",
    text_that_replaces_each_letter: "memory limit",
}


def cap_memory(room):
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    cap = pages * resource.getpagesize() + room
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))


def outcome(make):
    model, inputs = make()
    start = time.thread_time()
    try:
        limit = 2**24 if make in LIMITED else None
        sprat.load(model, threads=1, memory_limit=limit).run(inputs)
    except sprat.Error as error:
        return type(error).__name__, str(error), time.thread_time() - start
    return "no error", "", 0


if __name__ == "__main__":
    cap_memory(2**29)
    json.dump({make.__name__: outcome(make) for make in UNLIMITED | LIMITED}, sys.stdout)
