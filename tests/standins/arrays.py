"""A strict stand-in for ``cupy.ndarray``: NumPy inside, opaque outside.

It refuses what CuPy refuses, and also what CuPy lets pass with an undefined result, such as an index out
of range. Names come from the real CuPy, which imports without a driver.
"""

import operator
from types import SimpleNamespace

import cupy as real_cupy
import numpy as np

from tests.standins.device import Transfer, devices

HOST_ATTRIBUTES = {"shape", "dtype", "ndim", "size", "nbytes", "itemsize", "flags", "strides"}

# The size of these results depends on the data, or CuPy checks the data first. Either way it waits.
WAITING_CALLS = {
    *("argwhere", "bincount", "compress", "delete", "extract", "flatnonzero", "histogram", "nonzero"),
    *("intersect1d", "setdiff1d", "union1d", "unique"),
}


class ndarray:
    __module__ = "cupy"
    __hash__ = None

    def __init__(self, values):
        if values.dtype.kind not in "biufc":
            raise TypeError(f"Unsupported dtype {values.dtype}")
        self._values = values
        self._is_new = devices[-1].allocate(values)

    def __repr__(self):
        return f"device {self._values!r}"

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`.")

    def __array_ufunc__(self, ufunc, method, *arguments, **keywords):
        import cupy

        return getattr(getattr(cupy, ufunc.__name__), method)(*arguments, **keywords)

    def __array_function__(self, function, _, arguments, keywords):
        import cupy

        return getattr(cupy, function.__name__)(*arguments, **keywords)

    def __reduce__(self):
        return upload, (self.get(),)

    def __len__(self):
        return len(self._values)

    def __iter__(self):
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index):
        return _result("getitem", self._values[_host_index(index)])

    def __setitem__(self, index, value):
        index, value = _host_index(index), unwrap(value)
        if isinstance(value, list | tuple):
            raise TypeError("a host sequence was assigned to a device array")
        self._values[index] = value
        devices[-1].array_calls.append("setitem")
        if any(isinstance(part, np.ndarray) for part in index):
            stored = self._values[index]
            expected = np.broadcast_to(np.asarray(value).astype(self.dtype), stored.shape)
            if not np.array_equal(stored, expected, equal_nan=True):
                raise ValueError("different values stored at one index: CuPy keeps any one of them")

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        getattr(real_cupy.ndarray, name)
        member = getattr(self._values, name)
        if name in HOST_ATTRIBUTES:
            return member
        if not callable(member):
            return wrap(member)
        if name in AS_ON_CUPY:
            return lambda *arguments, **keywords: call(name, AS_ON_CUPY[name], (self, *arguments), keywords)
        return lambda *arguments, **keywords: call(name, member, arguments, keywords)

    @property
    def data(self):
        return SimpleNamespace(ptr=self._values.ctypes.data)

    @property
    def device(self):
        return SimpleNamespace(id=0)

    @property
    def __cuda_array_interface__(self):
        return self._values.__array_interface__

    def get(self, stream=None, order="C"):
        return self._read("get").copy(order)

    def item(self):
        return self._read("item").item()

    def tolist(self):
        return self._read("tolist").tolist()

    def tobytes(self):
        return self._read("tobytes").tobytes()

    def __bool__(self):
        return bool(self._read("bool"))

    def __int__(self):
        return int(self._read("int"))

    def __float__(self):
        return float(self._read("float"))

    def __format__(self, specification):
        return format(self._read("format"), specification)

    def _read(self, cause):
        devices[-1].readbacks.append(Transfer(cause, self.nbytes))
        return self._values


def _add_operator(name, function):
    def method(*operands):
        refuse_sequences(name, operands)
        return call(name, function, operands, {})

    setattr(ndarray, f"__{name}__", method)


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and", "or", "xor"):
    for _form in (_name, f"r{_name}", f"i{_name}"):
        _add_operator(_form, getattr(np.ndarray, f"__{_form}__"))
for _name in ("lt", "le", "eq", "ne", "gt", "ge", "neg", "abs", "invert", "lshift", "rshift"):
    _add_operator(_name, getattr(operator, _name))
for _name in ("ilshift", "irshift", "rlshift", "rrshift", "divmod"):
    _add_operator(_name, getattr(np.ndarray, f"__{_name}__"))


def _argsort(values, axis=-1, kind=None):
    if kind not in (None, "stable"):
        raise ValueError("kind can only be None or 'stable'")
    return np.argsort(values, axis, kind="stable")


AS_ON_CUPY = {
    "argsort": _argsort,
    "argpartition": lambda values, kth, axis=-1: _argsort(values, axis),
}


def call(name, function, arguments, keywords):
    """Apply a NumPy function to device arrays."""
    if keywords.keys() & {"where", "initial"}:
        raise TypeError(f"CuPy's {name} takes no where= and no initial=")
    if name in WAITING_CALLS:
        devices[-1].readbacks.append(Transfer(name, 8))
    with np.errstate(all="ignore"):
        return _result(name, function(*unwrap(arguments), **{key: unwrap(v) for key, v in keywords.items()}))


def _result(name, values):
    result = wrap(values)
    if getattr(result, "_is_new", True) or name in IN_PLACE:
        devices[-1].array_calls.append(name)
    return result


IN_PLACE = {"iadd", "isub", "imul", "itruediv", "iand", "ior", "ixor"}


def refuse_sequences(name, operands):
    if any(isinstance(operand, list | tuple) for operand in operands):
        raise TypeError(f"CuPy's {name} takes no list or tuple")


def upload(values, dtype=None, order="K"):
    values = np.array(values, dtype, order=order)
    devices[-1].uploads.append(Transfer("asarray", values.nbytes))
    return ndarray(values)


def unwrap(value):
    if isinstance(value, ndarray):
        return value._values
    if isinstance(value, np.ndarray):
        raise TypeError("Unsupported type <class 'numpy.ndarray'>: a host array in a device operation")
    return type(value)(map(unwrap, value)) if type(value) in (tuple, list) else value


def wrap(value):
    """Reductions stay on the device, as arrays of no dimension."""
    if isinstance(value, np.ndarray | np.generic):
        return ndarray(np.asarray(value))
    if isinstance(value, tuple | list):
        return (list if isinstance(value, list) else tuple)(map(wrap, value))
    return value


def _host_index(index):
    parts = []
    for part in index if isinstance(index, tuple) else (index,):
        if isinstance(part, np.ndarray | list):
            part = upload(part, None if len(part) else np.intp)
        if isinstance(part, slice):
            part = slice(*(end if end is None else int(end) for end in (part.start, part.stop, part.step)))
        if isinstance(part, ndarray) and part.dtype == bool:
            devices[-1].readbacks.append(Transfer("boolean mask", 8))
        parts.append(unwrap(part))
    return tuple(parts)
