// Step 0 is the end of the forward pass. Each later step reveals one arrow or one sum.
const element = (id) => document.getElementById(id);
const captions = [...element("captions").rows];
const rows = [...document.querySelectorAll("#sheet .step")];
const parts = [...document.querySelectorAll("#picture .node, #picture .edge")];
const stepped = new Set(pass.steps.flatMap((step) => [step.box, ...step.arrows]));
const last = pass.steps.length;
let position = 0;

function show(wanted) {
  position = Math.max(0, Math.min(last, wanted));
  const done = pass.steps.slice(0, position);
  const known = new Set(done.flatMap((step) => [step.settles && step.box, ...step.arrows]));
  const current = position ? [done.at(-1).box, ...done.at(-1).arrows] : [pass.root];
  for (const part of parts) {
    part.classList.toggle("waiting", stepped.has(part.id) && !known.has(part.id));
    part.classList.toggle("current", current.includes(part.id));
  }
  rows.forEach((row, index) => {
    row.classList.toggle("waiting", index >= position);
    row.classList.toggle("current", index === position - 1);
  });
  captions.forEach((caption, index) => (caption.hidden = index !== position));
  element("position").value = `${position} / ${last}`;
  element("back").disabled = position === 0;
  element("forward").disabled = position === last;
  centre(element(current[0]).getBoundingClientRect());
}

// A picture shrinks to fit only while it stays legible. Past that it scrolls to the current step.
function centre(box) {
  const frame = element("picture").getBoundingClientRect();
  element("picture").scrollLeft += box.x + box.width / 2 - (frame.x + frame.width / 2);
}
const svg = document.querySelector("#picture svg");
const natural = svg.width.baseVal.value;
svg.style.cssText = `width: clamp(${0.5 * natural}px, 100%, ${natural}px); height: auto`;

element("back").onclick = () => show(position - 1);
element("forward").onclick = () => show(position + 1);
rows.forEach((row, index) => (row.onclick = () => show(index + 1)));
document.onkeydown = (event) => {
  const moves = { ArrowLeft: position - 1, ArrowRight: position + 1, Home: 0, End: last };
  if (event.key in moves && !(event.altKey || event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    show(moves[event.key]);
  }
};
show(0);
