"""A kernel in PTX, NVIDIA's assembly language, translated to C++ and run on the CPU.

This file reads the declarations and the statements, instructions.py says what each instruction does, and
ptx.h holds what they all need.
"""

import ctypes
import re

from tests.simulator.building import build, scheduler, text_of
from tests.simulator.instructions import Instruction, bits, split

MOST_THREADS = 1024
FUNCTION = re.compile(r"\.(entry|func)\s*(?:\(([^)]*)\))?\s*([\w$]+)\s*(?:\(([^)]*)\))?[^{;]*\{")
VARIABLE = r"(?:\.align \d+ )?\.(\w+) ([\w$]+)(?:\[(\d*)\])?"
SPECIAL = {
    **{f"%tid.{axis}": f"within(thread, block_shape, {index})" for index, axis in enumerate("xyz")},
    **{f"%ctaid.{axis}": f"within(blockIdx.x, grid_shape, {index})" for index, axis in enumerate("xyz")},
    **{f"%ntid.{axis}": f"block_shape[{index}]" for index, axis in enumerate("xyz")},
    **{f"%nctaid.{axis}": f"grid_shape[{index}]" for index, axis in enumerate("xyz")},
    "%laneid": "(thread % 32)",
    "%lanemask_lt": "((1u << thread % 32) - 1)",
    "WARP_SZ": "32",
}


class Kernel:
    def __init__(self, ptx, mangled_name):
        ptx = re.sub(r"//.*", "", ptx)
        key = ptx, text_of("ptx.py", "instructions.py", "ptx.h", "scheduler.h")
        flags = ("-O1", "-march=native", "-w", "-fwrapv", "-fno-exceptions", "-", "-xnone", scheduler()._name)
        self.name = _plain_name(mangled_name)
        self._run = build(lambda: translate(ptx), *flags, key=key)[f"launch_{_identifier(mangled_name)}"]
        self._run.restype = ctypes.c_char_p

    def __call__(self, grid, block, shared_bytes, arguments, seed):
        if 0 in (*grid, *block) or block[0] * block[1] * block[2] > MOST_THREADS:
            raise RuntimeError(f"{self.name}: cannot launch {grid} blocks of {block} threads")
        shapes = (ctypes.c_uint * 6)(*grid, *block)
        if error := self._run(ctypes.c_void_p(arguments), shapes, shared_bytes, seed):
            raise RuntimeError(f"{self.name}: {error.decode()}")


def translate(ptx):
    ptx = re.sub(r"^\s*\.(version|target|address_size|loc|file)\s.*", "", ptx, flags=re.MULTILINE)
    ptx = re.sub(r"[ \t]+", " ", ptx)
    lines, symbols = ['#include "ptx.h"'], dict(SPECIAL)
    for kind, name, length, values in re.findall(rf"\.(?:global|const) {VARIABLE}(?: = ([^;]*))?;", ptx):
        values = "" if "generic" in values else re.sub(r"\b0[fd](?=\w{8})", "0x", values).strip("{}")
        symbols[name] = f"u64(global_{_identifier(name)})"
        lines.append(
            f"alignas(16) static u{bits(kind)} global_{_identifier(name)}[{length or 1}]{{{values}}};"
        )

    static_bytes = 0
    for kind, name, length in re.findall(rf"(?<!extern )\.shared {VARIABLE};", ptx):
        symbols[name] = str(static_bytes)
        static_bytes += -(-int(length or 1) * bits(kind) // 128) * 16
    symbols |= {name: str(static_bytes) for _, name, _ in re.findall(rf"\.extern \.shared {VARIABLE}", ptx)}

    heads = list(FUNCTION.finditer(ptx))
    lines += [f"static void call_{_identifier(head[3])}(void** arguments);" for head in heads]
    symbols |= {head[3]: f"call_{_identifier(head[3])}" for head in heads}
    lines += [Function(head, symbols).translate(_body(ptx, head.end())) for head in heads]
    waits = "true" if re.search(r"\b(bar|barrier|shfl|vote|match|redux)\.", ptx) else "false"
    lines += [
        f"ENTRY({_identifier(head[3])}, {static_bytes}, {waits})" for head in heads if head[1] == "entry"
    ]
    return "\n".join(lines)


class Function:
    """Each register is a local of 64 bits. Parameters come as an array of addresses, the result's last."""

    def __init__(self, head, symbols):
        _, result, self.name, parameters = head.groups()
        self.symbols, self.registers, self.buffers = dict(symbols), {}, {}
        self.declared = {"%carry"}  # registers, or the stems of numbered ones
        for index, parameter in enumerate(split(parameters or "") + split(result or "")):
            self.symbols[re.search(r"([\w$]+)(\[\d+\])?$", parameter)[1]] = f"u64(arguments[{index}])"

    def translate(self, body):
        body = re.sub(r"([\w$]+):\s", r"label \1;", body)
        code = [self._statement(text.lstrip("{} \t\n").rstrip()) for text in body.split(";")]
        return "\n".join(
            [
                f"static void call_{_identifier(self.name)}(void** arguments) {{",
                "const u32 thread = threadIdx.x; u8* const shared = (u8*)block_memory;",
                *(f"u64 {register};" for register in self.registers.values()),
                *(f"alignas(16) u8 buffer_{name}[{size}];" for name, size in self.buffers.items()),
                *code,
                "}",
            ]
        )

    def operand(self, text):
        """An operand's bits, as an expression."""
        if text in self.symbols:
            return self.symbols[text]
        if text.startswith("!"):
            return f"!{self.operand(text[1:])}"
        if re.fullmatch(r"0[fFdD][0-9A-Fa-f]{8,}", text):
            return f"0x{text[2:]}ull"
        if re.match(r"-?\d", text):
            return f"u64({text.rstrip('U')}ull)"
        if text not in self.declared and re.sub(r"\d+$", "", text) not in self.declared:
            raise NotImplementedError(f"the simulator lacks the PTX name {text}")
        return self.registers.setdefault(text, f"r{len(self.registers)}")

    def _statement(self, text):
        if declared := re.match(rf"\.(?:local|param) {VARIABLE}", text):
            name = _identifier(declared[2])
            self.buffers[name] = max(self.buffers.get(name, 16), int(declared[3] or 0))
            self.symbols[declared[2]] = f"u64(buffer_{name})"
        if declared := re.match(r"\.reg ?\.\w+ (.*)", text):
            self.declared.update(name.partition("<")[0] for name in split(declared[1]))
        if not text or text.startswith("."):
            return ""
        guard, name, operands = re.fullmatch(r"(?:@(\S+)\s+)?([\w.:]+)\s*(.*)", text, re.DOTALL).groups()
        if name == "label":
            return f"label_{_identifier(operands)}:;"
        if name in ("bra", "bra.uni"):
            code = f"goto label_{_identifier(operands)};"
        else:
            code = Instruction(self, name, split(operands)).translate()
        return f"if ({self.operand(guard)}) {{ {code} }}" if guard else f"{{ {code} }}"


def _body(ptx, start):
    depth = 1
    for brace in re.compile("[{}]").finditer(ptx, start):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return ptx[start : brace.start()]
    raise ValueError("a PTX function has no end")


def _identifier(name):
    return re.sub(r"\W", "_", name)


def _plain_name(mangled):
    """ "nearest" for "_Z7nearestIhLi8E..."."""
    found = re.match(r"_Z(\d+)", mangled)
    return mangled[found.end() :][: int(found[1])] if found else mangled
