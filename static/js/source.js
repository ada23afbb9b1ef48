// Source text: showing the quote, and turning a selection into one.
const CHIP = ".invisible-char[data-char]";
const CONTEXT_PX = 96;
const revealed = new WeakSet();
const automaticClaims = new WeakMap();

export function revealQuotes() {
  for (const source of document.querySelectorAll(".source")) {
    const mark = source.querySelector("mark");
    if (!mark || revealed.has(mark)) continue;
    revealed.add(mark);
    // A compact excerpt grows to fit its quote.
    source.style.setProperty("--quote-height", `${mark.offsetHeight}px`);
    // Near the top, so that the quote is level with its claim and clear of the decision bar.
    const spare = (source.clientHeight - mark.offsetHeight) / 2;
    source.scrollTop = mark.offsetTop - Math.max(20, Math.min(spare, CONTEXT_PX));
  }
}

// The text that a node stands for, with each chip turned back into its hidden character.
export function exactText(node) {
  const copy = node.cloneNode(true);
  for (const chip of copy.querySelectorAll(CHIP)) {
    chip.replaceWith(String.fromCodePoint(Number(chip.dataset.char)));
  }
  return copy.textContent;
}

// The text before a point. A point inside a chip's label falls after its character.
function textBefore(source, node, offset) {
  const range = new Range();
  range.selectNodeContents(source);
  const side = range.comparePoint(node, offset);
  if (side < 0) return "";
  if (side === 0) {
    const chip = (node instanceof Element ? node : node.parentElement).closest(CHIP);
    if (chip && offset === 0) range.setEndBefore(chip);
    else range.setEnd(node, offset);
  }
  return exactText(range.cloneContents());
}

function fillFromSelection(source, range) {
  const before = textBefore(source, range.startContainer, range.startOffset);
  const text = textBefore(source, range.endContainer, range.endOffset).slice(before.length);
  if (!text.trim()) return;
  const { quote, near, claim } = document.querySelector(source.dataset.selectInto).elements;
  quote.value = text;
  // The server counts code points; a string's length counts UTF-16 units.
  near.value = Number(source.dataset.offset) + [...before].length;
  if (claim && (!claim.value || claim.value === automaticClaims.get(claim))) {
    claim.value = text;
    automaticClaims.set(claim, claim.value);
  }
}

document.addEventListener("selectionchange", () => {
  const selection = getSelection();
  if (selection.isCollapsed) return;
  for (const source of document.querySelectorAll("pre.source[data-select-into]")) {
    if (source.contains(selection.anchorNode)) fillFromSelection(source, selection.getRangeAt(0));
  }
});
