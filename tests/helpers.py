import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_data"
FARM = SAMPLES / "farm.csv"
SEQCUT = [sys.executable, "-m", "seqcut"]
# Every window, in order and unscaled.
PLAIN = {"split": "1", "mode": "sliding", "shuffle": "none", "scaler": "none", "dtype": "float64", "steps": 2}


def shared(path):
    found = ROOT.parent / "shared" / path
    if not found.exists():
        pytest.skip(f"the reference data ../shared/{path} is not beside this checkout")
    return found


def hourly(rows, columns="ab", seed=0, start="2021-03-01", freq="h"):
    values = np.random.RandomState(seed).normal(20, 8, size=(rows, len(columns))).round(2)
    time = pd.date_range(start, periods=rows, freq=freq)
    return pd.DataFrame({"time": time} | dict(zip(columns, values.T, strict=True)))


def panel(lengths, seed=0, starts=None):
    """Series named by the keys of ``lengths``, each ten times larger than the last."""
    frames = []
    for number, (name, rows) in enumerate(lengths.items()):
        frame = hourly(rows, seed=seed + number).assign(id=name)
        frame["time"] += pd.Timedelta(hours=starts[number] if starts else 0)
        frame[["a", "b"]] = (frame[["a", "b"]] * 10**number).round(2)
        frames.append(frame)
    return pd.concat(frames, ignore_index=True)


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in sorted(Path(folder).rglob("*")) if p.is_file()}


def assert_same(found, expected):
    """Two batches, bit for bit."""
    assert found.keys() == expected.keys()
    for name, array in expected.items():
        other = np.asarray(found[name])
        assert (other.dtype, other.shape) == (array.dtype, array.shape), name
        assert other.tobytes() == array.tobytes(), name


def assert_same_batches(found, expected):
    for one, other in zip(found, expected, strict=True):
        assert_same(one, other)


def process(*arguments, **keywords):
    return subprocess.run([*SEQCUT, *map(str, arguments)], capture_output=True, text=True, timeout=120, **keywords)


def shell(script):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run(["bash", "-eo", "pipefail", "-c", script], capture_output=True, text=True, env=environment)


def training_bytes(dataset):
    return {path: data for path, data in contents(dataset.path).items() if path.startswith(("train", "scaler"))}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def close(expected, abs=None):
    """Compares equal to scores whose numbers are nearly these."""
    if isinstance(expected, dict):
        return {key: close(value, abs) for key, value in expected.items()}
    if isinstance(expected, list):
        return [close(value, abs) for value in expected]
    return pytest.approx(expected, rel=1e-4, abs=abs) if isinstance(expected, float) else expected
