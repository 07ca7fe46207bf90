"""The retail tables made long by pandas, and then cut by seqcut: ``melt_and_merge.py FOLDER OUT``."""

import sys

import pandas as pd

import seqcut

sales, calendar, prices = (pd.read_csv(f"{sys.argv[1]}/{name}.csv") for name in ("sales", "calendar", "prices"))
calendar["date"] = pd.to_datetime(calendar["date"])
long = sales.melt(["item", "store"], var_name="d", value_name="sales").merge(calendar, on="d")
long = long.merge(prices, on=["store", "item", "week"], how="left").drop(columns=["d", "week"])
seqcut.split(
    long, id="item,store", known="price,event", categorical="event", steps=28, predict=28, shards=False, out=sys.argv[2]
)
