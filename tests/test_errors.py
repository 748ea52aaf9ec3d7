import pickle

import pytest

from gpuclust.errors import Argument, BackendError, GpuclustWarning, InputError, Message


@pytest.mark.parametrize("kind", [InputError, BackendError, GpuclustWarning])
def test_fields_survive_the_way_from_a_worker(kind):
    error = kind("column 'k_max' needs ", Argument("decimal", ","), column="k_max", path="a.csv")
    error = pickle.loads(pickle.dumps(error))
    assert str(error) == "column 'k_max' needs decimal=','"
    assert (error.arguments, error.column, error.path) == (("decimal",), "k_max", "a.csv")


def test_only_arguments_are_spelled_anew_also_in_a_nested_message():
    message = Message("sep in 'sep': ", Message("give ", Argument("sep")))
    assert message == "sep in 'sep': give sep"
    assert message.spelled(lambda argument: f"--{argument.name}") == "sep in 'sep': give --sep"
