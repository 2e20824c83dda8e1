"use strict";
// The address's fragment is the only state, so that any view can be linked to.
const KEYS = ["outcome", "respondent", "scale", "arm", "condition", "emotion", "factor", "situation", "dialogue", "step"];
const CONTROLS = ["outcome", "emotion", "q"];
const form = document.querySelector("form");
const entries = [...document.querySelectorAll("details")];
const texts = new Map();
const wanted = () => new URLSearchParams(location.hash.slice(1));
const visible = () => entries.filter(entry => !entry.hidden);
const count = some => some.reduce((sum, entry) => sum + Number(entry.dataset.count), 0).toLocaleString("en");

function textOf(entry) {
  if (!texts.has(entry)) texts.set(entry, entry.textContent.toLowerCase());
  return texts.get(entry);
}

function matches(entry, filters) {
  return [...filters].every(([key, value]) => {
    if (key === "q") return textOf(entry).includes(value.trim().toLowerCase());
    if (key === "outcome" && value === "lost") return entry.dataset.outcome !== "ok";
    return !KEYS.includes(key) || (entry.dataset[key] ?? "") === value;
  });
}

function matching(filters) {
  // An arm without Default questionnaires of its own is compared with those that have no arm.
  const isOwnDefault = ({dataset}) => dataset.condition === "default" && dataset.arm === filters.get("arm");
  if (filters.get("condition") === "default" && filters.get("arm") && !entries.some(isOwnDefault)) {
    filters = new URLSearchParams(filters);
    filters.set("arm", "");
  }
  return entries.filter(entry => matches(entry, filters));
}

// Those filters that no control shows.
function inWords(filters, first) {
  const text = selector => first?.querySelector(selector).textContent;
  const names = {situation: text(".text"), factor: text("b")};
  return [...filters]
    .filter(([key, value]) => value && KEYS.includes(key) && form.elements[key]?.value !== value)
    .map(([key, value]) => `${key}: ${names[key] ?? value}`);
}

function labelFold() {
  form.elements.fold.textContent = visible().some(entry => !entry.open) ? "Open all" : "Close all";
}

function show() {
  const filters = wanted(), found = matching(filters), chosen = new Set(found);
  for (const entry of entries) entry.hidden = !chosen.has(entry);
  for (const section of document.querySelectorAll("section")) {
    const own = found.filter(entry => entry.parentNode === section);
    section.hidden = !own.length;
    section.querySelector("h2 small").textContent = count(own);
  }
  const showing = found.length ? `Showing ${count(found)} of ${count(entries)}` : "None on this page matches";
  form.querySelector("[role=status]").textContent = [showing, ...inWords(filters, found[0])].join(" · ");
  form.elements.clear.hidden = !String(filters);
  form.elements.fold.hidden = !found.length;
  labelFold();
}

function follow() {
  const filters = wanted();
  for (const name of CONTROLS) form.elements[name].value = filters.get(name) ?? "";
  if (String(filters)) matching(filters).slice(0, 1).forEach(entry => entry.open = true);
  show();
}

form.addEventListener("input", ({target}) => {
  const filters = wanted();
  if (target.value) filters.set(target.name, target.value);
  else filters.delete(target.name);
  history.replaceState(null, "", `#${filters}`);
  show();
});
form.addEventListener("submit", event => event.preventDefault());
form.elements.clear.addEventListener("click", () => {
  history.replaceState(null, "", "#");
  follow();
  form.elements.outcome.focus();
});
form.elements.fold.addEventListener("click", () => {
  const open = visible().some(entry => !entry.open);
  for (const entry of visible()) entry.open = open;
  labelFold();
});
addEventListener("click", () => setTimeout(labelFold));
addEventListener("hashchange", follow);

// On paper, lost questionnaires are open, and the others are as they are on screen.
let openedToPrint = [];
addEventListener("beforeprint", () => {
  openedToPrint = visible().filter(entry => !entry.open && entry.dataset.outcome !== "ok");
  for (const entry of openedToPrint) entry.open = true;
});
addEventListener("afterprint", () => openedToPrint.forEach(entry => entry.open = false));

form.hidden = false;
follow();
