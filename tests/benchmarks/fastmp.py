"""Print the CPU seconds that ASteCA's fastMP takes on a field. It runs in a Python that has asteca."""

import sys
import time

import asteca
import numpy as np

names = ("ra", "dec", "pmra", "pmde", "plx", "e_pmra", "e_pmde", "e_plx")
columns = dict(zip(names, np.load(sys.argv[1]).T, strict=True))
for _ in range(2):  # the first pass pays for imports
    started = time.process_time()
    field = asteca.Cluster(**columns, verbose=0)
    field.get_center(radec_c=(float(sys.argv[2]), float(sys.argv[3])))
    field.get_nmembers()
    asteca.Membership(field).fastmp(seed=0)
print(time.process_time() - started)
