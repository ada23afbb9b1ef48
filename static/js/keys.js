// Keys press the page's own links and buttons, which name theirs in `data-key`.
const OFF = "reviewhub.keys.off";
const TYPING = "textarea, select, [contenteditable], input:not([type=checkbox], [type=radio])";
// Nobody reads a claim this fast: a press so soon after a decision was meant for the last page.
const SETTLE_MS = 400;
const root = document.documentElement;
// The button that Enter in the reason box presses, once `r` or `c` has chosen one.
let armed = null;

if (document.querySelector(".messages")) {
  root.toggleAttribute("data-settling", true);
  setTimeout(() => root.toggleAttribute("data-settling", false), SETTLE_MS);
}

function control(key) {
  return document.querySelector(`[data-key~="${CSS.escape(key)}"]:not(:disabled)`);
}

function move(step) {
  const rows = [...document.querySelectorAll("[data-row]")];
  const at = rows.indexOf(document.activeElement.closest("[data-row]"));
  const row = rows[at < 0 ? 0 : at + step];
  row?.focus({ preventScroll: true });
  row?.scrollIntoView({ block: "center" });
}

function arm(button) {
  const { reason } = button.form.elements;
  reason.dataset.placeholder ??= reason.placeholder;
  reason.focus({ preventScroll: true });
  reason.placeholder = `Reason, then Enter to ${button.dataset.asks}`;
  armed = button;
  button.classList.add("armed");
  reason.addEventListener("blur", () => {
    armed = null;
    button.classList.remove("armed");
    reason.placeholder = reason.dataset.placeholder;
  }, { once: true });
}

function whileTyping({ key, target, shiftKey, ctrlKey, metaKey }) {
  if (key === "Escape") return () => target.blur();
  if (key !== "Enter" || shiftKey) return null;
  if (armed) return () => target.value.trim() && armed.click();
  const save = (ctrlKey || metaKey) && target.form?.querySelector("[data-key=save]");
  return save ? () => save.click() : null;
}

function atRest({ key, target, ctrlKey, metaKey, altKey }) {
  if (key === "Enter" && (ctrlKey || metaKey)) {
    const button = control("approve");
    const unseen = root.hasAttribute("data-settling") || document.querySelector("#keys:popover-open");
    return button && (() => unseen || button.click());
  }
  if (ctrlKey || metaKey || altKey || localStorage.getItem(OFF)) return null;
  const named = key.length === 1 && control(key);
  if (named) return () => (named.dataset.asks ? arm(named) : named.click());
  if (key === "/") return () => document.querySelector("#search")?.focus();
  if (key === "n") return () => document.querySelector("a[rel=next]")?.click();
  if (!document.querySelector("[data-row]")) return null;
  if (key === "j" || key === "k") return () => move(key === "j" ? 1 : -1);
  const row = target.closest("[data-row]");
  if (!row) return null;
  if (key === "o" || (key === "Enter" && target === row)) {
    return () => row.querySelector("[data-open]").click();
  }
  if (key !== "x") return null;
  return () => {
    row.querySelector("[data-tick]")?.click();
    move(1);
  };
}

document.addEventListener("keydown", (event) => {
  // Safari ends the composition before the Enter that confirms it, and marks that key with 229.
  if (event.isComposing || event.keyCode === 229) return;
  const act = event.target.matches(TYPING) ? whileTyping(event) : atRest(event);
  if (!act) return;
  event.preventDefault();
  if (!event.repeat && !document.querySelector("[data-signs][data-sent]")) act();
});

// The second half of a double click can land on the next proposal's button.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("[data-signs] button")) event.preventDefault();
});

// Looking at one claim must not cost the ticks made so far.
document.addEventListener("click", ({ target }) => {
  const link = target.closest("[data-open]");
  if (link && document.querySelector("[data-tick]:checked")) link.target = "_blank";
});

for (const box of document.querySelectorAll("[data-keys-off]")) {
  box.checked = Boolean(localStorage.getItem(OFF));
  box.addEventListener("change", () => localStorage.setItem(OFF, box.checked ? "yes" : ""));
}
