"use strict";
// Case data only ever reaches the page through textContent.
const PAGE_SIZE = 100;
const TEXT = 7;
const NAMES_ON_A_PHONE = { 2: "family", 3: "tool", 4: "label", 5: "decision" };
const HARMLESS = ["Right", "No label", "Not run", "Over-provisioned"];
const [data, search, result, count, rows, more] =
  ["data", "search", "result", "count", "rows", "more"].map((id) => document.getElementById(id));
const cases = JSON.parse(data.textContent);
const searchable = [];
let matches = [];
let shown = 0;

function add(parent, tag, text = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  return child;
}

function textRow(parts) {
  const row = document.createElement("tr");
  row.className = "text";
  const cell = add(row, "td");
  cell.colSpan = TEXT;
  const list = add(cell, "dl");
  for (const [name, text] of parts) {
    add(list, "dt", name);
    add(list, "dd", text).dir = "auto";
  }
  return row;
}

function addCase(values) {
  const row = add(rows, "tr");
  const cells = values.slice(0, TEXT).map((value) => add(row, "td", value));
  for (const [index, name] of Object.entries(NAMES_ON_A_PHONE)) cells[index].dataset.name = name;
  if (!HARMLESS.includes(values[0])) cells[0].className = "bad";
  if (!values[TEXT]) return;
  cells[1].textContent = "";
  const button = add(cells[1], "button", values[1]);
  button.setAttribute("aria-expanded", false);
  button.addEventListener("click", () => {
    const open = button.getAttribute("aria-expanded") === "true";
    button.setAttribute("aria-expanded", !open);
    if (open) row.nextSibling.remove();
    else row.after(textRow(values[TEXT]));
  });
}

function showMore() {
  matches.slice(shown, shown + PAGE_SIZE).forEach(addCase);
  shown = Math.min(matches.length, shown + PAGE_SIZE);
  more.hidden = shown === matches.length;
  const [found, all] = [matches, cases].map((list) => list.length.toLocaleString("en"));
  count.textContent = `${found} of ${all} cases`;
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const holds = (index, word) =>
    (searchable[index] ??= cases[index].flat(2).join(" ").toLowerCase()).includes(word);
  matches = cases.filter((values, index) =>
    (!result.value || values[0] === result.value) && words.every((word) => holds(index, word)));
  shown = 0;
  rows.replaceChildren();
  showMore();
}

search.addEventListener("input", filter);
result.addEventListener("change", filter);
more.addEventListener("click", showMore);
filter();
