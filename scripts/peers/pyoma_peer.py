"""Times pyOMA2's covariance SSI with its stabilisation on a record, once for each line of standard input.

It runs in an interpreter that has pyOMA-2, and prints processor seconds.
"""

import logging
import os
import sys
import time

os.environ |= {"OPENBLAS_NUM_THREADS": "1", "TQDM_DISABLE": "1"}

import numpy as np
from pyoma2.algorithms import SSI
from pyoma2.setup import SingleSetup

logging.disable()
record = np.load(sys.argv[1])
for _ in sys.stdin:
    setup = SingleSetup(record["y"].astype(float), 1 / np.median(np.diff(record["t"])))
    setup.add_algorithms(SSI(name="ssi", method="cov", br=40, ordmax=80))
    start = time.process_time()
    setup.run_by_name("ssi")
    print(time.process_time() - start, flush=True)
