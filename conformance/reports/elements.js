// What the other scripts build the page from. Text only ever enters it as text nodes.

function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

function button(attributes, action, ...children) {
  const node = element("button", { type: "button", ...attributes }, ...children);
  node.addEventListener("click", action);
  return node;
}

const quiet = (...children) => element("p", { class: "quiet" }, ...children);
const number = new Intl.NumberFormat("en").format;
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const sum = (numbers) => numbers.reduce((total, one) => total + one, 0);
const range = (start, stop) => Array.from({ length: stop - start }, (_, i) => start + i);

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

function focusOn(item) {
  const summary = item.querySelector("summary");
  if (!summary) item.tabIndex = -1;
  (summary ?? item).focus();
}

// Draws `size` items at a time, which keeps the page quick however long the list is.
function paged(items, size, draw) {
  const list = element("div", { class: "list" });
  const more = button({ class: "more" }, () => focusOn(extend()));
  function extend() {
    const shown = list.childElementCount;
    const next = items.slice(shown, shown + size);
    const added = next.map((item, i) => draw(item, shown + i, items.length));
    list.append(...added);
    const left = items.length - list.childElementCount;
    more.hidden = !left;
    more.textContent = `Show ${Math.min(left, size)} more (${number(left)} left)`;
    return added[0];
  }
  if (!items.length) return quiet("None.");
  extend();
  return element("div", {}, list, more);
}

// Its content is built when it is first opened.
function disclosure(summary, content, open = false) {
  const node = element("details", {}, element("summary", {}, summary));
  const fill = () => node.childElementCount === 1 && node.append(element("div", {}, content()));
  node.addEventListener("toggle", fill);
  if (open) fill();
  node.open = open;
  return node;
}

// One tab stop for a whole table of controls, and arrow keys within it.
function withArrowKeys(table, selector) {
  const moves = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  const controls = [...table.querySelectorAll(selector)];
  const stopAt = (chosen) => controls.forEach((one) => (one.tabIndex = one === chosen ? 0 : -1));
  stopAt(controls.find((one) => one.matches(".worst")) ?? controls[0]);
  table.addEventListener("focusin", (event) => stopAt(event.target));
  table.addEventListener("keydown", (event) => {
    if (!moves[event.key] || event.altKey) return;
    event.preventDefault();
    const [down, right] = moves[event.key];
    let cell = event.target.closest("td");
    while ((cell = table.rows[cell.parentNode.rowIndex + down]?.cells[cell.cellIndex + right])) {
      const next = controls.find((one) => cell.contains(one));
      if (next) return next.focus();
    }
  });
  return table;
}
