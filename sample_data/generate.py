"""Writes the synthetic samples: ``python sample_data/generate.py [FOLDER]``. The seeds fix every value."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd


def weather(random: np.random.RandomState, rows: int, hours: float) -> np.ndarray:
    """Noise of unit variance that stays alike for about ``hours``."""
    kernel = np.exp(-np.arange(8 * hours) / hours)
    return np.convolve(random.normal(size=rows + len(kernel) - 1), kernel / np.linalg.norm(kernel), "valid")


def farm(rows: int = 60_695) -> pd.DataFrame:
    """Hourly weather: yearly and daily cycles, and passing fronts that bring cloud and rain."""
    random = np.random.RandomState(2013)
    time = pd.date_range("2013-01-01", periods=rows, freq="h")
    summer = -np.cos(2 * np.pi * (time.day_of_year.to_numpy() - 20) / 365.25)
    afternoon = np.cos(2 * np.pi * (time.hour.to_numpy() - 15) / 24)
    front = weather(random, rows, 60)
    cloud = 1 / (1 + np.exp(front * 1.5 + weather(random, rows, 10)))
    warmth = (5 + 1.5 * summer) * (1.15 - 0.7 * cloud) * afternoon
    rain = np.maximum(cloud - 0.8, 0) * 14 * random.gamma(0.7, size=rows) * (weather(random, rows, 3) > 0)
    humidity = 63 - 6 * summer - 2.8 * warmth + 24 * cloud + 5 * weather(random, rows, 12)
    columns = {
        "temperature": 11 + 9.5 * summer + warmth + 3 * weather(random, rows, 90),
        "humidity": np.clip(humidity + 4 * np.sqrt(rain), 15, 100),
        "precipitation": rain,
        "pressure": 1014 + (7.5 - 2 * summer) * front + 0.5 * np.cos(4 * np.pi * (time.hour.to_numpy() - 10) / 24),
    }
    return pd.DataFrame({"time": time} | {name: values.round(1) + 0.0 for name, values in columns.items()})


def stores(days: int = 365) -> pd.DataFrame:
    """Daily sales of six stores of very different sizes. The last week has planned promotions and no sales yet."""
    random = np.random.RandomState(5)
    date = pd.date_range("2023-01-01", periods=days + 7)
    frames = []
    for number, area in enumerate([40, 90, 250, 800, 2400, 9000], 1):
        promotion = (random.uniform(size=len(date)) < 0.15).astype(int)
        level = area * (1 + 0.3 * (date.day_of_week >= 5)) * (1 + 0.5 * promotion)
        sales = pd.array(random.poisson(level), "Int64")
        sales[days:] = pd.NA
        region = ["north", "south", "west"][number % 3]
        frame = {
            "date": date,
            "store": f"{number:03}",
            "region": region,
            "area": area,
            "promotion": promotion,
        }
        frames.append(pd.DataFrame(frame | {"sales": sales}))
    return pd.concat(frames).sort_values("date", kind="stable")


def scenes(count: int = 120, steps: int = 12) -> pd.DataFrame:
    """Two to six people in a scene, who gather or scatter."""
    random = np.random.RandomState(7)
    frames = []
    for scene in range(count):
        activity, people = random.choice(["gather", "scatter"]), random.randint(2, 7)
        spread = np.linspace(1, 0.3 if activity == "gather" else 1.7, steps)[:, None]
        paths = random.normal(size=(people, 1, 2)) * spread + random.normal(0, 0.03, size=(people, steps, 2))
        person, time = np.indices((people, steps)).reshape(2, -1)
        east, north = paths.reshape(-1, 2).round(2).T + 0.0
        frame = {"scene": f"s{scene:03}", "person": person, "time": time, "east": east, "north": north}
        frames.append(pd.DataFrame(frame | {"activity": activity}))
    return pd.concat(frames)


def plots(rows: int = 100) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Rain, sun and fertiliser of some plots of land, and their yields."""
    random = np.random.RandomState(11)
    inputs = random.uniform([300, 1200, 0], [900, 2000, 150], size=(rows, 3)).round(1)
    yields = inputs @ [0.004, 0.001, 0.02] + random.normal(0, 0.1, rows)
    return pd.DataFrame(inputs), pd.DataFrame(yields.round(2))


def retail(days: int = 364) -> dict[str, pd.DataFrame]:
    """Sales with a column for each day, and a calendar and weekly prices that reach two weeks further."""
    random, day = np.random.RandomState(5), np.arange(days + 14)
    calendar = pd.DataFrame({"d": [f"d_{n + 1}" for n in day], "date": pd.date_range("2024-01-01", periods=len(day))})
    calendar = calendar.assign(
        week=101 + day // 7, event=random.choice(["none", "fair", "match"], len(day), p=[0.9, 0.05, 0.05])
    )
    sales, prices = [], []
    for store, size in (("north", 9), ("south", 4), ("harbour", 6)):
        for item, usual in (("tea", 3.0), ("bread", 2.0), ("jam", 4.5), ("soap", 1.5)):
            price = (usual * random.choice([1, 0.9, 0.7], len(day) // 7, p=[0.7, 0.2, 0.1])).round(2)
            demand = (
                size
                * (1 + 0.4 * (day % 7 > 4))
                * (usual / price[day // 7]) ** 2
                * np.where(calendar["event"] == "none", 1, 1.6)
            )
            sales.append([item, store, *random.poisson(demand)[:days]])
            prices.append(
                pd.DataFrame({"store": store, "item": item, "week": calendar["week"].unique(), "price": price})
            )
    tables = {"sales": pd.DataFrame(sales, columns=["item", "store", *calendar["d"][:days]])}
    return {
        f"retail/{name}": table
        for name, table in (tables | {"calendar": calendar, "prices": pd.concat(prices)}).items()
    }


def motion() -> dict[str, pd.DataFrame]:
    """A phone's accelerometer at about 25 Hz: a folder for each person, and a file for each activity."""
    random, files = np.random.RandomState(3), {}
    for person in range(1, 7):
        for activity, pace, force, rows in (("sit", 0.3, 0.1, 300), ("walk", 1.8, 2, 300), ("run", 2.8, 6, 100)):
            time = np.arange(rows) * 0.04
            swing = (
                force * random.uniform(0.8, 1.2) * np.sin(2 * np.pi * pace * time[:, None] + random.uniform(0, 6, 3))
            )
            frame = pd.DataFrame(swing + random.normal([0, 0, 9.8], 0.3, (rows, 3)), columns=["x", "y", "z"]).round(3)
            frame.insert(0, "Time (s)", (time + random.uniform(0, 0.008, rows)).round(6))
            files[f"motion/p{person}/{activity}"] = frame
    return files


def engines(count: int = 20) -> pd.DataFrame:
    """Engines that are run until they fail: unit, cycle, three readings, and the cycles that remain."""
    random, frames = np.random.RandomState(8), []
    for unit in range(1, count + 1):
        cycle = np.arange(1, (life := random.randint(60, 140)) + 1)
        readings = (
            [520, 14.6, 2388]
            + np.exp((cycle - life) / 40)[:, None] * [9, -1.2, 3]
            + random.normal(0, [0.6, 0.1, 0.4], (life, 3))
        )
        frames.append(
            pd.DataFrame({"unit": unit, "cycle": cycle, **dict(enumerate(readings.round(2).T)), "left": life - cycle})
        )
    return pd.concat(frames)


def pump(rows: int = 3000) -> pd.DataFrame:
    """A pump by the minute, which now and then runs rough."""
    random = np.random.RandomState(9)
    rough = np.isin(np.arange(rows) // 20, [31, 74, 128, 141])
    flow = 40 + 3 * weather(random, rows, 30)
    readings = {"flow": flow.round(2), "vibration": (flow / 20 + random.normal(0, np.where(rough, 0.6, 0.1))).round(3)}
    return pd.DataFrame(
        {
            "time": pd.date_range("2024-06-01", periods=rows, freq="min"),
            **readings,
            "state": np.where(rough, "rough", "normal"),
        }
    )


def wind(days: int = 180) -> dict[str, pd.DataFrame]:
    """A wind farm's hourly output, and wind forecasts that are issued twice a day and get worse with their lead."""
    random, rows = np.random.RandomState(23), 24 * days
    time = pd.date_range("2024-01-01", periods=rows + 48, freq="h")
    speed = np.maximum(8 + 2.5 * weather(random, len(time), 18), 0)
    power = 30 / (1 + np.exp((9 - speed) / 2)) + random.normal(0, 0.5, len(time))
    issue, lead = np.meshgrid(np.arange(0, rows, 12), np.arange(1, 49), indexing="ij")
    error = random.normal(0, 0.25, issue.shape).cumsum(axis=1)
    issue, about = issue.ravel(), (issue + lead).ravel()
    forecasts = {"issued": time[issue], "time": time[about], "wind": (speed[about] + error.ravel()).clip(0).round(1)}
    return {
        "wind/power": pd.DataFrame({"time": time, "power": power.clip(0).round(2)})[:rows],
        "wind/forecasts": pd.DataFrame(forecasts),
    }


def server(rows: int = 3000) -> dict[str, pd.DataFrame]:
    """A server's load by the minute: a file of normal running with no labels, and a later one with labelled faults."""
    random = np.random.RandomState(14)
    requests = 200 + 40 * weather(random, rows, 40)
    fault = np.isin(np.arange(rows) // 15, [141, 158, 177, 190])
    cpu = requests / 5 + random.normal(0, 1, rows) + fault * random.uniform(1, 8, rows)
    columns = {"requests": requests.round(), "cpu": cpu.round(1), "anomaly": fault.astype(int)}
    frame = pd.DataFrame({"time": pd.date_range("2024-09-01", periods=rows, freq="min")} | columns)
    return {"server/train": frame[:2000].drop(columns="anomaly"), "server/test": frame[2000:]}


def traffic(sensors: int = 12, rows: int = 2016) -> np.ndarray:
    """A week of speeds along a road, as (time, sensor, 1). A jam reaches each sensor ten minutes after the last."""
    random = np.random.RandomState(207)
    jams = np.maximum(weather(random, rows + 2 * sensors, 12), 0)
    arrival = np.arange(rows)[:, None] + 2 * np.arange(sensors, 0, -1)
    return (65 - 18 * jams[arrival] + random.normal(0, 1, arrival.shape)).round(1).astype(np.float32)[..., None]


def gestures(seed: int, cases: int) -> str:
    """The text of a .ts file: a hand's path in two dimensions, 20 to 30 rows long, and the shape that it draws."""
    random = np.random.RandomState(seed)
    lines = ["@problemName Gestures", "@timeStamps false", "@univariate false", "@equalLength false"]
    lines += ["@classLabel true circle eight swipe", "@data"]
    for shape in np.resize(["circle", "eight", "swipe"], cases):
        turn = np.linspace(0, 2 * np.pi, random.randint(20, 31))
        up = {"circle": np.sin(turn), "eight": np.sin(2 * turn), "swipe": 0 * turn}[shape]
        path = np.array([np.cos(turn), up]) + random.normal(0, 0.9, (2, len(turn)))
        lines.append(":".join([*(",".join(f"{value:.2f}" for value in axis) for axis in path), shape]))
    return "\n".join(lines) + "\n"


def main(folder: Path) -> None:
    np.savez(folder / "traffic.npz", speed=traffic())
    (folder / "gestures").mkdir(exist_ok=True)
    for part, seed, cases in (("TRAIN", 1, 90), ("TEST", 2, 60)):
        (folder / f"gestures/Gestures_{part}.ts").write_text(gestures(seed, cases))
    engines().to_csv(folder / "engines.txt", sep=" ", index=False, header=False)
    for name, frame in {
        "farm": farm(),
        "stores": stores(),
        "scenes": scenes(),
        "pump": pump(),
        **retail(),
        **motion(),
        **wind(),
        **server(),
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        frame.to_csv(folder / f"{name}.csv", index=False)
    for name, frame in zip(("plots", "yields"), plots(), strict=True):
        frame.to_csv(folder / f"{name}.csv", index=False, header=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
