import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuclust.files import dialect
from gpuclust.files.dialect import Dialect
from gpuclust.files.source import ByteSource

CELL = r'(?:"(?:[^"]|"")*"|[^",\n]*)'


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.text('a,"\n', min_size=1, max_size=10), st.integers(1, 12), st.sampled_from(["utf-8", "utf-8-sig"]))
def test_the_quick_test_follows_the_grammar_wherever_blocks_end(tmp_path_factory, text, step, encoding):
    path = tmp_path_factory.getbasetemp() / "quotes.csv"
    path.write_bytes(text.encode(encoding))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dialect, "_SCAN_BYTES", step)
        regular = dialect.quotes_enclose_cells(ByteSource(str(path)), Dialect(encoding=encoding))
    assert regular == bool(re.fullmatch(rf"{CELL}(?:[,\n]{CELL})*", text))
