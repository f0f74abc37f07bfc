"""A user's speech: who speaks in each file, and what they say."""

import numpy as np
import pytest
import soundfile

from revcomp.lab import corpus

TONE = np.sin(np.arange(8000) / 5) / 2
FILES = ["ann/001.wav", "bo/001.wav", "bo/day 2/é.flac"]
WORDS = ["one, two", 'she said "three"', "four"]


def folder(path, names, table=None, encoding="utf-8"):
    for name in names:
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path / name, TONE, 16000, format="NIST" if name.endswith(".WAV") else None)
    if table is not None:
        (path / "transcripts.tsv").write_bytes(table.encode(encoding))
    return path


def words_in(path):
    return [one.words for speaker in corpus.utterances_by_speaker(path) for one in speaker]


@pytest.mark.parametrize(
    ("names", "files_of"),
    [
        (["ann/1.wav", "ann/day2/1.wav", "bo.flac", "cy/cy_1/cy_1_1.wav"], {"ann": 2, "bo": 1, "cy": 1}),
        (["a.wav", "a.flac", "b.wav"], {"a.flac": 1, "a.wav": 1, "b": 1}),
        (["dev/19/1/19-1-0000.flac", "dev/19/2/19-2-0000.flac", "dev/26/4/26-4-0001.flac"], {"19": 2, "26": 1}),
        (["19-1-0000.flac", "19-2-0000.flac", "26-4-0001.flac"], {"19": 2, "26-4-0001": 1}),
        (["wav/p225/p225_001_mic1.flac", "wav/p225/p225_002_mic1.flac", "wav/s5/s5_001.wav"], {"p225": 2, "s5": 1}),
        (["TEST/DR1/FAKS0/SA1.WAV", "TEST/DR1/FAKS0/SA2.WAV", "TEST/DR1/MDAB0/SA1.WAV"], {"FAKS0": 2, "MDAB0": 1}),
    ],
)
def test_both_forms_of_the_loader_find_the_same_speakers(tmp_path, names, files_of):
    folder(tmp_path, names)
    assert {one.speaker: len(one.signal) / len(TONE) for one in corpus.speech_folder(tmp_path)} == files_of
    speakers = [[one.speaker for one in speaker] for speaker in corpus.utterances_by_speaker(tmp_path)]
    assert speakers == [[name] * count for name, count in files_of.items()]


def test_a_speaker_gets_whole_files_until_they_are_long_enough(tmp_path):
    folder(tmp_path, [f"ann/{number}.wav" for number in range(5)])
    (tmp_path / "bo.wav").write_text("never read")
    with pytest.warns(UserWarning, match="first 0.7 s .* ann"):
        (ann,) = corpus.speech_folder(tmp_path, n_speakers=1, seconds=0.7)
    assert len(ann.signal) == 2 * len(TONE)


@pytest.mark.parametrize("mute", [np.zeros(16000), np.outer(TONE, [1e-4, 1])])
def test_silent_speech_is_refused(tmp_path, mute):
    soundfile.write(tmp_path / "mute.wav", mute, 16000)
    with pytest.raises(ValueError, match="mute.wav: channel 0 is silent"):
        corpus.speech_folder(tmp_path / "mute.wav")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "table",
    [
        'ann/001.wav\tone, two\nbo/001.wav\tshe said "three"\nbo/day 2/é.flac\tfour',
        '"ann/001.wav"\t"one,\r\ntwo"\r\n"bo/001.wav"\t"she said ""three"""\r\n\t\r\n"bo/day 2/é.flac"\t"four"\r\n',
        'File\tText\n./ann/001\tone, two\t\nbo\\001.WAV \t she said "three"\ne\u0301\tfour\tnote\n',
        'Ours\n\tid\tsentence\tpath\n0\ta\tone, two\tann/001\n1\tb\tshe said "three"\tbo/001\n2\tc\tfour\té.flac\n',
    ],
)
def test_transcripts_are_matched_by_relative_path_as_spreadsheets_save_them(tmp_path, table, encoding):
    assert words_in(folder(tmp_path, FILES, table, encoding)) == WORDS


def test_quotation_marks_that_are_part_of_the_words_stay(tmp_path):
    words = ['"Go," he said', '"Never closed', 'until here"']
    assert words_in(folder(tmp_path, FILES, "\n".join(map("\t".join, zip(FILES, words, strict=True))))) == words


def test_a_row_without_a_file_and_a_file_without_a_row_are_named(tmp_path):
    folder(tmp_path, ["001.wav", "ann/001.wav"], "ann/001\tone\ncy/001.wav\ttwo\n")
    with pytest.warns(UserWarning, match="no audio file matches 'cy/001.wav'|no words for 001.wav") as warned:
        assert words_in(tmp_path) == ["", "one"]
    assert len(warned) == 2


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("001.wav\tone", r"'001.wav' fits several files \(ann/001.wav, bo/001.wav\)"),
        ("ann/001\tone\nann/001.wav\ttwo", "two rows with different words"),
        ("cy/001\tone", "no row matches an audio file: 'cy/001'"),
        ("file\ttext\n", "the table is empty"),
        ("ann/001,one", "a tab must stand"),
        ("ann/001\tcafé", "not UTF-8"),
    ],
)
def test_a_table_that_cannot_be_matched_is_refused(tmp_path, table, cause):
    with pytest.raises(ValueError, match=cause):
        words_in(folder(tmp_path, FILES, table, "cp1252"))
