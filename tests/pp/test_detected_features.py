import numpy as np
import pytest

import somics as som
from support.programs import programs


@pytest.mark.parametrize("min_value", [-0.5, 0, 2])
def test_share_of_cells_above_a_value(min_value):
    adata = programs(mean_count=1)
    adata.X.data[::3] *= -1
    som.pp.detected_features(adata, min_value=min_value, min_fraction=0.2 if min_value >= 0 else 0.8)
    expected = (adata.X.toarray() > min_value).mean(axis=0) >= (0.2 if min_value >= 0 else 0.8)
    assert 0 < expected.mean() < 1
    np.testing.assert_array_equal(adata.var["detected"], expected)


def test_a_percentage_is_refused():
    with pytest.raises(ValueError, match="from 0 to 1"):
        som.pp.detected_features(programs(), min_fraction=5)
