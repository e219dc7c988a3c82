// The scripts of this folder are concatenated, so they share their top-level names.
/// <reference lib="es2024.collection" />
"use strict";

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * Builds every element of the page. Strings become text nodes, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Child | Child[])} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * A <details> element whose contents are built when it is first opened.
 * @param {string} className
 * @param {Child[]} summary
 * @param {() => Node} build
 */
function disclosure(className, summary, build, open = false) {
  const details = element("details", className, element("summary", "", summary), open && build());
  details.open = open;
  if (!open) details.addEventListener("toggle", () => details.append(build()), { once: true });
  return details;
}

/** @param {string} label @param {() => void} act */
function button(label, act) {
  const made = element("button", "", label);
  made.addEventListener("click", act);
  return made;
}

/**
 * Two cells in a row. A narrow window stacks them, and then shows each one's name above it.
 * @param {Child[][]} sides
 * @param {string} className
 * @param {string[]} names
 */
function sideBySide(sides, className, names = []) {
  const cells = sides.map((side, at) => named(element("div", className, side), names[at]));
  return element("div", "pair", cells);
}

/** @param {HTMLElement} cell @param {string | undefined} name Shown in a narrow window only. */
function named(cell, name) {
  if (name) cell.dataset.name = name;
  return cell;
}

/** @param {string[]} names */
function headerRow(names) {
  const cells = names.map((name) => element("th", "", name));
  return element("tr", "headings", cells);
}

const NUMBERS = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });

/** @param {number | null | undefined} number */
function figure(number) {
  return typeof number === "number" ? NUMBERS.format(number) : "–";
}

/** Formats a number, without decimals from 100 up. @param {number | null | undefined} number */
function roughFigure(number) {
  return figure(number && number >= 100 ? Math.round(number) : number);
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {unknown[]} parts Missing or empty parts are left out. */
function dotted(parts) {
  return parts.filter((part) => part && typeof part === "string").join(" · ");
}
