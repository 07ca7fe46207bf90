"""The rules of docs/windows.md and docs/epochs.md as plain loops, sharing no code with seqcut."""

import numpy as np


def borders(rows, fractions):
    train, val, test = fractions
    b = rows - int(test * rows)
    a = int(train * rows) if val else b
    return {"train": (0, a), "val": (a, b), "test": (b, rows)}


def allowed(run, span, steps, predict, embargo=0):
    """Every start in a run whose window belongs to the split."""
    starts = []
    for start in range(run[0], run[1] - steps - predict + 1):
        owned = range(start + steps, start + steps + predict) if predict else range(start, start + steps)
        if all(span[0] + embargo <= row < span[1] for row in owned):
            starts.append(start)
    return starts


def strided(starts, stride, offset):
    if starts and len(starts) < stride:
        offset %= len(starts)
    return starts[offset::stride]


def batched(items, size):
    return [items[first : first + size] for first in range(0, len(items), size)]


def dealt(items, size):
    lanes, taken = [], 0
    for lane in range(size):
        count = len(items) // size + (lane < len(items) % size)
        lanes.append(items[taken : taken + count])
        taken += count
    return [[lane[k] for lane in lanes if k < len(lane)] for k in range(len(lanes[0]))]


def sequential(run, steps, predict, size, offset):
    width = (run[1] - run[0] - offset - predict) // size
    return [[run[0] + offset + lane * width + k * steps for lane in range(size)] for k in range(width // steps)]


def runs(times, step, usable=None):
    """Stretches of usable rows that are one step apart."""
    found = []
    for row, time in enumerate(times):
        if usable is not None and not usable[row]:
            continue
        if found and found[-1][1] == row and time - times[row - 1] == step:
            found[-1][1] += 1
        else:
            found.append([row, row + 1])
    return found


def scaler(values, kind, flat=1):
    """The center and scale of some observed values."""
    if kind == "none" or not len(values):
        return 0, 1 if kind == "none" else flat
    low, first, median, third, high = np.percentile(values, [0, 25, 50, 75, 100])
    center, scale = {
        "minmax": (low, high - low),
        "standard": (np.mean(values), np.std(values)),
        "robust": (median, third - first),
        "maxabs": (0, max(-low, high)),
    }[kind]
    return center, scale if scale > 1e-12 else flat


def label(labels, rule):
    if rule == "majority":
        return max(reversed(labels), key=labels.count)
    return max(labels) if rule == "max" else labels[-1]
