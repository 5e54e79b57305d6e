"use strict";
// Case data only ever reaches the page through textContent.
const PAGE_SIZE = 100;
const MOST_PRINTED = 5000;
const MOST_OPTIONS = 1000;
// Where each thing is in a row of the data. The address uses the same names.
const COLUMNS = { problem: 0, case: 1, family: 2, tool: 3, label: 4, decision: 5, change: 7 };
const CELLS = 7;
const TEXT = 8;
const HARMLESS = ["Right", "No label", "Not run", "Over-provisioned"];
const byId = (id) => document.getElementById(id);
const counted = (count) => count.toLocaleString("en");

function add(parent, tag, text = "", className = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  if (className) child.className = className;
  return child;
}

function whilePrinting(prepare) {
  addEventListener("beforeprint", () => addEventListener("afterprint", prepare(), { once: true }));
}

function setUpThreshold(figure) {
  const slider = figure.querySelector("input");
  const [grid, cursor] = [".grid", ".cursor"].map((name) => figure.querySelector(name));
  const [left, right] = ["x1", "x2"].map((name) => Number(grid.getAttribute(name)));
  const points = [...figure.querySelectorAll("tbody tr")]
    .map((row) => [...row.cells].map((cell) => cell.textContent));
  function nearest(share) {
    const distances = points.map((point) => Math.abs(point[0] - share));
    return distances.indexOf(Math.min(...distances));
  }
  let shown = Number(slider.dataset.point);
  function show(index) {
    shown = Math.max(0, Math.min(points.length - 1, index));
    const point = points[shown];
    slider.value = point[0];
    figure.querySelectorAll("figcaption b").forEach((value, at) => { value.textContent = point[at]; });
    slider.setAttribute("aria-valuetext", figure.querySelector("figcaption").textContent);
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, left + point[0] * (right - left));
  }
  slider.addEventListener("input", () => show(nearest(slider.value)));
  // The handle stands under its threshold, and points are unevenly spaced, so a key steps by point.
  slider.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    show(shown + step);
  });
  figure.querySelector("svg").addEventListener("click", (event) => {
    const { x, width } = grid.getBoundingClientRect();
    const next = points.findIndex((point) => point[0] >= (event.clientX - x) / width);
    show(next < 0 ? points.length : next);
  });
  show(shown);
}

function conversationRow(parts) {
  const row = document.createElement("tr");
  row.className = "text";
  const cell = add(row, "td");
  cell.colSpan = CELLS;
  const list = add(cell, "dl");
  for (const [kind, title, text] of parts) {
    add(list, "dt", title, kind);
    add(list, "dd", text || "(empty)", kind).dir = "auto";
  }
  return row;
}

function addCase(rows, values, headings) {
  const row = add(rows, "tr");
  row.tabIndex = -1;
  const cells = values.slice(0, CELLS).map((value) => add(row, "td", value));
  cells.forEach((cell, at) => { if (at > COLUMNS.case) cell.dataset.name = headings[at]; });
  if (!HARMLESS.includes(values[0])) cells[0].className = "bad";
  for (const change of values[COLUMNS.change]) add(cells[0], "small", change);
  const parts = values[TEXT];
  if (!parts) return row;
  const name = cells[COLUMNS.case];
  name.textContent = "";
  const button = add(name, "button", values[COLUMNS.case]);
  const gist = parts.find(([kind]) => kind === "judged") ?? parts.findLast(([kind]) => kind === "said");
  if (gist) add(name, "small", gist[2].slice(0, 200), "gist");
  button.setAttribute("aria-expanded", false);
  button.addEventListener("click", () => {
    const open = button.getAttribute("aria-expanded") === "true";
    button.setAttribute("aria-expanded", !open);
    if (open) row.nextSibling.remove();
    else row.after(conversationRow(parts));
  });
  return row;
}

function fillOptions(select, cases) {
  const counts = new Map();
  for (const values of cases) {
    const found = values[COLUMNS[select.name]];
    for (const value of Array.isArray(found) ? found : [found]) {
      if (value) counts.set(value, (counts.get(value) ?? 0) + 1);
    }
  }
  const names = [...counts.keys()].slice(0, MOST_OPTIONS);
  if (["family", "tool"].includes(select.name)) names.sort();
  select.add(new Option("Any", ""));
  for (const name of names) select.add(new Option(`${name} (${counted(counts.get(name))})`, name));
  select.parentElement.hidden = !names.length;
}

// The address holds the filters, so that Back, a reload and a shared link all show the same cases.
function setUpCases(cases) {
  const [form, rows, count, more, clear] = ["filters", "rows", "count", "more", "clear"].map(byId);
  const headings = [...document.querySelectorAll("#cases th")].map((cell) => cell.textContent);
  const searchable = [];
  let [matches, shown, applied] = [[], 0, null];
  const filters = () => new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");

  function showUpTo(end) {
    const added = matches.slice(shown, end).map((values) => addCase(rows, values, headings));
    shown += added.length;
    more.hidden = shown === matches.length;
    const part = more.hidden ? "" : `, of which the first ${counted(shown)} are shown`;
    count.textContent = `${counted(matches.length)} of ${counted(cases.length)} cases${part}`;
    return added;
  }

  function apply() {
    const wanted = filters();
    for (const field of form.elements) {
      const value = wanted.get(field.name) ?? "";
      const isListed = [...field.options ?? []].some((option) => option.value === value);
      if (field.options && !isListed) field.add(new Option(value, value));
      if (field.value !== value) field.value = value;
    }
    if (applied === String(wanted)) return;
    applied = String(wanted);
    const words = form.elements.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const exact = Object.entries(COLUMNS).map(([name, at]) => [at, wanted.get(name)]).filter(([, value]) => value);
    const textOf = (values) => [values.slice(0, TEXT), (values[TEXT] ?? []).map((part) => part[2])].flat(2).join(" ");
    matches = cases.filter((values, index) =>
      exact.every(([at, value]) => (at === COLUMNS.change ? values[at].includes(value) : values[at] === value)) &&
      words.every((word) => (searchable[index] ??= textOf(values).toLowerCase()).includes(word)));
    shown = 0;
    rows.replaceChildren();
    showUpTo(PAGE_SIZE);
    clear.hidden = !applied;
    if (wanted.has("case")) rows.querySelector("button")?.click();
  }

  function go(wanted, how = "pushState") {
    history[how](null, "", `#${String(wanted) || "cases"}`);
    apply();
  }

  function reveal() {
    byId("cases").scrollIntoView();
    document.querySelector("#cases h2").focus({ preventScroll: true });
  }

  form.querySelectorAll("select").forEach((select) => fillOptions(select, cases));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", ({ target }) => {
    const wanted = filters();
    // A search is one step of the history, however many keys it takes.
    const how = target.name === "search" && wanted.has("search") ? "replaceState" : "pushState";
    wanted.delete("case");
    if (target.value) wanted.set(target.name, target.value);
    else wanted.delete(target.name);
    go(wanted, how);
  });
  clear.addEventListener("click", () => { go(""); reveal(); });
  more.addEventListener("click", () => {
    const [first] = showUpTo(shown + PAGE_SIZE);
    (first.querySelector("button") ?? first).focus();
  });
  document.addEventListener("click", (event) => {
    const link = event.target.closest('a[href*="="]');
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(link.hash.slice(1));
    reveal();
  });
  addEventListener("hashchange", apply);
  addEventListener("pageshow", apply);
  whilePrinting(() => {
    const added = showUpTo(MOST_PRINTED);
    return () => {
      added.forEach((row) => row.remove());
      shown -= added.length;
      showUpTo(shown);
    };
  });
  apply();
  if (applied) reveal();
}

whilePrinting(() => {
  const closed = document.querySelectorAll("details:not([open])");
  closed.forEach((each) => { each.open = true; });
  return () => closed.forEach((each) => { each.open = false; });
});
document.querySelectorAll(".threshold").forEach(setUpThreshold);
if (byId("data")) setUpCases(JSON.parse(byId("data").textContent));
