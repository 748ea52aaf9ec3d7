"""Puts Python functions in the place of a Cython module's, also for the Cython modules that call them.

Such a caller takes each function's address from a capsule when it is imported. So the capsules are pointed at
small C functions that call ours and, unlike ctypes' callbacks, pass exceptions on.
"""

import ctypes
import re

from tests.simulator.building import build

OBJECT = "void*"
FORMATS = {OBJECT: "O", "int": "i", "unsigned": "I", "long": "l", "float": "f"}
PRELUDE = """
extern "C" {
void* PyObject_CallFunction(void*, const char*, ...);
int Py_IsInitialized();
extern char _Py_NoneStruct;
double PyFloat_AsDouble(void*);
void Py_DecRef(void*);
}
template <class T> T take(void* result, T failure) {
  if (!result) return failure;
  T value = PyFloat_AsDouble(result);  // exact for addresses, which have 48 bits
  Py_DecRef(result);
  return value;
}
"""

_kept = []


def replace(module, functions):
    """`functions` maps names in the module to callables, which get all but the optional arguments."""
    capsules = [module.__pyx_capi__[name] for name in functions]
    entries = (_entry(name, repr(c).split('"')[1]) for name, c in zip(functions, capsules, strict=True))
    source = PRELUDE + "\n".join(entries)
    library = build(lambda: source, "-", key=source)
    for (name, function), capsule in zip(functions.items(), capsules, strict=True):
        _kept.append(function)
        ctypes.c_void_p.in_dll(library, f"python_{name}").value = id(function)
        ctypes.pythonapi.PyCapsule_SetPointer(ctypes.py_object(capsule), library[f"entry_{name}"])
        setattr(module, name, function)


def _entry(name, signature):
    result, parameters = re.fullmatch(r"(.*?)\((.*)\)", signature).groups()
    parameters = re.sub(r"(, )?int __pyx_skip_dispatch.*|^void$", "", parameters)
    result, types = _c_type(result), [_c_type(text) for text in parameters.split(", ") if text]
    declared = ", ".join(f"{kind} a{index}" for index, kind in enumerate(types))
    formats = "".join(FORMATS[kind] for kind in types)
    values = "".join(f", a{index}" for index in range(len(types)))
    call = f'PyObject_CallFunction(python_{name}, "({formats})"{values})'
    if result != OBJECT:  # Cython looks for an exception after a null address, or else after -1
        call = f"take<{result}>({call}, {0 if result == 'long' else -1})"
    call = f"Py_IsInitialized() ? {call} : {'&_Py_NoneStruct' if result == OBJECT else 0}"  # while exiting
    return f'extern "C" {{ void* python_{name}; {result} entry_{name}({declared}) {{ return {call}; }} }}'


def _c_type(text):
    text = text.strip()
    if text.endswith("*"):
        return OBJECT
    return {"intptr_t": "long", "size_t": "long", "unsigned int": "unsigned", "float": "float"}.get(
        text, "int"
    )
