"use strict";

// Building the page. Text only ever reaches it as text nodes, through `html` and `svg`.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.entries(value).forEach((property) => node.style.setProperty(...property));
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const byId = (id) => document.getElementById(id);

/** Leaves alone what has not changed, so that it can be selected, and keeps what is scrolled where it is. */
function update(node, fresh) {
  const sameShell = node.cloneNode().isEqualNode(fresh.cloneNode());
  if (!sameShell) return node.replaceWith(fresh);
  if (node.childNodes.length !== fresh.childNodes.length) return node.replaceChildren(...fresh.childNodes);
  [...fresh.childNodes].forEach((child, i) => update(node.childNodes[i], child));
}

const show = (id, ...children) => update(byId(id), fill(byId(id).cloneNode(), {}, children));
const note = (...text) => html("p", { class: "note" }, text);
const pill = (tone, text) => html("span", { class: `pill ${tone}` }, text);
const dot = (tone) => html("i", { class: `dot ${tone}` });
const row = (tag, cells) => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
const card = (title, aside, ...body) =>
  html("section", { class: "card" }, html("h2", {}, title, " ", html("small", {}, aside)), body);
const share = (tone, part) => html("i", { class: tone, style: { width: `${100 * Math.min(part, 1)}%` } });

/** A sentence of the program's, with its flags set off as code. */
const withCode = (text) => text.split(/(--[a-z-]+|`.+?`)/).map((part, i) =>
  i % 2 ? html("code", {}, part.replaceAll("`", "")) : part);

// Charts are drawn to the pixel, so that their text has one size on any screen.

function chartWidth() {
  const room = byId("tiles").clientWidth;
  const twoAcross = room >= 54.8 * parseFloat(getComputedStyle(document.documentElement).fontSize);
  return (twoAcross ? (room - 13) / 2 : room) - 34;
}

const chart = (label, height, ...drawing) =>
  svg("svg", { class: "chart", role: "img", "aria-label": label, height }, drawing);
const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
