"""Parcels of bytes through Dask's peer-to-peer shuffle, which moves the rows of DataFrames."""

import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
from dask.delayed import delayed


def _frame(sender: int, parcels: dict[int, bytes]) -> Any:
    content = pd.arrays.ArrowExtensionArray(pa.array(list(parcels.values()), pa.large_binary()))
    return pd.DataFrame({"to": np.array(list(parcels), np.int64), "sender": sender, "content": content})


def _sent(send: Callable[[Any], dict[int, bytes]], items: Sequence[Any], sender: int, run: str) -> Any:
    return _frame(sender, send(items[sender]))


def _received(receive: Callable[[int, list[bytes]], Any], number: int, frame: Any) -> Any:
    return receive(number, frame.sort_values("sender")["content"].tolist())


def graph(
    send: Callable[[Any], dict[int, bytes]],
    items: Sequence[Any],
    receive: Callable[[int, list[bytes]], Any],
    count: int,
) -> list[Any]:
    """Return what each number makes of its parcels, as Dask's delayed values."""
    # Dask names tasks after their arguments, and these may be those of a run whose scratch files held other rows.
    sent = dd.from_map(partial(_sent, send, items), range(len(items)), args=[uuid.uuid4().hex], meta=_frame(0, {}))
    arrived = sent.set_index("to", divisions=list(range(count + 1)), shuffle_method="p2p").to_delayed()
    received = delayed(partial(_received, receive), name="receive")
    return [received(number, frame) for number, frame in enumerate(arrived)]
