"""Sending messages of bytes between tasks through Dask's peer-to-peer shuffle, which moves the rows of DataFrames."""

import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
from dask.delayed import delayed


def _frame(sender: int, messages: dict[int, bytes]) -> Any:
    """Return a DataFrame with a row for each message. ``messages`` is keyed by the number of the receiver."""
    content = pd.arrays.ArrowExtensionArray(pa.array(list(messages.values()), pa.large_binary()))
    return pd.DataFrame({"to": np.array(list(messages), np.int64), "sender": sender, "content": content})


def _send_frame(send: Callable[[Any], dict[int, bytes]], items: Sequence[Any], sender: int, run: str) -> Any:
    """Return the messages of one sender as a DataFrame. ``run`` only makes the name of the Dask task unique."""
    return _frame(sender, send(items[sender]))


def _receive_frame(receive: Callable[[int, list[bytes]], Any], number: int, frame: Any) -> Any:
    """Call ``receive`` with the messages that have arrived for one receiver, in the order of their senders."""
    return receive(number, frame.sort_values("sender")["content"].tolist())


def graph(
    send: Callable[[Any], dict[int, bytes]],
    items: Sequence[Any],
    receive: Callable[[int, list[bytes]], Any],
    count: int,
) -> list[Any]:
    """Return the result of each of the ``count`` receivers as a delayed value. See ``Cluster.shuffle``."""
    # Dask names tasks after their arguments, which may equal those of another run whose scratch files held other rows.
    run = uuid.uuid4().hex
    sent = dd.from_map(partial(_send_frame, send, items), range(len(items)), args=[run], meta=_frame(0, {}))
    arrived = sent.set_index("to", divisions=list(range(count + 1)), shuffle_method="p2p").to_delayed()
    received = delayed(partial(_receive_frame, receive), name="receive")
    return [received(number, frame) for number, frame in enumerate(arrived)]
