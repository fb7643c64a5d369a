import sys

import made
import pytest

from asrdnn.cores import usable_cores

PROGRAM = """
import time, psutil, torch
from asrdnn.nnet import sharing

def settles_at(wanted):
    for _ in range(3000):
        if wanted(psutil.Process().num_threads()):
            return True
        time.sleep(0.01)

load, total = [0], [0]
sharing._LOOK_SECONDS = 0.01
sharing._others_seconds = lambda: total.append(total[-1] + load[0]) or total[-1]
torch.set_num_threads(2)
torch.ones(1 << 20).sum()
with sharing.following_the_load():
    alone = psutil.Process().num_threads()
    load[0] = 1000
    assert settles_at(lambda threads: threads >= alone + 2 * sharing.usable_cores())
    assert torch.get_num_threads() == 2
    load[0] = 0
    assert settles_at(lambda threads: threads == alone)
"""


@pytest.mark.skipif(sys.platform != "linux" or usable_cores() < 2, reason="it is for GNU OpenMP")
def test_spare_threads_come_and_go_with_the_load():
    made.run([sys.executable, "-c", PROGRAM], OMP_NUM_THREADS="2")
