"""Writes a library that holds Relax's bytecode and no code, which is enough to be inspected."""

import struct

import numpy as np

BUILTINS = ["make_tuple", "make_shape"]
IMMEDIATE = 1 << 56


def invoke(target, builtin, *arguments):
    return [1, target, 1 + BUILTINS.index(builtin), len(arguments), *arguments]


def give(register):
    return [2, register]


def library(instructions, order):
    """Its function "main" is the instructions with these indices, which may repeat."""
    starts = np.cumsum([0, *map(len, instructions)])
    functions = [struct.pack("<i", 1) + _text(b"main") + struct.pack("<5q", 0, len(order), 0, 0, 0)]
    functions += [bytes(4) + _text(f"vm.builtin.{name}".encode()) + bytes(40) for name in BUILTINS]
    module = struct.pack("<Q", 0xD225DE2F4214151D) + _text(b"0.14")
    module += struct.pack("<Q", len(functions)) + b"".join(functions) + _numbers([])
    module += _numbers(starts[order]) + _numbers(np.concatenate(instructions))
    packed = _numbers([0, 0]) + _numbers([]) + _text(b"relax.VMExecutable") + _text(module)
    return _elf(b"__tvm_ffi__library_bin", _text(packed))


def _text(content):
    return struct.pack("<Q", len(content)) + content


def _numbers(numbers):
    return struct.pack("<Q", len(numbers)) + np.asarray(numbers, "<i8").tobytes()


def _elf(name, content):
    """Its sections are the null one, the symbols, their names, and the one constant."""
    symbol = struct.pack("<I2BH2Q", 0, 0, 0, 3, 0, len(content))
    table, bodies = b"", b""
    for kind, body in (0, b""), (11, symbol), (3, name + b"\0"), (1, content):
        table += struct.pack("<2I4Q2I2Q", 0, kind, 0, 0, 320 + len(bodies), len(body), 2, 0, 0, 0)
        bodies += body
    header = struct.pack("<2HI3QI6H", 3, 62, 1, 0, 0, 64, 0, 64, 56, 0, 64, 4, 0)
    return b"\x7fELF\x02\x01\x01" + bytes(9) + header + table + bodies
