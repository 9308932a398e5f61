import sys

import matplotlib.pyplot as plt
import pandas as pd

table = pd.read_csv(sys.argv[1], dtype={"file": str, "trial": str})
# A video has no markers, so it is one trial, named here by its file: ann/rest.mp4 is `rest`.
table["trial"] = table.trial.fillna(table.file.str.extract(r"([^/]+)\.\w+$")[0])
rates = table.groupby("trial").blink_per_min.agg(["mean", "sem"])  # eyes that were never seen are left out
rates["mean"].plot.bar(yerr=rates["sem"], ylabel="blinks a minute", rot=0)
plt.savefig(sys.argv[2])
print(rates.to_csv())
