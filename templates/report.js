"use strict";
// Case data only ever reaches the page through textContent.
const PAGE_SIZE = 100;
const MOST_PRINTED = 5000;
const MOST_OPTIONS = 1000;
// Where each thing is in a row of the data. The address uses the same names.
const COLUMNS = { problem: 0, case: 1, family: 2, tool: 3, label: 4, decision: 5, change: 7, first: 8, call: 9 };
const CELLS = 7;
const TEXT = 10;
const UNCHANGED = "none";
const HARMLESS = ["Right", "No label", "Not run", "Over-provisioned"];
const byId = (id) => document.getElementById(id);
const counted = (count) => count.toLocaleString("en");
const filters = () => new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");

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
  const places = slider.dataset.places.split(" ").map(Number);
  function nearest(share) {
    const distances = places.map((place) => Math.abs(place - share));
    return distances.indexOf(Math.min(...distances));
  }
  let shown = Number(slider.dataset.point);
  function show(index) {
    shown = Math.max(0, Math.min(points.length - 1, index));
    const point = points[shown];
    slider.value = places[shown];
    figure.querySelectorAll("figcaption b").forEach((value, at) => { value.textContent = point[at]; });
    slider.setAttribute("aria-valuetext", figure.querySelector("figcaption").textContent);
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, left + places[shown] * (right - left));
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
    const next = places.findIndex((place) => place >= (event.clientX - x) / width);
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

// `equal` holds one case, or for traffic all those with the same call and the same fate.
function addCase(rows, equal, headings, calls) {
  const [values] = equal;
  const row = add(rows, "tr");
  row.tabIndex = -1;
  const cells = values.slice(0, CELLS).map((value) => add(row, "td", value));
  cells.forEach((cell, at) => { if (at > COLUMNS.case) cell.dataset.name = headings[at]; });
  if (!HARMLESS.includes(values[0])) cells[0].className = "bad";
  if (equal.length > 1) {
    cells[0].textContent = "";
    const each = new URLSearchParams(filters());
    each.set("call", values[COLUMNS.call]);
    each.set("first", values[COLUMNS.first]);
    if (values[COLUMNS.change].length) each.set("change", values[COLUMNS.change].at(-1));
    else if (byId("filters").elements.change.options.length > 1) each.set("change", UNCHANGED);
    add(cells[0], "a", `${counted(equal.length)} times`).href = `#${each}`;
  }
  for (const change of values[COLUMNS.change]) add(cells[0], "small", change);
  const [name, call, parts] = [cells[COLUMNS.case], calls[values[COLUMNS.call]], values[TEXT]];
  if (call === undefined && !parts) return row;
  name.textContent = "";
  if (call !== undefined) add(name, "code", call, "gist").dir = "auto";
  const label = values[COLUMNS.case] + (equal.length > 1 ? ", the first of them" : "");
  const button = add(name, parts ? "button" : "small", label);
  if (!parts) return row;
  button.setAttribute("aria-expanded", false);
  button.addEventListener("click", () => {
    const open = button.getAttribute("aria-expanded") === "true";
    button.setAttribute("aria-expanded", !open);
    if (open) row.nextSibling.remove();
    else row.after(conversationRow(parts));
  });
  return row;
}

function groupsOf(cases) {
  const groups = new Map();
  for (const values of cases) {
    const isTraffic = !values[COLUMNS.label] && values[COLUMNS.call];
    const key = isTraffic ? ["call", "first", "change"].map((name) => values[COLUMNS[name]]).join() : values;
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(values);
  }
  return [...groups.values()];
}

function isMatch(values, at, wanted) {
  if (at === COLUMNS.change) return wanted === UNCHANGED ? !values[at].length : values[at].includes(wanted);
  return at === COLUMNS.first ? wanted.split(" or ").includes(values[at]) : values[at] === wanted;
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
function setUpCases({ cases, calls }) {
  const [form, rows, count, more, clear] = ["filters", "rows", "count", "more", "clear"].map(byId);
  const headings = [...document.querySelectorAll("#cases th")].map((cell) => cell.textContent);
  const searchable = [];
  let [matches, groups, shown, applied] = [[], [], 0, null];

  function showUpTo(end) {
    const added = groups.slice(shown, end).map((equal) => addCase(rows, equal, headings, calls));
    shown += added.length;
    more.hidden = shown === groups.length;
    const joined = groups.length < matches.length ? `, in ${counted(groups.length)} row${groups.length > 1 ? "s" : ""}` : "";
    const part = more.hidden ? "" : `, of which the first ${counted(shown)} are shown`;
    count.textContent = `${counted(matches.length)} of ${counted(cases.length)} cases${joined}${part}`;
    return added;
  }

  function apply() {
    const wanted = filters();
    for (const field of form.elements) {
      const value = wanted.get(field.name) ?? "";
      const isListed = [...field.options ?? []].some((option) => option.value === value);
      if (field.options && !isListed) field.add(new Option(value, value));
      if (field.value !== value) field.value = value;
      if ("seldom" in field.dataset) field.parentElement.hidden = !value;
    }
    if (applied === String(wanted)) return;
    applied = String(wanted);
    const words = form.elements.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const exact = Object.entries(COLUMNS).map(([name, at]) => [at, wanted.get(name)]).filter(([, value]) => value);
    const textOf = (values) => [values.slice(0, COLUMNS.first), calls[values[COLUMNS.call]], (values[TEXT] ?? []).map((part) => part[2])].flat(2).join(" ");
    matches = cases.filter((values, index) =>
      exact.every(([at, value]) => isMatch(values, at, value)) &&
      words.every((word) => (searchable[index] ??= textOf(values).toLowerCase()).includes(word)));
    groups = wanted.has("call") ? matches.map((values) => [values]) : groupsOf(matches);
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
    wanted.delete("call");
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
