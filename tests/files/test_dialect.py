import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuclust.errors import GpuclustWarning
from gpuclust.files import dialect
from gpuclust.files.dialect import Dialect
from gpuclust.files.reading import read_table
from gpuclust.files.source import ByteSource
from tests.files.helpers import cells, saved

CELL = r'(?:"(?:[^"]|"")*"|[^",\n]*)'


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([*'a,"\n', "a" * 61]), min_size=1, max_size=10).map("".join),
    st.sampled_from([1, 2, 5, 64, 999]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_the_quick_test_follows_the_grammar_wherever_blocks_end(tmp_path_factory, text, step, encoding):
    path = tmp_path_factory.getbasetemp() / "quotes.csv"
    path.write_bytes(text.encode(encoding))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dialect, "_SCAN_BYTES", step)
        regular, multiline = dialect.survey_quotes(ByteSource(str(path)), Dialect(encoding=encoding))
    assert regular == bool(re.fullmatch(rf"{CELL}(?:[,\n]{CELL})*", text))
    assert multiline == (not regular or "\n" in "".join(text.split('"')[1::2]))


WESTERN = [
    "£7.99",
    "m²",
    "año",
    "Größe",
    "Conceição",
    "Crème brûlée",
    "päivää",
    "ÇÃO",
    "Þór",
    "ÄÖÜäöü",
    "€€€€",
    "½",
    "«\xa0café\xa0»\xa0:",
]
FOREIGN = {
    "cp932": ["人口", "東京都", "北海道"],
    "euc_jp": ["人口", "東京都", "北海道"],
    "gb18030": ["人口", "北京", "广州"],
    "cp950": ["面積", "台北市", "高雄市"],
    "cp949": ["인구", "서울", "부산"],
    "cp1251": ["Цена", "Москва", "Казань"],
    "cp1253": ["Τιμή", "Αθήνα", "Πάτρα"],
    "cp1255": ["מחיר", "חיפה", "ירושלים"],
    "cp1256": ["سعر", "القاهرة", "دبي"],
    "cp874": ["ราคา", "กรุงเทพ", "ภูเก็ต"],
}


@pytest.mark.parametrize("word", WESTERN)
@pytest.mark.parametrize(
    "layout", ["{0},b\n" + "1,2\n" * 50, "a,b\n" + "{0},2\n" * 50, "a,b\nx,1\n{0},2\n"], ids="hca"
)
def test_western_words_survive_and_the_guess_is_named(file, word, layout):
    with pytest.warns(GpuclustWarning, match="read as Windows-1252, which gives '.+'; .* set encoding"):
        table = read_table(file(layout.format(word).encode("cp1252")))
    assert saved(cells(table)) == layout.format(word)


@pytest.mark.parametrize("encoding", FOREIGN)
def test_other_scripts_are_recognised(file, encoding):
    name, *cities = FOREIGN[encoding]
    rows = [["city", name], *([cities[n % 2], str(n)] for n in range(90))]
    with pytest.warns(GpuclustWarning, match="|".join(FOREIGN[encoding])):
        assert cells(read_table(file(saved(rows).encode(encoding)))) == rows


def test_a_page_that_cannot_be_told_from_the_western_one_shows_a_word_as_read(file):
    path = file("city,n\nŁódź,1\n".encode("cp1250"))
    with pytest.warns(GpuclustWarning, match="'£ódŸ'"):
        read_table(path)
    assert read_table(path, encoding="cp1250")["city"][0] == "Łódź"


@pytest.mark.filterwarnings("ignore::gpuclust.errors.GpuclustWarning")
@pytest.mark.parametrize(
    ("encoding", "word"),
    [("utf-8", "é"), ("utf-8", "人口"), ("cp1252", "é"), ("cp932", "とうきょう"), ("utf-16", "😀")],
)
@pytest.mark.parametrize("alone", [True, False])
def test_a_letter_may_straddle_the_end_of_any_sample(file, monkeypatch, encoding, word, alone):
    monkeypatch.setattr(dialect, "_SAMPLE_BYTES", 64)
    monkeypatch.setattr(dialect, "_SCAN_BYTES", 256)
    for end in (64, 128, 256):
        for padding in range(end - 12, end):
            rows = [["a", "b"], ["x" * padding, "1"], *[[word, "2"]] * (1 if alone else 60)]
            assert cells(read_table(file(saved(rows).encode(encoding)))) == rows
