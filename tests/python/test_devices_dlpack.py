"""Tensors that stay on a CUDA device, with PyTorch on the other side."""

import numpy as np
import pytest
from onnx import TensorProto

import sprat
from device_cases import OTHERS, PRODUCTS
from devices import usable
from graphs import floats, make_model, node
from oracle import assert_agrees, assert_same_bits

NEGATE = make_model([node("Neg", "x", "y")], {"x": (np.float32, ["n", "m"])}, "y")


@pytest.fixture
def torch():
    usable("cuda")
    return pytest.importorskip("torch")


def on_host(torch, results):
    tensors = {name: torch.from_dlpack(result) for name, result in results.items()}
    assert all(tensor.is_cuda for tensor in tensors.values())
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}


@pytest.mark.parametrize(
    "name",
    [
        "attention_padded",
        "conv_block",
        "casts",
        "empty_batch",
        "float64",
        "gathers",
        "node_on_the_cpu_between_two_on_the_device",
        "outputs_that_share_memory",
    ],
)
def test_results_stay_on_the_device_of_the_inputs(torch, name):
    case = (PRODUCTS | OTHERS)[name]
    model = sprat.load(case.model(), device="cuda", cache=False)
    expected = model.run(case.inputs)
    for _ in range(3):
        inputs = {key: torch.tensor(array, device="cuda") for key, array in case.inputs.items()}
        assert_same_bits(on_host(torch, model.run(inputs)), expected)


def test_a_result_keeps_a_type_that_no_kernel_has(torch):
    source = make_model([node("Cast", "x", "y", to=TensorProto.BFLOAT16)], {"x": floats(2)}, "y")
    x = torch.tensor([1.5, -2], device="cuda")
    y = torch.from_dlpack(sprat.load(source, device="cuda", cache=False).run(x)["y"])
    assert (y.dtype, y.tolist()) == (torch.bfloat16, [1.5, -2])


def test_no_step_copies_a_tensor_between_the_two(torch):
    model = sprat.load(NEGATE, device="cuda", cache=False)
    x = torch.randn(256, 256, device="cuda")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        torch.from_dlpack(model.run(x)["y"])
    on_device = [
        e.name for e in profile.events() if e.device_type == torch.autograd.DeviceType.CUDA
    ]
    assert on_device == ["elementwise"]


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.T,
        lambda x: x[1:],
        lambda x: x[::2, 1::3],
        lambda x: x[0].expand(4, -1),
        lambda x: x.half(),
        lambda x: x.double(),
    ],
    ids=["transposed", "misaligned", "strided", "broadcast", "float16", "float64"],
)
def test_any_layout_and_floating_type_is_taken(torch, view):
    x = view(torch.tensor(floats(9, 7), device="cuda"))
    results = sprat.load(NEGATE, device="cuda", cache=False).run(x)
    assert_same_bits(on_host(torch, results), {"y": -x.float().cpu().numpy()})


def test_a_run_waits_for_the_stream_that_writes_its_input(torch):
    model = sprat.load(NEGATE, device="cuda", cache=False)
    x = torch.zeros(64, 64, device="cuda")
    for value, stream in enumerate([torch.cuda.default_stream(), torch.cuda.Stream()] * 2, 1):
        with torch.cuda.stream(stream):
            torch.cuda._sleep(10**8)
            results = model.run(x.fill_(value))
        assert on_host(torch, results)["y"].max() == -value


def test_results_outlive_later_runs_and_the_model_and_can_be_fed_back(torch):
    with sprat.load(NEGATE, device="cuda", cache=False) as model:
        results = [model.run(torch.full((3, 3), float(i), device="cuda")) for i in range(40)]
        again = model.run(results[7]["y"])
    assert [on_host(torch, result)["y"].max() for result in results] == [-i for i in range(40)]
    assert_agrees(on_host(torch, again), {"y": np.full((3, 3), 7, np.float32)})


def test_an_input_is_let_go_after_the_run(torch):
    model = sprat.load(NEGATE, device="cuda", cache=False)
    before = torch.cuda.memory_allocated()
    model.run(torch.zeros(512, 512, device="cuda"))
    assert torch.cuda.memory_allocated() == before


def test_a_model_on_the_cpu_refuses_them(torch):
    with pytest.raises(sprat.InputError, match='"x" is on cuda:0, but the model runs on cpu'):
        sprat.load(NEGATE).run(torch.zeros(2, 2, device="cuda"))
