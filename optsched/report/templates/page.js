// What every script uses. Users' text is only ever set as textContent.
const byId = (id) => document.getElementById(id);
const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

function add(parent, tag, text = "", attributes = {}) {
  const child = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
  child.textContent = text;
  for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
  return child;
}

function showParagraphs(parent, lines) {
  parent.replaceChildren();
  for (const line of lines) add(parent, "p", line);
}

// `point` is a mouse event, or has its clientX and clientY.
function showTip(text, point) {
  const tip = byId("tip");
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = "0";
  tip.style.left = `${clamp(point.clientX + 14, 0, innerWidth - tip.offsetWidth - 20)}px`;
  const below = point.clientY + 18;
  tip.style.top = `${below + tip.offsetHeight > innerHeight ? point.clientY - tip.offsetHeight - 18 : below}px`;
}

function showTipAt(element, text) {
  const box = element.getBoundingClientRect();
  showTip(text, { clientX: box.left, clientY: box.top + box.height / 2 });
}

// Calls the action that `actions` has for the key. The browser's own shortcuts stay its own.
function onKeys(element, actions) {
  element.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(actions, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[event.key](event);
  });
}

// Round numbers from `low` to `high`, about `count` of them.
function ticks(low, high, count) {
  const rough = Math.max(1, (high - low) / count), power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough), found = [];
  for (let tick = Math.ceil(low / step) * step; tick <= high; tick += step) found.push(tick);
  return found;
}

addEventListener("focusout", () => showTip(""));
