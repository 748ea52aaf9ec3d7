"""What each PTX instruction does, as C++. An instruction or a modifier that is not known here is an error."""

import re

ROUNDINGS = {"rz": "TOWARD_ZERO", "rm": "DOWNWARD", "rp": "UPWARD"}
TO_INTEGER = {"rni": "rint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
COMPARISONS |= {"lo": "<", "ls": "<=", "hi": ">", "hs": ">="}

# These change nothing where memory is coherent and every function is computed in full.
HARMLESS = {"global", "local", "const", "param", "nc", "volatile", "uni", "sync", "aligned", "to"}
HARMLESS |= {"relaxed", "acquire", "release", "acq_rel", "sc", "cta", "gpu", "gl", "sys", "weak"}
HARMLESS |= {"ca", "cg", "cs", "cv", "lu", "wb", "wt", "rn", "approx", "full", "v2", "v4", "func"}

# The result from the operands {0}, {1}, ..., which have the instruction's type.
FLOAT_FORMULAS = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "div": "{0} / {1}",
    "fma": "fused({0}, {1}, {2})",
    "mad": "fused({0}, {1}, {2})",
    "neg": "-{0}",
    "abs": "__builtin_fabs({0})",
    "min": "__builtin_fmin({0}, {1})",
    "max": "__builtin_fmax({0}, {1})",
    "copysign": "__builtin_copysign({1}, {0})",
    "rcp": "1 / {0}",
    "sqrt": "__builtin_sqrt({0})",
    "rsqrt": "1 / __builtin_sqrt({0})",
    "ex2": "__builtin_exp2f({0})",
    "lg2": "__builtin_log2f({0})",
    "sin": "__builtin_sinf({0})",
    "cos": "__builtin_cosf({0})",
    "tanh": "__builtin_tanhf({0})",
}
INTEGER_FORMULAS = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "div": "{1} == 0 ? -1 : s64({1}) == -1 && {0} < 0 ? -{0} : {0} / {1}",
    "rem": "{1} == 0 ? -1 : s64({1}) == -1 && {0} < 0 ? 0 : {0} % {1}",
    "neg": "-{0}",
    "abs": "{0} < 0 ? -{0} : {0}",
    "min": "{0} < {1} ? {0} : {1}",
    "max": "{0} > {1} ? {0} : {1}",
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "xor": "{0} ^ {1}",
    "not": "~{0}",
    "cnot": "!{0}",
    "popc": "__builtin_popcountll({0})",
    "clz": "{0} ? __builtin_clzll({0}) - 64 + 8 * sizeof({0}) : 8 * sizeof({0})",
    "brev": "reversed({0})",
    "prmt": "permuted({0}, {1}, {2})",
    "bfe": "field({0}, {1}, {2})",
    "bfi": "with_field({1}, {0}, {2}, {3})",
    "exch": "{1}",
    "cas": "{0} == {1} ? {2} : {0}",
    "inc": "{0} >= {1} ? 0 : {0} + 1",
    "dec": "{0} == 0 || {0} > {1} ? {1} : {0} - 1",
}
FLOAT_TESTS = {"finite": "isfinite", "infinite": "isinf", "notanumber": "isnan", "normal": "isnormal"}


def bits(kind):
    return 8 if kind == "pred" else int(kind[1:])


def split(text):
    """At the commas that no bracket encloses."""
    return [part.strip() for part in re.findall(r"(?:\{[^}]*\}|\([^)]*\)|[^,])+", text) if part.strip()]


class Instruction:
    def __init__(self, function, name, operands):
        self.function, self.name, self.operands = function, name, operands
        self.operation, *modifiers = name.replace("::", ".").split(".")
        self.types = [word for word in modifiers if re.fullmatch(r"[usbf]\d+|pred", word)]
        self.modifiers = set(modifiers) - set(self.types) - HARMLESS
        self.type = self.types[-1] if self.types else "b64"
        self.is_float = self.type.startswith("f")
        self.flushes = bool(self.take("ftz"))

    def translate(self):
        rounding = self.take(*ROUNDINGS)
        carries = "cc" in self.modifiers or self.operation in ("addc", "subc", "madc")
        code = self._with_carry() if carries else getattr(self, f"_{self.operation}", self._formula)()
        if self.modifiers:
            raise self._unknown()
        if rounding:  # the pins keep the compiler from moving the work out from between the switches
            result, *inputs = (f"PIN({self.raw(text)});" * text.startswith("%") for text in self.operands)
            return f"fesetround({ROUNDINGS[rounding]}); {''.join(inputs)} {code} {result} fesetround(0);"
        return code

    def take(self, *choices):
        """Whichever of these modifiers is there, which is then accounted for."""
        found = next((word for word in choices if word in self.modifiers), None)
        self.modifiers.discard(found)
        return found

    def raw(self, operand):
        return self.function.operand(self.operands[operand] if isinstance(operand, int) else operand)

    def value(self, operand, kind=None):
        kind = kind or self.type
        if kind.startswith("f"):
            return self._flushed(f"as_{kind}({self.raw(operand)})", kind)
        return f"{_c_type(kind)}({self.raw(operand)})"

    def assign(self, expression, kind=None, target=0):
        kind = kind or self.type
        if target == "_":
            return ""
        expression = self._flushed(f"{_c_type(kind)}({expression})", kind)
        return f"{self.raw(target)} = {f'bits_of({expression})' if kind.startswith('f') else expression};"

    def _flushed(self, expression, kind):
        return f"flushed({expression})" if self.flushes and kind == "f32" else expression

    def _unknown(self):
        return NotImplementedError(f"the simulator lacks the PTX instruction {self.name}")

    def _apply(self, operation, *values):
        formulas = FLOAT_FORMULAS if self.is_float else INTEGER_FORMULAS
        if operation not in formulas:
            raise self._unknown()
        return formulas[operation].format(*values)

    def _formula(self):
        result = self._apply(self.operation, *map(self.value, self.operands[1:]))
        return self.assign(f"saturated({result})" if self.is_float and self.take("sat") else result)

    # Integers

    def _not(self):
        return self.assign(f"!{self.raw(1)}") if self.type == "pred" else self._formula()

    def _mul(self):
        if self.is_float:
            return self._formula()
        part, sign, width = self.take("lo", "hi", "wide"), self.type[0], bits(self.type)
        product = f"u64({self.value(1)}) * u64({self.value(2)})"
        if part == "hi":
            product = f"u64({sign}128({self.value(1)}) * {self.value(2)} >> {width})"
        addend = f" + {self.raw(3)}" if self.operation == "mad" else ""
        return self.assign(product + addend, f"{sign}{2 * width}" if part == "wide" else self.type)

    _mad = _mul

    def _with_carry(self):
        kind, width = f"u{bits(self.type)}", bits(self.type)
        first, *terms = (f"u128({self.value(operand, kind)})" for operand in self.operands[1:])
        if self.operation.startswith("mad"):
            shift = width if self.take("lo", "hi") == "hi" else 0
            first, terms = f"u128({kind}(u128({self.value(1)}) * {self.value(2)} >> {shift}))", terms[1:]
        carry = self.raw("%carry")
        terms = [first, *terms, *[carry] * self.operation.endswith("c")]
        total = (" - " if self.operation.startswith("sub") else " + ").join(terms)
        carry_out = f"{carry} = total >> {width} & 1;" if self.take("cc") else ""
        return f"u128 total = {total}; {self.assign('total')} {carry_out}"

    def _shl(self):
        return self.assign(f"u32({self.raw(2)}) > 63 ? 0 : {self.raw(1)} << {self.raw(2)}")

    def _shr(self):
        return self.assign(f"s128({self.value(1)}) >> (u32({self.raw(2)}) > 64 ? 64 : u32({self.raw(2)}))")

    def _shf(self):
        pair, count = f"(u64({self.value(2)}) << 32 | {self.value(1)})", self.value(3)
        count = (
            f"({count} & 31)" if self.take("wrap", "clamp") == "wrap" else f"({count} > 32 ? 32 : {count})"
        )
        return self.assign(f"{pair} << {count} >> 32" if self.take("l", "r") == "l" else f"{pair} >> {count}")

    def _bfind(self):
        if not self.type.startswith("u"):
            raise self._unknown()
        top = f"63 - __builtin_clzll({self.value(1)})"
        found = f"{bits(self.type) - 1} - ({top})" if self.take("shiftamt") else top
        return self.assign(f"{self.value(1)} ? {found} : -1", "u32")

    # Comparing and converting

    def _setp(self):
        a, b = self.value(1), self.value(2)
        unordered = f"({a} != {a} || {b} != {b})"
        test = self.take(*COMPARISONS, *(f"{name}u" for name in COMPARISONS), "nan", "num")
        if test is None or "|" in self.operands[0]:
            raise self._unknown()
        if test in ("nan", "num"):
            return self.assign(unordered if test == "nan" else f"!{unordered}", "pred")
        holds = f"{a} {COMPARISONS[test[:2]]} {b}"
        if self.is_float and test == "ne":
            holds = f"!{unordered} && {holds}"
        return self.assign(f"{unordered} || {holds}" if len(test) == 3 else holds, "pred")

    def _testp(self):
        if not (test := self.take(*FLOAT_TESTS)):
            raise self._unknown()
        return self.assign(f"__builtin_{FLOAT_TESTS[test]}({self.value(1)})", "pred")

    def _selp(self):
        return f"{self.raw(0)} = {self.raw(3)} ? {self.raw(1)} : {self.raw(2)};"

    def _cvt(self):
        if len(self.types) != 2:
            raise self._unknown()
        target, value = self.types[0], self.value(1)
        if rounding := self.take(*TO_INTEGER):
            value = f"__builtin_{TO_INTEGER[rounding]}({value})"
        if self.is_float and not target.startswith("f"):
            value = f"clamped<{target}>({value})"
        elif target.startswith("f") and self.take("sat"):
            value = f"saturated({value})"
        return self.assign(value, target)

    # Moving

    def _mov(self):
        targets, sources = (split(text.strip("{}")) for text in self.operands)
        width = bits(self.type) // max(len(targets), len(sources))
        if len(targets) > 1:
            parts = (f"{self.raw(1)} >> {width * index}" for index in range(len(targets)))
            return " ".join(
                self.assign(part, f"u{width}", to) for part, to in zip(parts, targets, strict=True)
            )
        parts = (f"u64(u{width}({self.raw(part)})) << {width * index}" for index, part in enumerate(sources))
        return self.assign(" | ".join(parts), "pred" if self.type == "pred" else "u64")

    def _cvta(self):
        offset = f" {'-' if '.to.' in self.name else '+'} u64(shared)" if self.take("shared") else ""
        return self.assign(self.raw(1) + offset)

    def _cells(self, operand, count=1):
        """Declares `cells`, the memory that the operand points to."""
        base, _, offset = self.operands[operand].strip("[]").partition("+")
        address = f"{self.raw(base.strip())} + {offset or 0}"
        if self.take("shared"):
            address = f"in_shared(shared, {address})"
        if ".param" not in self.name:
            address = f"aligned({address}, {count * bits(self.type) // 8})"
        kind = f"u{bits(self.type)}" if self.is_float else _c_type(self.type)
        return f"{kind}* cells = ({kind}*)({address});"

    def _ld(self):
        targets = split(self.operands[0].strip("{}"))
        loads = (f"{self.raw(to)} = cells[{index}];" for index, to in enumerate(targets) if to != "_")
        return self._cells(1, len(targets)) + " ".join(loads)

    _ldu = _ld

    def _st(self):
        sources = split(self.operands[1].strip("{}"))
        stores = (f"cells[{index}] = {self.raw(source)};" for index, source in enumerate(sources))
        return self._cells(0, len(sources)) + " ".join(stores)

    def _atom(self):
        operation = self.take("add", "min", "max", "and", "or", "xor", "exch", "cas", "inc", "dec")
        old = f"as_{self.type}(old)" if self.is_float else "old"
        new = self._apply(operation, old, *map(self.value, self.operands[2:]))
        store = f"*cells = {f'bits_of({new})' if self.is_float else new};"
        result = "" if self.operands[0] == "_" else f"{self.raw(0)} = old;"
        return f"{self._cells(1)} auto old = *cells; {store} {result}"

    def _red(self):
        self.operands.insert(0, "_")
        return self._atom()

    # Control

    def _ret(self):
        return "return;"

    _exit = _ret

    def _trap(self):
        return 'fault = "trap"; return;'

    def _call(self):
        result = [self.operands.pop(0).strip("() \n\t")] if self.operands[0].startswith("(") else []
        name, *parameters = self.operands
        if name not in self.function.symbols:  # such as a failed assertion's
            return f'fault = "a call of {name}"; return;'
        passed = [*split("".join(parameters).strip("()")), *result]
        addresses = "".join(f"(void*){self.raw(parameter)}, " for parameter in passed)
        return f"void* passed[] = {{{addresses}0}}; {self.raw(name)}(passed);"

    # Threads working together

    def _membar(self):
        return ""

    _fence = _membar

    def _bar(self):
        if self.take("warp"):
            return f"emulator::exchange({self.raw(0)}, 0, 0);"
        if not self.take("red"):
            return "emulator::barrier(0, 0);"
        votes = {"popc": "{}", "or": "{} > 0", "and": "{} == blockDim.x"}[self.take("popc", "or", "and")]
        return self.assign(votes.format(f"emulator::barrier(0, {self.raw(len(self.operands) - 1)})"))

    _barrier = _bar

    def _exchange(self):
        """Declares `mask` and `lanes`, the value that each lane of the warp brought."""
        mask = self.raw(len(self.operands) - 1)
        return f"u32 mask = {mask}; const u64* lanes = emulator::exchange(mask, {self.value(1)}, 0);"

    def _shfl(self):
        target, _, found = self.operands[0].partition("|")
        mode = self.take("up", "down", "bfly", "idx").upper()
        source = f"int source = source_lane({mode}, thread % 32, {self.raw(2)}, {self.raw(3)});"
        result = self.assign("lanes[source < 0 ? thread % 32 : source]", target=target)
        return f"{source} {self._exchange()} {result} {self.assign('source >= 0', 'pred', found or '_')}"

    def _vote(self):
        tests = {"ballot": "", "any": " != 0", "all": " == mask"}
        if not (mode := self.take(*tests)):
            raise self._unknown()
        return self._exchange() + self.assign(f"emulator::lanes_with(lanes, mask, 1){tests[mode]}")

    def _match(self):
        self.take("any")
        return self._exchange() + self.assign("emulator::lanes_with(lanes, mask, lanes[thread % 32])", "u32")

    def _redux(self):
        kind = _c_type(self.type)
        step = self._apply(
            self.take("add", "min", "max", "and", "or", "xor"), "total", f"{kind}(lanes[lane])"
        )
        others = "for (int lane = 0; lane < 32; ++lane) if (mask >> lane & 1 && lane != thread % 32)"
        total = f"{kind} total = lanes[thread % 32]; {others} total = {step};"
        return self._exchange() + total + self.assign("total")


def _c_type(kind):
    return "bool" if kind == "pred" else kind.replace("b", "u")
