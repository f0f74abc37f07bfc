import pytest

from revcomp.lab.measures.languages import language_code, plain_words
from revcomp.lab.measures.names import shared_suffix


@pytest.mark.parametrize(
    ("outputs", "originals", "suffix"),
    [
        (["1_DeepFilterNet3", "10_DeepFilterNet3", "stray"], ["1", "10"], "_DeepFilterNet3"),
        (["a/x.wav-out", "b/x.wav-out"], ["a/x", "b/x"], ".wav-out"),
        (["a_x_out"], ["a", "a_x"], "_out"),
        (["a", "a_out"], ["a"], ""),
        (["a_one", "b_two"], ["a", "b"], ""),
        (["take10"], ["take1"], ""),
        (["a_out/b"], ["a"], ""),
    ],
)
def test_only_a_suffix_that_all_outputs_share_is_found(outputs, originals, suffix):
    assert shared_suffix(outputs, originals) == suffix


@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        ("French", "L’E\u0301TÉ, c'est « fini » !", ["l", "été", "c", "est", "fini"]),
        ("DE", "Große STRASSE.", ["grosse", "strasse"]),
        ("hi", "नमस्ते दुनिया।", ["नमस्ते", "दुनिया"]),
        ("zh", "你好, 世界。", ["你", "好", "世", "界"]),
    ],
)
def test_a_text_is_normalised_for_its_language(language, text, words):
    assert plain_words(text, language_code(language)) == words
