"use strict";
const PER_PAGE = 50, MOST_CHIPS = 12;
const $ = (selector) => document.querySelector(selector);
const parse = (block) => JSON.parse(block.textContent);
const number = (count) => count.toLocaleString("en");

// Text goes into the page only as text nodes and properties, never as markup.
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

const questions = parse($("#questions"));
const thumbnailBlocks = document.querySelectorAll(".thumbnails");
const all = [...document.querySelectorAll(".rows")].flatMap((rows, block) =>
  parse(rows).map(([title, study, uid, patient, image, given], place) => {
    const cells = [];
    for (const [question, status, answer, pixels, confidence, header, audit, reason] of given) {
      const values = answer ? answer.split(", ") : [status.replace("_", " ")];
      cells[question] = { status, answer, pixels, confidence, header, audit, reason, values };
    }
    return { title, study, uid, patient, image, cells, block, place };
  }));

// Labels outlive a reload. The store is shared by local pages, so it holds no paths or descriptions.
const STORE = "medvqa-labels";
const labels = new Map(JSON.parse(localStorage.getItem(STORE) ?? "[]"));
const labelKey = (series, question) => JSON.stringify([series.patient, series.study, series.uid, question.text]);
const labelsOf = (series) => questions.filter((question) => labels.has(labelKey(series, question)));
const labelled = new Set(labels.size ? all.filter((series) => labelsOf(series).length) : []);

const FLAGS = {
  "Header disagrees": (series) => series.cells.some((cell) => cell.audit === "disagreement"),
  Unsure: (series) => series.cells.some((cell) => cell.status === "unsure"),
  Labelled: (series) => labelled.has(series),
};
const chosen = questions.map(() => new Set()), flags = new Set();
let matches = all, page = 0, order = null;

function chip(text, count, set, value) {
  const button = make("button", { ariaPressed: String(set.has(value)) }, `${text} `, make("b", {}, number(count)));
  button.onclick = () => {
    set.delete(value) || set.add(value);
    filter();
  };
  return button;
}

function filter() {
  const words = $("#search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const counts = questions.map((_, column) => new Map([...chosen[column]].map((value) => [value, 0])));
  const narrowed = [...chosen.keys()].filter((column) => chosen[column].size), tests = [...flags];
  matches = all.filter((series) => {
    if (!tests.every((name) => FLAGS[name](series))) return false;
    if (words.length) series.text ??= [series.title, series.image, series.study, series.uid].join("\n").toLowerCase();
    if (!words.every((word) => series.text.includes(word))) return false;
    const missed = narrowed.filter((column) => !series.cells[column]?.values.some((value) => chosen[column].has(value)));
    // A question's own filter leaves its counts alone, so that a second answer can be added to it.
    series.cells.forEach((cell, column) => {
      if (missed.every((other) => other === column)) {
        for (const value of cell.values) counts[column].set(value, (counts[column].get(value) ?? 0) + 1);
      }
    });
    return !missed.length;
  });
  $("#counts").replaceChildren(...questions.map((question, column) => {
    const commonest = [...counts[column]].sort((a, b) => b[1] - a[1]);
    const shown = commonest.filter(([value], rank) => rank < MOST_CHIPS || chosen[column].has(value));
    const chips = shown.map(([value, count]) => chip(value, count, chosen[column], value));
    return make("div", {}, make("h2", {}, nameOf(question)), ...chips);
  }));
  showFlags();
  sort();
}

function showFlags() {
  const chips = Object.entries(FLAGS).map(([name, test]) => chip(name, matches.filter(test).length, flags, name));
  $("#flags").replaceChildren(...chips);
  $("#download").disabled = !labelled.size;
}

// A question sorts by confidence, so that the doubtful come first. Series without one come last either way.
function sort() {
  if (order) {
    const { column, sign } = order;
    const key = (series) => column < 0 ? series.title.toLowerCase() : series.cells[column]?.confidence ?? 2 * sign;
    const keyed = matches.map((series) => [key(series), series]);
    matches = keyed.sort(([a], [b]) => sign * ((a > b) - (a < b))).map(([, series]) => series);
  }
  show(0);
}

function show(wanted) {
  page = wanted;
  const first = page * PER_PAGE, shown = matches.slice(first, first + PER_PAGE), pictures = new Map();
  const headings = ["Series", ...questions.map(nameOf)].map((name, place) => heading(name, place - 1));
  $("#series thead").replaceChildren(make("tr", {}, make("td"), ...headings));
  $("#series tbody").replaceChildren(...shown.map((series) => {
    if (!pictures.has(series.block)) pictures.set(series.block, parse(thumbnailBlocks[series.block]));
    return row(series, pictures.get(series.block)[series.place]);
  }));
  const range = `${number(first + 1)} to ${number(first + shown.length)} of ${number(matches.length)} series`;
  $("#shown").textContent = shown.length ? range : "No series";
  $("#previous").disabled = !page;
  $("#next").disabled = first + PER_PAGE >= matches.length;
}

function nameOf(question) {
  return question.answers.length ? question.id : question.text;
}

function heading(name, column) {
  const sign = order?.column === column ? order.sign : 0;
  const button = make("button", { title: column < 0 ? "Sort by description" : "Sort by confidence" }, name);
  button.onclick = () => {
    order = { column, sign: sign > 0 ? -1 : 1 };
    sort();
  };
  return make("th", { ariaSort: ["descending", "none", "ascending"][sign + 1] }, button);
}

function row(series, thumbnail) {
  const picture = thumbnail && make("img", { src: `data:image/webp;base64,${thumbnail}`, alt: "The middle frame" });
  const name = make("td", { className: "name", title: series.uid }, series.title, make("small", {}, series.image));
  return make("tr", {}, make("td", {}, picture), name, ...questions.map((question) => answerCell(series, question)));
}

function answerCell(series, question) {
  const cell = series.cells[question.number];
  if (!cell) return make("td");
  const percent = `${Math.min(Math.floor(100 * cell.confidence + 1e-6), 99)}%`;
  const audit = cell.audit === "disagreement" ? cell.audit : "";
  const notes = [
    cell.pixels && cell.confidence && make("small", {}, `pixels: ${cell.pixels}, ${percent}`),
    cell.header && make("small", { className: audit }, `header: ${cell.header}`),
  ];
  const answer = cell.answer ? make("b", {}, cell.answer) : make("i", {}, cell.values[0]);
  const input = cell.status !== "not_applicable" && labelInput(series, question);
  return make("td", { title: cell.reason ?? "" }, make("div", {}, answer), ...notes, input);
}

function labelInput(series, question) {
  const key = labelKey(series, question), allowed = question.answers;
  const input = make("input", { value: labels.get(key) ?? "", placeholder: "your label", ariaLabel: question.text });
  input.setAttribute("list", `answers-${question.number}`);
  input.onchange = () => {
    const text = input.value.trim().toLowerCase(), isValid = !text || !allowed.length || allowed.includes(text);
    input.setCustomValidity(isValid ? "" : `Use one of: ${allowed.join(", ")}`);
    text && input.reportValidity() ? labels.set(key, text) : labels.delete(key);
    labelsOf(series).length ? labelled.add(series) : labelled.delete(series);
    showFlags();
    localStorage.setItem(STORE, JSON.stringify([...labels]));
  };
  return input;
}

function download() {
  // A spreadsheet would run a cell that starts like a formula.
  const quote = (text) => `"${text.replace(/^\s*[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
  const rows = [...labelled].flatMap((series) => labelsOf(series).map((question) =>
    [series.image, nameOf(question), labels.get(labelKey(series, question)), `p${series.patient}`]));
  const lines = [["image", "question", "answer", "patient"], ...rows].map((cells) => cells.map(quote).join(","));
  const file = new Blob(["\ufeff", lines.join("\r\n"), "\r\n"], { type: "text/csv" });
  make("a", { href: URL.createObjectURL(file), download: "labels.csv" }).click();
}

for (const question of questions) {
  const options = (question.answers.length ? question.answers : ["yes", "no"]).map((value) => make("option", { value }));
  document.body.append(make("datalist", { id: `answers-${question.number}` }, ...options));
}
$("#search").oninput = filter;
$("#previous").onclick = () => show(page - 1);
$("#next").onclick = () => show(page + 1);
$("#download").onclick = download;
filter();
