import numpy as np
import pytest
from numpy.testing import assert_allclose

from revcomp import compensate_bias, estimate, fit_bias
from revcomp.algorithms.bias import bias_db, estimated_ddr_db
from revcomp.algorithms.notation import recursive_average, tr
from tests.algorithms.fields import field


def printed(y, phi_d, gamma, phi_v, a=2.735, b=0.0928, beta=0.73):
    phi_y = recursive_average(abs(y) ** 2, beta).sum(axis=1)
    diffuse = phi_d * tr(gamma)
    ddr = np.divide(phi_y - diffuse - tr(phi_v), diffuse, out=np.ones(len(y)), where=diffuse > 0)
    return 10 ** (-a * np.exp(b * 10 * np.log10(np.clip(ddr, 0.01, 100))) / 10) * phi_d


@pytest.mark.parametrize("options", [{}, {"a": 1.0, "b": 0.2, "beta": 0.3}])
def test_equals_the_literal_form(options):
    spectrum, model, _ = field(general=True)
    psd = estimate("psd_ls", spectrum, model)
    assert (psd == 0).any()
    for k, row in enumerate(compensate_bias(spectrum, psd, model, **options)):
        expected = printed(spectrum[:, k].T, psd[k], model.coherence[k], model.noise[k], **options)
        assert_allclose(row, expected, rtol=1e-9)


def test_estimated_ddr():
    spectrum, model, _ = field(frames=600, phi_x=10.0)
    psd = np.ones((33, 600))
    assert estimated_ddr_db(spectrum, psd, model, beta=0.99)[:, -1].mean() == pytest.approx(10, abs=0.3)
    assert (estimated_ddr_db(spectrum, 0 * psd, model)[:, 9:] == np.inf).all()
    assert (estimated_ddr_db(0 * spectrum, 0 * psd, model) == -np.inf).all()


def test_fit_finds_the_curve_and_ignores_what_lies_outside():
    ddr = np.arange(-30.0, 31)
    error = np.where(np.abs(ddr) <= 20, bias_db(ddr), 99)
    error[25] = np.nan
    assert fit_bias(ddr, error) == pytest.approx((2.735, 0.0928))
    with pytest.raises(ValueError, match="two different values"):
        fit_bias([0, 40], [1, 2])
