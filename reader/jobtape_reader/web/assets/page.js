// What every page does. A job's text only ever becomes text nodes, or comes escaped in markup.
"use strict";

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const counted = (count, noun, plural = `${noun}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;

// --- A lane or a chart leads to the log at a moment, by pointer, by touch and by keyboard. ---

function timeAt(percent) {
  const { start, end } = document.querySelector("#timeline").dataset;
  return new Date(Date.parse(start) + ((Date.parse(end) - Date.parse(start)) * percent) / 100);
}

function percentAt(track, event) {
  const { left, width } = track.getBoundingClientRect();
  return Math.min(Math.max((100 * (event.clientX - left)) / width, 0), 100);
}

function amount(value, unit) {
  if (unit === "share") return `${Math.round(100 * value)}%`;
  if (unit === "cores") return `${value.toFixed(2)} cores`;
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), 5);
  return Number((value / 1024 ** power).toPrecision(3)) + ["B", "Ki", "Mi", "Gi", "Ti", "Pi"][power];
}

// The highest curves of a chart at a moment, each by its nearest sample.
function readings(track, percent) {
  const values = [...track.querySelectorAll("path")].flatMap((path) => {
    const points = [...path.getAttribute("d").matchAll(/([\d.]+) ([\d.]+)/g)];
    const distance = (point) => Math.abs(point[1] - percent);
    const nearest = points.reduce((best, point) => (distance(point) < distance(best) ? point : best));
    const isSeen = distance(nearest) < 2 || (points[0][1] < percent && percent < points.at(-1)[1]);
    return isSeen ? [[(track.dataset.top * (100 - nearest[2])) / 100, path.dataset.label]] : [];
  });
  values.sort((a, b) => b[0] - a[0]);
  return values.slice(0, 4).map(([value, label]) => `${label}: ${amount(value, track.dataset.unit)}`);
}

const readout = element("div", { className: "readout" });

function pointAt(track, percent) {
  const lines = [timeAt(percent).toISOString().slice(0, 19).replace("T", " "), ...readings(track, percent)];
  readout.textContent = lines.join("\n");
  readout.classList.toggle("leftwards", percent > 55);
  if (readout.parentElement !== track) track.append(readout);
  track.closest("section").style.setProperty("--moment", `${percent}%`);
  if (!track.matches("[role=slider]")) return;
  track.setAttribute("aria-valuenow", percent.toFixed(1));
  track.setAttribute("aria-valuetext", lines.join(", "));
}

function stopPointing() {
  readout.closest("section")?.style.removeProperty("--moment");
  readout.remove();
}

function openLogAt(track, percent) {
  location.assign(track.dataset.log.replace(/at=TIME$/, `at=${timeAt(percent).toISOString()}`));
}

const trackOf = (event) => (event.target.closest?.("button, [popover]") ? null : event.target.closest?.("[data-log]"));

document.addEventListener("pointermove", (event) => {
  const track = event.pointerType === "mouse" && trackOf(event);
  if (track) pointAt(track, percentAt(track, event));
  else if (readout.parentElement !== document.activeElement) stopPointing();
});
document.addEventListener("focusin", (event) => {
  if (event.target.matches("[role=slider]:focus-visible")) pointAt(event.target, Number(event.target.getAttribute("aria-valuenow")));
  else stopPointing();
});

// A tap beside open details closes them, and should not also leave the page.
let hadDetailsOpen = false;
document.addEventListener("pointerdown", () => (hadDetailsOpen = Boolean(document.querySelector(":popover-open"))));
document.addEventListener("click", (event) => {
  const track = trackOf(event);
  if (track && !hadDetailsOpen) openLogAt(track, percentAt(track, event));
  if (event.target.closest("[popover] a")) event.target.closest("[popover]").hidePopover();
});
document.addEventListener("keydown", (event) => {
  if (!event.target.matches("[role=slider]") || event.altKey || event.ctrlKey || event.metaKey) return;
  const now = Number(event.target.getAttribute("aria-valuenow"));
  const step = { ArrowLeft: -1, ArrowRight: 1, PageDown: -10, PageUp: 10, Home: -100, End: 100 }[event.key];
  if (event.key === "Enter") openLogAt(event.target, now);
  else if (step) pointAt(event.target, Math.min(Math.max(now + step, 0), 100));
  else return;
  event.preventDefault();
});
