// Draws what `maps.py` packs: three maps of the elements near the worst, and a strip for each axis.

const MAPS = { expected: "Expected", actual: "Actual", error: "Error (actual − expected)" };
const NOT_FINITE = { nan: "NaN", inf: "∞", "-inf": "−∞" };
const bracketed = (indices) => `[${indices.join(", ")}]`;

function inFull(value) {
  if (typeof value === "string") return NOT_FINITE[value];
  return value && Math.abs(value) < 1e-3 ? value.toExponential() : String(value);
}

function inBrief(value) {
  if (typeof value === "string" || value === 0) return inFull(value);
  const size = Math.abs(value);
  if (size >= 1e5 || size < 0.01) return value.toExponential(1).replace("+", "");
  return String(size >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
}

// The index in the whole result of each element of the box, in row-major order.
function indicesOf(box) {
  const extend = (heads, [start, stop]) =>
    heads.flatMap((head) => range(start, stop).map((i) => [...head, i]));
  return box.reduce(extend, [[]]);
}

function drawMaps(maps, result) {
  const { shape, box, count } = maps;
  const indices = indicesOf(box);
  const wrong = new Set(maps.wrong);
  const worst = count ? indices.findIndex((index) => `${index}` === `${maps.worst}`) : -1;
  const total = shape.reduce((product, size) => product * size, 1);
  const largest = (values) => Math.max(...values.filter(Number.isFinite).map(Math.abs), 0);
  const scale = largest([...maps.expected, ...maps.actual]);
  const errorScale = largest(maps.wrong.map((place) => maps.error[place]));
  const columns = box.length ? range(...box.at(-1)) : [""];
  const spelt = columns.length > 2 ? inBrief : inFull;
  const texts = Object.keys(MAPS).flatMap((name) => maps[name].map(spelt));
  const letters = Math.max(...texts.map((text) => text.length)); // so that the three line up
  const readout = element("p", { class: "readout", "aria-live": "polite" });

  function describe(place) {
    const verdict = place === worst ? "the worst" : wrong.has(place) ? "wrong" : "within its limit";
    const values = ["expected", "actual", "error", "limit"];
    const told = values.map((name) => `${name} ${inFull(maps[name][place])}`).join(", ");
    readout.textContent = `${bracketed(indices[place])} is ${verdict}: ${told}`;
  }

  function cell(name, place) {
    const value = maps[name][place];
    const marks = [typeof value === "string" ? "special" : value < 0 ? "negative" : "positive"];
    if (name !== "expected" && wrong.has(place)) marks.push("wrong");
    if (place === worst) marks.push("worst");
    const node = element("td", { class: marks.join(" ") }, spelt(value));
    const depth = name !== "error" ? value / scale : wrong.has(place) ? value / errorScale : 0;
    node.style.setProperty("--depth", Math.abs(depth) || 0);
    node.onfocus = node.onmouseenter = () => describe(place);
    return node;
  }

  // One table for each map: its planes follow one another, each under its leading indices.
  function map([name, title]) {
    const heading = (scope, text) => element("th", { scope }, text);
    const rows = [element("tr", {}, heading("col", ""), columns.map((i) => heading("col", i)))];
    for (let first = 0; first < indices.length; first += columns.length) {
      const index = indices[first];
      if (box.length > 2 && index.at(-2) === box.at(-2)[0]) {
        const plane = bracketed([...index.slice(0, -2), ":", ":"]);
        const span = { class: "plane", colspan: columns.length + 1 };
        rows.splice(first ? rows.length : 0, 0, element("tr", {}, element("th", span, plane)));
      }
      const cells = columns.map((_, i) => cell(name, first + i));
      rows.push(element("tr", {}, heading("row", index.at(-2)), cells));
    }
    const table = element("table", { class: `map ${name}`, "aria-label": title }, rows);
    table.style.setProperty("--letters", letters);
    const caption = element("figcaption", {}, title);
    return element("figure", { class: "scroll" }, caption, withArrowKeys(table, "td"));
  }

  const part = bracketed(box.map(([start, stop]) => `${start}:${stop}`));
  const cropped = indices.length < total;
  describe(Math.max(worst, 0));
  return [
    element(
      "p",
      {},
      element("strong", {}, `The ${result} of a small failing layer, ${bracketed(shape)}: `),
      `${number(count)} of ${counted(total, "element")} wrong. `,
      cropped && `The maps show ${part}${count ? ", around the worst" : ""}.`,
    ),
    cropped && count > 0 && element("div", { class: "spread" }, maps.spread.flatMap(drawSpread)),
    readout,
    element("div", { class: "tiles" }, Object.entries(MAPS).map(map)),
    total > 1 &&
      quiet("Framed: wrong. Double frame: the worst. Point or use the arrow keys for all digits."),
  ];

  function drawSpread({ step, counts, first, last }, axis) {
    if (shape[axis] === 1) return [];
    const most = Math.max(...counts);
    const bars = counts.map((wrongHere, band) => {
      const part = `${band * step}:${Math.min((band + 1) * step, shape[axis])}`;
      const bar = element("i", { title: `${part}: ${number(wrongHere)} wrong` });
      bar.style.setProperty("--depth", wrongHere && 0.2 + (0.8 * wrongHere) / most);
      return bar;
    });
    const where = first === last ? `only at ${first}` : `first at ${first}, last at ${last}`;
    return [
      element("span", {}, `Axis ${axis}, of ${number(shape[axis])}: wrong ${where}`),
      element("span", { class: "bars", "aria-hidden": true }, bars),
    ];
  }
}
