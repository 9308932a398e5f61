import json
import sys

import pandas as pd

table = pd.read_csv(sys.argv[1])
names = table.markers.map(json.loads)  # a list for each row
table["trial"] = names.str[-1].ffill()  # each row belongs to the last marker before it
print(table.groupby("trial", sort=False).target_x.agg(["count", "mean", "std"]).to_csv())
