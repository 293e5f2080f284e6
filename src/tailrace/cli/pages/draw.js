"use strict";

const [canvas, label, status, seen] = ["canvas", "#label", "#status", "#seen"].map((selector) =>
  document.querySelector(selector),
);
const rows = [...document.querySelectorAll("li")];
const pen = canvas.getContext("2d");
const strokes = [];
const INVITATION = { message: "Draw in the square." };
let pointer = null;
// One request is under way at a time, so that answers neither queue up nor overtake each other.
let asking = false;
let changed = false;

function position(event) {
  const box = canvas.getBoundingClientRect();
  return [
    ((event.clientX - box.left) * canvas.width) / box.width,
    ((event.clientY - box.top) * canvas.height) / box.height,
  ];
}

function redraw() {
  pen.fillStyle = "white";
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.lineWidth = 22;
  pen.lineCap = pen.lineJoin = "round";
  for (const stroke of strokes) {
    pen.beginPath();
    // A line of no length is not drawn, and a tap should leave a dot.
    pen.moveTo(stroke[0][0] + 0.01, stroke[0][1]);
    for (const point of stroke) pen.lineTo(...point);
    pen.stroke();
  }
  changed = true;
  if (!asking) keepAsking();
}

async function keepAsking() {
  asking = true;
  while (changed) {
    changed = false;
    show(strokes.length ? await ask() : INVITATION);
  }
  asking = false;
}

async function ask() {
  try {
    const body = await new Promise((resolve) => canvas.toBlob(resolve));
    return await (await fetch("predict", { method: "POST", body })).json();
  } catch {
    return { message: "No answer. Is tailrace draw still running?" };
  }
}

function show({ probabilities = [], picture, message }) {
  const best = probabilities.indexOf(Math.max(...probabilities));
  const percent = (index) => `${(100 * (probabilities[index] ?? 0)).toFixed(1)}%`;
  rows.forEach((row, index) => {
    row.classList.toggle("best", index === best);
    row.querySelector(".bar div").style.width = percent(index);
    row.querySelector("output").textContent = best < 0 ? "" : percent(index);
  });
  label.textContent = rows[best]?.querySelector("bdi").textContent ?? "";
  label.classList.toggle("long", label.textContent.length > 6);
  status.textContent = message ?? `${percent(best)} sure`;
  if (picture) seen.src = picture;
  else seen.removeAttribute("src");
}

function keepStrokes(count) {
  pointer = null;
  strokes.splice(count);
  redraw();
}

canvas.addEventListener("pointerdown", (event) => {
  if (pointer !== null || event.button !== 0) return;
  pointer = event.pointerId;
  canvas.setPointerCapture(pointer);
  strokes.push([position(event)]);
  redraw();
});
canvas.addEventListener("pointermove", (event) => {
  if (event.pointerId !== pointer) return;
  strokes.at(-1).push(position(event));
  redraw();
});
canvas.addEventListener("lostpointercapture", (event) => {
  if (event.pointerId === pointer) pointer = null;
});
document.querySelector("#undo").addEventListener("click", () => keepStrokes(-1));
document.querySelector("#clear").addEventListener("click", () => keepStrokes(0));
document.addEventListener("keydown", ({ key }) => {
  if (key === "Backspace") keepStrokes(-1);
  if (key === "Escape") keepStrokes(0);
});
redraw();
