// Draws the charts of a report with Vega, and lets its tables of series be searched, sorted and chosen from.
// Users' names come only from the JSON, and reach the page only as textContent.

const page = JSON.parse(document.getElementById("data").textContent);
const drawn = new Map(); // for each figure: its chart, its window, its width and Vega's view of it

function element(tag, text = "") {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}

// A name as it is searched: in small letters and without accents, so that "koln" finds Köln.
function folded(text) {
  return text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").trim().toLowerCase();
}

async function draw(figure, chart, windowNumber = 0) {
  const box = figure.lastElementChild;
  const state = { chart, windowNumber, width: Math.floor(figure.clientWidth) };
  drawn.get(figure)?.view?.finalize();
  drawn.set(figure, state);
  const spec = {
    ...page.shared[chart.spec],
    config: page.config,
    width: state.width,
    autosize: { type: "fit-x", contains: "padding", resize: true },
    data: { values: structuredClone(page.shared[chart.data]) },
    params: [{ name: "room", value: state.width }, { name: "window", value: windowNumber }],
  };
  // With "ast", Vega interprets its expressions, and so needs no eval.
  state.view = (await vegaEmbed(box, spec, { actions: false, renderer: "svg", ast: true, defaultStyle: false })).view;
  if (state.windowNumber !== windowNumber) await showWindow(figure, state.windowNumber);
}

async function showWindow(figure, windowNumber) {
  const state = drawn.get(figure);
  state.windowNumber = windowNumber;
  if (!state.view) return;
  // A span that was enlarged belongs to the window that is left.
  state.view.signal("zoom_time", null).signal("window", windowNumber);
  await state.view.runAsync();
}

function fitToTheWidth() {
  for (const [figure, state] of [...drawn]) {
    if (Math.floor(figure.clientWidth) !== state.width) draw(figure, state.chart, state.windowNumber);
  }
}

class Explorer {
  constructor(root) {
    const { rows, names, drawings } = page.explorers[root.dataset.explorer];
    Object.assign(this, { root, rows, names, order: rows.map((_, row) => row) });
    this.drawings = new Map(drawings.map((drawing) => [drawing.row, drawing]));
    this.slider = root.querySelector("input[type=range]");
    this.slider.addEventListener("input", () => this.showWindow());
    for (const button of root.querySelectorAll("[data-move]")) {
      button.addEventListener("click", () => {
        this.slider.stepUp(Number(button.dataset.move));
        this.showWindow();
      });
    }
    this.search = root.querySelector("input[type=search]");
    if (this.search) this.prepareTable();
  }

  prepareTable() {
    this.folded = this.rows.map((row) => folded(row[0]));
    this.headers = [...this.root.querySelectorAll("th")];
    this.headers.forEach((header, column) => {
      header.addEventListener("click", () => this.sortBy(column));
      header.replaceChildren(element("button", header.textContent));
    });
    this.search.addEventListener("input", () => {
      const [first, ...others] = this.list();
      const isMeant = !others.length || this.folded[first] === folded(this.search.value);
      if (first !== undefined && isMeant && first !== this.chosen) this.choose(first);
    });
  }

  sortBy(column) {
    const header = this.headers[column];
    const sign = header.ariaSort === "ascending" ? -1 : 1;
    for (const each of this.headers) each.ariaSort = null;
    header.ariaSort = sign > 0 ? "ascending" : "descending";
    const cells = this.rows.map((row) => row[column]);
    if (column < this.names) {
      const { compare } = new Intl.Collator(undefined, { numeric: true });
      this.order.sort((one, other) => sign * compare(cells[one], cells[other]));
    } else {
      // A series that has no figure comes last, whichever way the others go.
      const keys = cells.map((cell) => sign * parseFloat(cell.replaceAll(",", ""))).map((key) => (isNaN(key) ? Infinity : key));
      this.order.sort((one, other) => keys[one] - keys[other] || 0);
    }
    this.list();
    this.root.querySelector(".list").scrollTop = 0;
  }

  // Lists the first rows whose name holds every word that is searched for, and returns all of those.
  list() {
    const wanted = folded(this.search.value);
    const words = wanted.split(/\s+/);
    const found = this.order.filter((row) => words.every((word) => this.folded[row].includes(word)));
    const exact = found.findIndex((row) => this.folded[row] === wanted);
    if (exact > 0) found.unshift(...found.splice(exact, 1));
    this.root.querySelector("tbody").replaceChildren(...found.slice(0, page.listed).map((row) => this.line(row)));
    const total = found.length.toLocaleString("en") + (wanted ? " that match" : "");
    const count = found.length > page.listed ? `The table has the first ${page.listed} of ${total}.` : `The table has all ${total}.`;
    const few = ["No name in this table holds those letters.", "One name matches."];
    this.root.querySelector(".count").textContent = few[found.length] ?? count;
    return found;
  }

  line(row) {
    const line = element("tr");
    line.dataset.row = row;
    line.ariaCurrent = row === this.chosen ? "true" : null;
    this.rows[row].forEach((text, column) => {
      const cell = line.appendChild(element("td", text));
      cell.className = this.headers[column].className;
      cell.dataset.title = this.headers[column].textContent;
    });
    if (this.drawings.has(row)) {
      line.firstChild.replaceChildren(element("button", this.rows[row][0]));
      line.addEventListener("click", () => this.choose(row));
    }
    return line;
  }

  async choose(row) {
    if (!this.drawings.size) return;
    this.chosen = row;
    for (const line of this.root.querySelectorAll("tbody tr")) {
      line.ariaCurrent = Number(line.dataset.row) === row ? "true" : null;
    }
    const holder = this.root.querySelector(".charts");
    for (const figure of holder.querySelectorAll("figure")) {
      drawn.get(figure)?.view?.finalize();
      drawn.delete(figure);
    }
    const { charts, windows, window: first } = this.drawings.get(row) ?? { charts: [], windows: [], window: 0 };
    this.windows = windows;
    this.root.querySelector(".windows").hidden = !windows.length;
    this.root.querySelector(".windows .control").hidden = windows.length < 2;
    Object.assign(this.slider, { max: windows.length - 1, value: first });
    this.root.querySelector("output").textContent = windows[first] ?? "";
    const figures = charts.map((chart) => {
      const figure = element("figure");
      figure.append(element("figcaption", chart.title), element("div"));
      return figure;
    });
    holder.replaceChildren(...figures);
    if (!figures.length) holder.append(element("p", `This page has no chart of ${this.rows[row][0]}.`));
    await Promise.all(figures.map((figure, place) => draw(figure, charts[place], first)));
  }

  showWindow() {
    const number = this.slider.valueAsNumber;
    this.root.querySelector("output").textContent = this.windows[number];
    for (const figure of this.root.querySelectorAll("figure")) showWindow(figure, number);
  }

  async start() {
    if (this.search) this.list();
    await this.choose(this.drawings.keys().next().value);
  }
}

document.body.classList.add("scripted");
for (const root of document.querySelectorAll("[data-explorer], [data-chart]")) {
  if (root.dataset.chart) await draw(root, page.charts[root.dataset.chart]);
  else await new Explorer(root).start();
  await new Promise(setTimeout); // The page answers its reader between two charts.
}
document.body.classList.add("ready");

let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(fitToTheWidth, 200);
});
for (const [event, isPrinting] of [["beforeprint", true], ["afterprint", false]]) {
  addEventListener(event, () => {
    document.body.classList.toggle("printing", isPrinting);
    fitToTheWidth();
  });
}
