// The matrix, the filter, and the findings, known faults and results that pass it.

const data = JSON.parse(document.getElementById("data").textContent);
const form = document.getElementById("filters");
const filters = form.elements;
const FACETS = ["backend", "op", "dtype", "status"];
const SIGNS = { pass: "✓", known: "!", unsupported: "–" };
const COUNTS = {
  transform_checks: "checks that needed the norm-wise limit",
  declined: "cases declined",
  not_run: "cases not run, as others like them crash or hang",
  too_slow: "cases too large for the time",
};
const FEW_FINDINGS = 8; // are all open; of more, only the first is
const WORST_FIRST = [...data.failing, "known", "pass", "unsupported"];

const results = data.rows.map((row) => {
  const result = {};
  row.forEach((place, column) => (result[data.columns[column]] = data.values[place]));
  result.finding = data.findings[result.finding];
  return result;
});
const order = { backend: [...new Set(results.map((result) => result.backend))], ...data.order };
results.sort((a, b) => WORST_FIRST.indexOf(a.status) - WORST_FIRST.indexOf(b.status));

function present(facet, some) {
  const seen = new Set(some.map((result) => result[facet]));
  return order[facet].filter((value) => seen.has(value));
}

function badge(status, count) {
  const sign = element("span", { "aria-hidden": true }, `${SIGNS[status] ?? "✗"} `);
  const kind = data.failing.includes(status) ? "failing" : status;
  return element("span", { class: `badge ${kind}` }, sign, count && `${number(count)} `, status);
}

function badges(some) {
  const byStatus = [...grouped(some, (result) => result.status)];
  return byStatus.flatMap(([status, alike]) => [badge(status, alike.length), " "]);
}

function drawMatrix() {
  const byBackend = grouped(results, (one) => one.backend);
  const cells = grouped(results, (one) => `${one.op} ${one.dtype} ${one.backend}`);
  const versions = new Map(data.versions);

  function cell(backend, op, dtype) {
    const own = cells.get(`${op} ${dtype} ${backend}`);
    if (!own) return element("td", { class: "quiet" }, "not run");
    const title = `${backend} ${op} ${dtype}: ${counted(checksOf(own), "check")}`;
    return element("td", {}, button({ title }, () => choose({ backend, op, dtype }), badges(own)));
  }

  return order.backend.map((backend) => {
    const [ops, dtypes] = ["op", "dtype"].map((facet) => present(facet, byBackend.get(backend)));
    const version = element("span", { class: "quiet" }, versions.get(backend));
    const headings = ["op", ...dtypes].map((text) => element("th", { scope: "col" }, text));
    const rows = ops.map((op) => {
      const own = dtypes.map((dtype) => cell(backend, op, dtype));
      return element("tr", {}, element("th", { scope: "row" }, op), own);
    });
    const caption = element("caption", {}, backend, " ", version);
    const table = element("table", { class: "matrix" }, caption, element("tr", {}, headings), rows);
    return element("div", { class: "scroll" }, withArrowKeys(table, "button"));
  });
}

const checksOf = (some) => sum(some.map((result) => result.checks));
const drawNote = (note) => note && element("p", { class: "note" }, note);

function findingBody(finding) {
  const commands = /^(Replay|For a bug report): (.*)/;
  const lines = finding.text.split("\n").map((line) => {
    const [, label, command] = line.match(commands) ?? [];
    if (!label) return `${line}\n`;
    return element("span", {}, `${label}: `, element("code", {}, command), "\n");
  });
  const smallest = () => element("pre", {}, element("code", {}, finding.case));
  return [
    element("pre", {}, lines),
    ...(finding.maps
      ? drawMaps(finding.maps, (finding.result || "output").replace("-", " "))
      : [quiet("No maps: they need repeatable values of the right shape and dtype.")]),
    finding.case && disclosure("The smallest case, as a case file", smallest),
  ];
}

function drawFinding([finding, own], place, count) {
  const [{ status, backend, op, dtype }] = own;
  const blamed = finding.result && (status === "fail" || finding.result !== "output");
  const summary = [
    badge(status),
    element("strong", {}, ` ${backend} · ${op} · ${dtype} `),
    blamed && `in the ${finding.result.replace("-", " ")} `,
    ...finding.causes.flatMap((cause) => [element("mark", {}, cause), " "]),
    element("span", { class: "quiet" }, counted(own.length, "result")),
    element("span", { class: "quiet gist" }, finding.text.split("\n", 1)),
  ];
  const body = () => [
    ...findingBody(finding),
    element("h3", {}, "Seen in"),
    paged(own, 5, drawResult),
  ];
  const node = disclosure(summary, body, place === 0 || count <= FEW_FINDINGS);
  node.className = "card";
  return node;
}

function drawKnown([{ name, reason, link }, own]) {
  const isWeb = /^https?:\/\//i.test(link);
  const backends = [...new Set(own.map((result) => result.backend))].join(", ");
  return element(
    "article",
    { class: "card" },
    element("h3", {}, badge("known"), " ", name),
    element("p", {}, reason),
    link && element("p", {}, isWeb ? element("a", { href: link, rel: "noreferrer" }, link) : link),
    disclosure(`${counted(own.length, "result")} on ${backends}`, () => paged(own, 20, drawResult)),
  );
}

function resultRow(result, extra) {
  const counts = Object.entries(COUNTS).filter(([name]) => result[name]);
  const left = counts.map(([name, meaning]) => `${meaning}: ${number(result[name])}`);
  const facts = [result.backend, result.op, result.dtype, counted(result.checks, "check")];
  return element(
    "div",
    { class: "result" },
    element("div", {}, badge(result.status)),
    element(
      "div",
      {},
      element("p", {}, element("b", {}, result.id), " ", element("small", {}, facts.join(" · "))),
      drawNote(result.note),
      result.message && element("p", { class: "message" }, result.message),
      result.status !== "unsupported" && left.length > 0 && quiet(left.join("; ")),
      extra,
    ),
  );
}

const drawResult = (result) => resultRow(result, null);

function drawResultWithFinding(result) {
  const { finding } = result;
  const title = `Finding${finding?.causes.length ? `: ${finding.causes.join(", ")}` : ""}`;
  return resultRow(result, finding && disclosure(title, () => findingBody(finding)));
}

const searchable = (...texts) => texts.flat().join("\n").toLowerCase();

function matches(result, word) {
  const { id, backend, op, dtype, status, note, message, known, finding } = result;
  result.words ??= searchable(id, backend, op, dtype, status, note, message, known);
  if (finding) finding.words ??= searchable(finding.text, finding.causes, finding.result);
  return result.words.includes(word) || finding?.words.includes(word);
}

function fill(section, title, ...content) {
  document.querySelector(`#${section} > h2`).textContent = title;
  document.querySelector(`#${section} > div`).replaceChildren(...content);
}

function update() {
  const words = filters.text.value.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = FACETS.map((facet) => [facet, filters[facet].value]).filter(([, value]) => value);
  const shown = results.filter(
    (result) =>
      chosen.every(([facet, value]) => result[facet] === value) &&
      words.every((word) => matches(result, word)),
  );
  const findings = [...grouped(shown.filter((one) => one.finding), (one) => one.finding)];
  const excused = shown.filter((result) => result.known.length);
  const known = data.known
    .map((fault) => [fault, excused.filter((result) => result.known.includes(fault.name))])
    .filter(([, own]) => own.length);
  const stale = data.stale.map((name) => quiet(`${name} did not fire, and may be stale.`));
  const of = (some, all) => [...new Set([some.length, all.length])].map(number).join(" of ");

  filters.count.value = `${number(shown.length)} of ${counted(results.length, "result")}`;
  fill("findings", `Findings (${of(findings, data.findings)})`, paged(findings, 25, drawFinding));
  fill("known", `Known faults (${of(known, data.known)})`, paged(known, 25, drawKnown), ...stale);
  fill("results", `Results (${of(shown, results)})`, paged(shown, 100, drawResultWithFinding));
}

function choose(values) {
  for (const name of ["text", ...FACETS]) filters[name].value = values[name] ?? "";
  update();
  form.focus({ preventScroll: true });
  form.scrollIntoView();
}

const total = `${counted(checksOf(results), "check")} in ${counted(results.length, "result")}`;
document.getElementById("totals").append(...badges(results), total);
document.getElementById("about").append(`${data.cpu} · seed ${data.seed}`);
document.querySelector("#matrix .tiles").append(...drawMatrix());
for (const facet of FACETS) {
  const options = present(facet, results).map((value) => new Option(value, value));
  filters[facet].append(new Option("all", ""), ...options);
}
form.addEventListener("input", update);
form.addEventListener("submit", (event) => event.preventDefault());
filters.clear.addEventListener("click", () => choose({}));
update();
