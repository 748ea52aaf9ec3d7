from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("clustr", "invalid choice"),
        ("cluster", "FILE"),
        ("cluster absent.csv", "absent.csv does not exist"),
        ("cluster customers.csv --k 0", "--k"),
        ("cluster customers.csv --k 20000", "--k 20000 is more than the limit"),
        ("cluster customers.csv --k 3 --k-max 5", "--k fixes"),
        ("cluster customers.csv --k-min 5 --k-max 3", "--k-max 3 is below --k-min 5"),
        ("cluster customers.csv --preset x", "--preset must be"),
        ("cluster customers.csv --criterion x", "--criterion must be"),
        ("cluster customers.csv --k 2 --dissimilarity x", "--dissimilarity must be"),
        ("cluster customers.csv --scale x", "--scale must be"),
        ("cluster customers.csv --backend x", "--backend must be"),
        ("cluster customers.csv --ignore k_max", "--ignore names no such column: 'k_max'"),
        ("cluster customers.csv --ordinal plan", "--ordinal 'plan'='"),
        ("cluster customers.csv --column-weight age", "like income=2"),
        ("cluster customers.csv --column-weight age=-1", "--column-weight must be"),
        ("cluster customers.csv --row-weight x", "--row-weight names no column"),
        ("cluster customers.csv --row-weight plan", "row 1 of 'plan' holds"),
        ("cluster customers.csv --sep ab", "--sep must be"),
        ("cluster customers.csv --sheet 1", "--sheet does not apply"),
        ("predict customers.csv customers.csv", "customers.csv"),
        ("predict absent.gpuclust customers.csv", "absent.gpuclust"),
    ],
)
def test_bad_input_is_one_line_and_status_2(gpuclust, customers, command, cause):
    ran = gpuclust(command)
    (line,) = ran.err.splitlines()
    assert (ran.status, ran.out) == (2, "")
    assert line.startswith("error: ")
    assert cause in line


@pytest.mark.parametrize(
    ("content", "flag", "value"),
    [
        ("when,n\n01/02/2024,1\n03/04/2024,5\n05/06/2024,9\n", "--date-format", "%d/%m/%Y"),
        ("x\tn\n1,234\t1\n2,345\t5\n3,456\t9\n", "--decimal", ","),
        ("5,1.5\n7,2.5\n9,9.5\n", "--header-row", "0"),
        ("a, b;c, d\n1,5;2,5\n3,5;4,5\n", "--sep", ";"),
    ],
)
def test_an_ambiguous_file_names_the_flag_that_settles_it(gpuclust, content, flag, value):
    Path("t.csv").write_text(content)
    refused = gpuclust("cluster t.csv -q")
    assert refused.status == 2
    assert flag in refused.err
    assert gpuclust("cluster t.csv -q", flag, value).status == 0


def test_the_users_own_words_are_not_taken_for_arguments(gpuclust):
    assert gpuclust("cluster data/k_max.csv").err == "error: data/k_max.csv does not exist.\n"
