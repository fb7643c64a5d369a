import made
import numpy as np

from asrdnn.kaldi.archives import read_int_vectors


def test_learned_alignments_agree_with_timits_true_ones(sample, tmp_path):
    true, learned = (
        read_int_vectors(made.run_stages(sample, tmp_path, setting, last=3).ali / "dev/ali.ark")
        for setting in ("align.flat_start=false", "align.flat_start=true")
    )
    same_phone = np.concatenate([learned[key] // 3 == true[key] // 3 for key in learned])
    assert len(learned) == 16
    assert 0.7 < same_phone.mean() < 1
