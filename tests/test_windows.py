"""What differs on Windows, imitated: the encoding of redirected output, and the clock of CPU time."""

import io
import sys
import time

import numpy as np

from revcomp import circular_array, cli
from revcomp.lab.experiments.probes import real_time_factor
from revcomp.lab.scenes import stationary_scene


def test_output_redirected_in_a_code_page_survives_any_letter(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    monkeypatch.setattr(cli, "app", lambda *arguments, **options: print("ΔPESQ ± 0.1"))
    assert cli.main([]) == 0
    assert sys.stdout.buffer.getvalue().decode("cp1252").strip() == r"\u0394PESQ ± 0.1"


def test_a_short_call_is_timed_between_two_ticks_of_cpu_time(monkeypatch):
    clock = time.process_time
    monkeypatch.setattr(time, "process_time", lambda: clock() // 0.016 * 0.016)
    scene = stationary_scene(circular_array(2), ddr_db=0, rsnr_db=15, duration_s=0.5, rng=np.random.default_rng(0))
    assert real_time_factor(scene, lambda spectrum, model: abs(spectrum[0]) ** 2) > 0
